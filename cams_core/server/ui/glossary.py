"""Links a widget's help to the glossary, which the app serves from the docs' own page."""


def explained(text: str, term: str) -> str:
    """Help in Markdown, with a link to that term's heading."""
    return f"{text} See [{term}](glossary#{term.replace(' ', '-')}) in the glossary."

"""Keeps users' text literal in the widgets that read Markdown."""

import re

_WORD_JOINER = "\u2060"


def literal(text: object) -> str:
    """For buttons, radios, metrics, headings, alerts and toasts. `st.text` needs no escaping."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(str(text).splitlines()))
    # Streamlit still turns `->`, `--`, `>=`, `:smile:` and addresses into something else.
    return re.sub(r"(\\[-<>~:@]|www)(?=\S)", rf"\1{_WORD_JOINER}", escaped)

"""Runs the Python examples of a page of the docs."""

import re

EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def run_examples(page, capsys, leaving_out=()):
    """In order and in one namespace. Each must print the text block that follows it."""
    examples = EXAMPLE.findall(page.read_text(encoding="utf-8"))
    assert examples
    namespace = {}
    for code, printed in examples:
        if any(words in code for words in leaving_out):
            continue
        exec(compile(code, page.name, "exec"), namespace)
        assert capsys.readouterr().out == printed, code

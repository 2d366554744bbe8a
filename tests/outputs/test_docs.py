import re

import pytest

from tests.serving import ROOT

EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize("name", ["python.md", "models.md"])
def test_the_examples_print_what_the_page_says(name, tmp_path, monkeypatch, capsys):
    examples = EXAMPLE.findall((ROOT / "docs" / name).read_text(encoding="utf-8"))
    assert examples
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for code, printed in examples:
        exec(compile(code, name, "exec"), namespace)
        assert capsys.readouterr().out == printed, code

import pytest

from tests.examples import run_examples
from tests.serving import ROOT


@pytest.mark.slow
def test_the_worked_example_prints_what_the_page_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_examples(ROOT / "docs" / "cascade.md", capsys)

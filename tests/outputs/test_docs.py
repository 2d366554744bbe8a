import pytest

from tests.examples import run_examples
from tests.serving import ROOT

PAGES = [ROOT / "docs" / name for name in ("python.md", "models.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_examples(page, capsys)

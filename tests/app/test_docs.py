import re

import pytest

from tests.examples import run_examples
from tests.serving import ROOT

DOCS = ROOT / "docs"
TUTORIALS = [
    pytest.param(page, marks=pytest.mark.slow) for page in sorted(DOCS.glob("tutorials/*"))
]


@pytest.mark.parametrize(
    "page", [DOCS / "python.md", DOCS / "models.md", *TUTORIALS], ids=lambda page: page.name
)
def test_the_examples_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_examples(page, capsys)


def test_every_link_in_the_docs_leads_to_a_file_and_the_readme_lists_every_page():
    readme, pages = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))
    for page in (readme, *pages):
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
    listed = readme.read_text(encoding="utf-8")
    assert [page.name for page in pages if f"docs/{page.name}" not in listed] == []

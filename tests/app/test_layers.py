"""The rules of docs/architecture.md."""

import ast
import re
import sys

from tests.serving import ROOT

CORE = ROOT / "cams_core"


def imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def folders_importing(library):
    files = (file for file in CORE.rglob("*.py") if library in {*map(top, imports(file))})
    return {file.relative_to(CORE).parts[0] for file in files}


def top(module):
    return module.partition(".")[0]


def test_only_the_ui_imports_streamlit():
    assert folders_importing("streamlit") == {"ui"}


def test_only_the_store_speaks_sql():
    assert folders_importing("sqlite3") | folders_importing("sqlite_utils") == {"store"}
    files = [*CORE.rglob("*.py"), *(ROOT / "pages").glob("*.py")]
    running_sql = (file for file in files if ".execute(" in file.read_text(encoding="utf-8"))
    assert {file.parent.name for file in running_sql} == {"store"}


def test_strategies_are_numpy_alone():
    used = {module for file in (CORE / "strategies").rglob("*.py") for module in imports(file)}
    foreign = {module for module in used if top(module) not in sys.stdlib_module_names}
    allowed = ("numpy", "cams_core.strategies", "cams_core.errors")
    assert {module for module in foreign if not module.startswith(allowed)} == set()


def test_every_link_in_the_docs_leads_to_a_file_and_the_readme_lists_every_page():
    readme, pages = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))
    for page in (readme, *pages):
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
    listed = readme.read_text(encoding="utf-8")
    assert [page.name for page in pages if f"docs/{page.name}" not in listed] == []

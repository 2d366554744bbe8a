"""Our spreadsheets as a real LibreOffice opens them. Run by `make integration`."""

import subprocess
from xml.etree import ElementTree

import pytest

from cams_core import read_stream
from cams_core.export import export
from tests.made_streams import make_frame

pytestmark = pytest.mark.integration
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
IDS = ["007", "1e5", "1234567890123456789", "2024-01-02", "a1", "é2"]
TEXTS = ["=1+1", "+1+1", "-1+1", "@SUM(1;1)", '=HYPERLINK("x";"y")', "Café naïve €12 日本"]
# Commas, double quotes, UTF-8, from line 1, quoted cells as text, and formulas evaluated.
CSV_OPTIONS = "--infilter=CSV:44,34,76,1,,0,true,false,false,false,false,0,true"


def opened(file):
    """The sheet's rows of cell elements."""
    profile = f"-env:UserInstallation={(file.parent / 'profile').as_uri()}"
    options = [CSV_OPTIONS] if file.suffix == ".csv" else []
    command = ["soffice", profile, "--headless", *options, "--convert-to", "fods", file.name]
    subprocess.run(command, cwd=file.parent, check=True, capture_output=True, timeout=300)
    rows = ElementTree.parse(file.with_suffix(".fods")).iter(f"{TABLE}table-row")
    return [list(row) for row in rows]


def formulas(rows):
    return [cell for row in rows for cell in row if cell.get(f"{TABLE}formula")]


def shown(rows, column):
    return ["".join(row[column].find(f"{TEXT}p").itertext()) for row in rows[1 : len(IDS) + 1]]


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_ids_and_accents_are_kept_and_nothing_is_a_formula(store, tmp_path, suffix):
    session = store.create("s", read_stream(make_frame(6).assign(id=IDS, text=TEXTS)), "cams")
    export(session, tmp_path / f"out.{suffix}")
    rows = opened(tmp_path / f"out.{suffix}")
    assert formulas(rows) == []
    assert shown(rows, 0) == IDS
    guard = "'" if suffix == "csv" else ""
    assert [text.removeprefix(guard) for text in shown(rows, 1)] == TEXTS


def test_the_same_check_finds_a_formula_in_an_unguarded_file(tmp_path):
    (tmp_path / "plain.csv").write_text("id,text\n1,=1+1\n")
    assert len(formulas(opened(tmp_path / "plain.csv"))) == 1

import csv
import io
import json
import re
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import python_calamine
from hypothesis import given, settings
from hypothesis import strategies as st

from cams_core import InputError
from cams_core.streams.write import excel
from cams_core.streams.write.tables import table_bytes, write_table

TEXTS = st.lists(st.text("=+-@'\t\r\n\",;1a\x07é<>&_x0", min_size=1, max_size=6), min_size=1)


def column(*cells, name="text"):
    return pd.DataFrame({name: pd.array(cells, dtype="str")})


def csv_cells(frame):
    text = table_bytes(frame, "csv").decode("utf-8-sig")
    return [row[0] for row in csv.reader(io.StringIO(text, newline=""))]


def test_formulas_are_guarded_and_plain_numbers_are_not():
    frame = column("=1+1", "@x", "-1", "-0.5", "-1+1", "-1\n=2", "'=1", "'tis", name="+h")
    assert csv_cells(frame) == [
        "'+h",
        "'=1+1",
        "'@x",
        "-1",
        "-0.5",
        "'-1+1",
        "'-1\n=2",
        "''=1",
        "'tis",
    ]


@settings(max_examples=20)
@given(TEXTS)
def test_excel_keeps_any_text_as_text(texts):
    texts = [*texts, "=1+1", "{=1+1}", "<r>a & b</r>", "_x0041_", "007", "http://a.example"]
    content = io.BytesIO(table_bytes(column(*texts), "xlsx"))
    sheet = python_calamine.load_workbook(content).get_sheet_by_index(0)
    assert [row[0] for row in sheet.to_python()] == ["text", *texts]
    xml = zipfile.ZipFile(content).read("xl/worksheets/sheet1.xml")
    assert not re.search(rb"<f\b", xml) and b"hyperlink" not in xml


def test_excel_keeps_numbers_that_it_would_round_as_text():
    frame = pd.DataFrame({"n": [7, 2**62], "x": [0.5, float("inf")]})
    sheet = openpyxl.load_workbook(io.BytesIO(table_bytes(frame, "xlsx"))).active
    assert list(sheet.values)[1:] == [(7, 0.5), (str(2**62), "inf")]


def test_excel_refuses_what_it_would_cut_off(tmp_path):
    write_table(column("x" * 32_767), tmp_path / "fits.xlsx")
    with pytest.raises(InputError, match=r"'text' of row 3 .* 32,767 characters"):
        write_table(column("short", "😀" * 16_384), tmp_path / "long.xlsx")
    with pytest.raises(InputError, match="1,048,575 rows"):
        excel.require_fit(pa.table({"id": pa.nulls(1_048_576)}))
    assert [path.name for path in tmp_path.iterdir()] == ["fits.xlsx"]


def test_json_lines_are_strict_and_one_to_a_line():
    frame = column("a\u2028b\x85c", None).assign(x=[float("inf"), 0.1 + 0.2])
    lines = table_bytes(frame, "jsonl").decode().splitlines()
    assert list(map(json.loads, lines)) == [
        {"text": "a\u2028b\x85c", "x": None},
        {"text": None, "x": 0.1 + 0.2},
    ]


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("csv", pd.read_csv),
        ("CSV.GZ", lambda path: pd.read_csv(path, compression="gzip")),
        ("tsv", lambda path: pd.read_csv(path, sep="\t")),
        ("xlsx", lambda path: pd.read_excel(path, engine="openpyxl")),
        ("jsonl", lambda path: pd.read_json(path, lines=True)),
        ("json", pd.read_json),
        ("parquet", pd.read_parquet),
    ],
)
def test_parts_make_one_table(tmp_path, suffix, read):
    parts = [column(None).assign(n=1), column().assign(n=0), column("é", "b").assign(n=2)]
    assert write_table(iter(parts), tmp_path / f"out.{suffix}") == 3
    assert read(tmp_path / f"out.{suffix}").fillna("").to_numpy().tolist() == [
        ["", 1],
        ["é", 2],
        ["b", 2],
    ]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_failure_halfway_leaves_the_old_file(tmp_path, suffix):
    def parts():
        yield column("a")
        raise OSError(28, "No space left on device")

    out = tmp_path / f"out.{suffix}"
    out.write_text("old")
    with pytest.raises(InputError, match="was not written: No space left"):
        write_table(parts(), out)
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"


def test_the_store_and_the_input_are_safe_under_any_name(tmp_path, store):
    source = tmp_path / "in.csv"
    source.write_text("mine")
    (tmp_path / "same.csv").symlink_to(source)
    (tmp_path / "store.csv").symlink_to(store.path)
    for name, message in [
        ("same.csv", "also being read"),
        ("store.csv", "is a database"),
        ("nowhere/out.csv", "does not exist"),
        ("out.doc", "names no format"),
    ]:
        with pytest.raises(InputError, match=message):
            write_table(column("a"), tmp_path / name, inputs=[source])
    assert source.read_text() == "mine" and store.names() == []

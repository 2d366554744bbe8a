import csv
import gzip
import io
import json
import re
from contextlib import contextmanager

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cams_core import read_stream
from cams_core.streams.load.formats import delimited, records
from tests.streams.reading.samples import CLEAN, cells, quiet, read, refusal, upload, warning

pytestmark = quiet
FRAME = pd.DataFrame(CLEAN)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
TEXTS = {
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t"),
    "bars.txt": FRAME.to_csv(index=False, sep="|"),
    "quoted.CSV": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "old_mac.csv": FRAME.to_csv(index=False, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "padded.csv": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "hint.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "details.csv": "Exported by,Ana\nDate,2024-01-02\n\n" + CSV,
    "gaps.csv": CSV.replace("008,", "  \n,,,,\n008,") + "\n\n",
    "total.csv": CSV + "Total,4,,,\n",
    "fenced.csv": f"```csv\n{CSV}```\n",
    "twice_saved.csv": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "array.jsonl": FRAME.to_json(orient="records", indent=2),
    "columns.json": FRAME.to_json(),
    "split.json": FRAME.to_json(orient="split"),
    "schema.json": FRAME.to_json(orient="table", index=False),
    "by_id.json": FRAME.set_index("id").to_json(orient="index"),
    "lists.json": json.dumps(CLEAN),
}


@pytest.mark.parametrize("name", TEXTS)
def test_ways_to_save_text(name):
    assert cells(read(TEXTS[name], name)) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_are_detected_in_gzipped_files_too(encoding):
    assert cells(read(gzip.compress(CSV.encode(encoding)), "table.csv.gz")) == CLEAN


def test_a_legacy_encoding_gives_the_right_text_or_a_warning_that_names_the_guess():
    stream = read(gzip.compress(CSV.encode("cp1252")), "table.csv.gz")
    guess = re.search(r"was read as (\S+),", warning(stream, "is not UTF-8"))[1]
    assert cells(stream)["text"] == [text.encode("cp1252").decode(guess) for text in CLEAN["text"]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_deep_in_the_file(encoding):
    text = "text,pred_a,pred_b\n" + "The soup was cold,x,y\n" * 20_000 + "A great café,x,x\n"
    stream = read(text.encode(encoding))
    assert cells(stream)["text"][-1] == "A great café" or warning(stream, "was read as")


@pytest.mark.parametrize(
    ("rows", "items"),
    [("1,1,0\nTotal,1,0", 1), ("a,1,0\nb,1,0\nSum,2,0", 2), ("a,x,y\nmean,x,z", 2)],
)
def test_a_row_of_totals_is_told_from_an_item(rows, items):
    assert len(read(f"id,pred_a,pred_b\n{rows}\n")) == items


def test_long_prose_in_quotes_does_not_decide_the_separator():
    texts = ["Choose:\n" + "red, green, blue\n" * 30] * 3
    frame = pd.DataFrame({"text": texts, "pred_a": "x", "pred_b": "y"})
    assert cells(read(frame.to_csv(index=False, sep=";")))["text"] == texts


def test_the_encoding_can_be_given():
    content = "text,pred_a,pred_b\nok,x,x\nGröße,x,y\n".encode("cp850")
    assert cells(read(content, encoding="cp850"))["text"][1] == "Größe"
    assert "line 3: this is not utf-8" in refusal(upload(content), encoding="utf-8")
    assert "no encoding 'elvish'" in refusal(upload(content), encoding="elvish")


@pytest.mark.parametrize("texts", [['"So', "it is", 'said"'], ['"Yes" he said', '5" disk', "x"]])
def test_quotes_in_unquoted_tsv_are_letters(texts):
    text = "text\tpred_a\tpred_b\n" + "".join(f"{each}\tx\ty\n" for each in texts)
    assert cells(read(text, "table.tsv"))["text"] == texts


@contextmanager
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "LARGEST_BLOCK", 64)
        patch.setattr(delimited, "HEAD_ROWS", 6)
        patch.setattr(records, "BLOCK", 200)
        yield


@settings(max_examples=40)
@given(
    st.lists(st.text('ab é,;"\n\t', max_size=12), min_size=1, max_size=12),
    st.sampled_from([",", ";"]),
)
@small_blocks()
@pytest.mark.slow
def test_any_text_survives_the_cut_into_blocks(texts, separator):
    texts = ["first"] * 12 + texts * 2
    frame = pd.DataFrame({"id": range(len(texts)), "text": texts, "pred_a": "x", "pred_b": "y"})
    written = frame.to_csv(index=False, sep=separator, lineterminator="\n")
    for stream in (read(written), read(frame.to_json(orient="records", lines=True), "t.jsonl")):
        assert cells(stream)["text"] == [text or None for text in texts]
    line = written.count("\n") + 1
    assert f"line 2 and again on line {line}." in refusal(written + separator.join("0txy"))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return upload(content.getvalue(), "book.xlsx")


def test_excel_finds_the_sheet_and_the_table_on_it():
    rows = [[], ["May"], *([None, *row] for row in [list(FRAME), *FRAME.to_numpy()])]
    book = workbook(notes=[["Read me"]], data=rows, june=[["pred_c", "pred_d"], [1, 2.0]])
    stream = read_stream(book)
    assert cells(stream) == CLEAN
    assert "'june'" in warning(stream, "the sheet 'data' was read")
    assert cells(read_stream(book, sheet="June")) == {"id": ["1"], "pred_c": ["1"], "pred_d": ["2"]}
    assert "no sheet 'july'" in refusal(book, sheet="july")


def test_excel_names_the_row_as_the_sheet_numbers_it():
    book = workbook(data=[["May"], [], ["id", "pred_a", "pred_b"], [1, 1, 1], [], [1, 0, 1]])
    assert "on row 4 and again on row 6" in refusal(book)


def test_parquet_and_frames_with_an_index():
    assert cells(read(FRAME.set_index("id").to_parquet(), "t.parquet")) == CLEAN
    assert cells(read(FRAME.set_axis([9, 3, 5, 1]).to_parquet(), "t.parquet")) == CLEAN
    assert cells(read_stream(FRAME.set_index("id").astype("category"))) == CLEAN


def test_types_in_a_frame_do_not_change_its_classes():
    frame = pd.DataFrame(
        {
            "id": [1.0, 2.0],
            "pred_a": [1.0, np.nan],
            "pred_b": pd.array([pd.NA, 0], "Int64"),
            "pred_c": [np.int8(1), "0"],
        }
    )
    stream = read_stream(frame, classes=[1, 0])
    assert stream.classes == ["1", "0"]
    assert list(cells(stream).values()) == [["1", "2"], ["1", None], [None, "0"], ["1", "0"]]


def npy(array, name):
    np.save(content := io.BytesIO(), array)
    return upload(content.getvalue(), name)


def test_an_array_of_models_items_and_classes():
    logits = np.array([[[2, 0], [0, 2], [3, 1]], [[0, 1], [0, 1], [0, 0.5]]])
    stream = read_stream([npy(logits, "scores.npy"), npy(np.eye(2)[[1, 0, 0]], "labels.npy")])
    got = cells(stream)
    assert (got["pred_model_1"], got["pred_model_2"]) == (list("010"), list("111"))
    assert got["label"] == list("100")
    assert got["prob_model_1__0"][0] == pytest.approx(1 / (1 + np.exp(-2)))
    assert warning(stream, "logits")


def test_an_npz_holds_both_arrays():
    np.savez(content := io.BytesIO(), votes=[["cat", "dog"], ["dog", "dog"]], y=["cat", "cow"])
    assert cells(read(content.getvalue(), "run.npz"))["label"] == ["cat", "cow"]


def test_a_pickled_array_is_never_loaded():
    assert "pickle" in refusal(npy(np.array([[{}, {}]], object), "votes.npy"))


@pytest.mark.parametrize(
    ("written", "number"),
    [
        *[("1.234,5", 1234.5), ("1\u00a0234,5", 1234.5), ("1,234.5", 1234.5), ("0,25", 0.25)],
        *[("(3)", -3), ("−3", -3), ("12 %", 0.12), ("1e-3", 0.001)],
        *[("#DIV/0!", None), ("inf", None)],
    ],
)
def test_numbers_as_spreadsheets_write_them(written, number):
    stream = read(f"age;pred_a;pred_b;conf_a\n{written};x;y;0,9\n40;x;x;n/a\n")
    learned = stream.layout.to_batch(stream.table).numbers[:, 0]
    np.testing.assert_equal(learned, np.array([number, 40], float))
    assert cells(stream)["conf_a"] == [0.9, None]
    assert stream.warnings == ()


def test_doubtful_numbers_are_reported_and_codes_stay_text():
    rows = ['"1,234",5,01067,12345678901234567890', "7,6,10115,1", "8,7,1,2", "9,about 8,2,3"]
    stream = read("cost,age,zip,serial,pred_a,pred_b\n" + "".join(f"{r},x,x\n" for r in rows))
    assert (stream.layout.numbers, stream.layout.categories) == (
        ("cost",),
        ("age", "zip", "serial"),
    )
    assert warning(stream, "'1,234' was read as 1234")
    assert warning(stream, "line 5, column 'age': 'about 8' is not a number")

"""Further rows, parts of a long file, bare items and known labels."""

import pandas as pd
import pytest

from cams_core import InputError, read_stream
from cams_core.streams.read import read_items, read_labels, read_parts
from cams_core.streams.rows import code_rows
from tests.streams.reading.samples import CLEAN, INPUTS, cells, quiet, read, upload

pytestmark = quiet
TABLE = """id,text,age,city,pred_A,conf_A,pred_b,prob_b__1,prob_b__cat,policy_p,policy_w__A
1,t,30,Oslo,cat,0.9,1,0.6,0.4,b,1
"""


def coded(rows):
    stream = read(TABLE)
    more = code_rows(rows, stream.layout, stream.table.column_names)
    assert more.table.schema == stream.table.schema
    return more


@pytest.mark.parametrize("shape", [list, pd.DataFrame])
def test_rows_fold_and_add_classes(shape):
    rows = [
        {"id": 7, "pred_a": "CAT ", "pred_b": 1.0, "Age": "41,5", "policy_P": "a", "other": 1},
        {"pred_a": {"label": "Bee", "score": 0.5}, "city": 5, "label": "ant"},
    ]
    more = coded(shape(rows))
    got = cells(more)
    assert more.classes == ["1", "cat", "ant", "Bee"]
    assert (got["id"], got["age"], got["city"]) == (["7", None], [41.5, None], [None, "5"])
    assert (got["pred_A"], got["conf_A"], got["pred_b"]) == (
        ["cat", "Bee"],
        [None, 0.5],
        ["1", None],
    )
    assert (got["policy_p"], got["label"]) == (["A", None], [None, "ant"])


def test_the_same_rows_are_coded_as_they_were_read():
    stream = read(TABLE)
    assert coded(stream.to_frame().to_dict("records")).table.equals(stream.table)
    assert len(coded([])) == 0
    assert cells(coded([{"pred_b": float("nan")}]))["pred_b"] == [None]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"pred_c": "cat"}, "row 2, column 'pred_c': there is no model 'c'"),
        ({"age": "old"}, "row 2, column 'age': 'old' is not a number"),
        ({"conf_A": 2}, "row 2, column 'conf_A': '2' is not a confidence"),
        ({"policy_w": "b"}, "row 2, column 'policy_w': this policy advises with a weight"),
        ({"pred_b": ["cat", "dog"]}, "row 2, column 'pred_b'.* is not one class"),
        ("cat", "row 2: an item must be an object"),
    ],
)
def test_a_bad_row_is_named(row, words):
    with pytest.raises(InputError, match=words):
        coded([{"pred_b": "cat"}, row])


def test_a_live_stream_may_start_with_a_header():
    stream = read("id,text,pred_a,pred_b,conf_a\n", classes=["x", "y"], live=True)
    more = code_rows([{"pred_a": "Y"}], stream.layout, stream.table.column_names)
    assert (len(stream), more.table.schema) == (0, stream.table.schema)
    assert cells(more)["pred_a"] == ["y"]


@pytest.mark.parametrize("name", ["clean.csv", "long.csv", "pandas_index.csv"])
def test_parts_add_up_to_the_file(name):
    parts = list(read_parts(INPUTS / name, rows=3))
    assert [len(part) for part in parts] == [3, 1]
    assert pd.concat(parts).to_dict("list") == CLEAN


def test_a_file_of_several_blocks_is_the_same_in_parts(tmp_path):
    rows = 120_000
    frame = pd.DataFrame({"a": ["x", "y", "z"] * (rows // 3), "pred_b": "a long class"})
    frame.loc[rows - 1] = ["late", None]
    frame.to_csv(path := tmp_path / "long.csv")
    parts = pd.concat(read_parts(path, columns={"a": "pred_a"}), ignore_index=True)
    pd.testing.assert_frame_equal(parts, read_stream(path, columns={"a": "pred_a"}).to_frame())
    assert parts.iloc[-1, :2].tolist() == [str(rows), "late"]


def test_items_need_no_predictions_and_have_numbers():
    frame = read_items(upload("Text;size;zip\n12;1,5;01067\n")).frame
    assert frame.to_dict("records") == [{"id": "1", "text": "12", "size": 1.5, "zip": "01067"}]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "id,text,label\n007,a,1.0\n008,b,\n007,a,1\n"),
        ("t.csv", "id;verdict\n007;1\n"),
        ("t.json", '{"007": 1}'),
    ],
)
def test_known_labels(name, text):
    assert read_labels(upload(text, name)) == {"007": "1"}


def test_known_labels_that_cannot_be_used():
    with pytest.raises(InputError, match=r"line 3.*'1' is 'y' here, but 'x'"):
        read_labels(upload("id,label\n1,x\n1,y\n"))
    with pytest.raises(InputError, match="columns id and label"):
        read_labels(upload("text,label\na,x\n"))

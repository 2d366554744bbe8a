"""The mapping that a stream remembers, and the user's own table."""

import io
import json

import pandas as pd
import pytest

from cams_core import InputError, read_stream
from cams_core.streams.mapping import InputMapping
from cams_core.streams.own_table import own_frame
from cams_core.streams.read import read_labels, read_parts
from cams_core.streams.rows import code_rows
from tests.streams.reading.samples import cells, quiet, read, upload, warning

pytestmark = quiet
OWN = """Ticket,note,Body,label,gpt says,sure,price,gold
007,private,Größe ok,0,Good,90%,1.10,good
008,,Cold soup,1,bad.,0.50,2,
009,x,Fine,1,good,,15%,bad
"""
OPTIONS = {
    "columns": {
        "Ticket": "id",
        "note": None,
        "Body": "text",
        "label": "pred_bert",
        "gpt says": "pred_gpt",
        "sure": "conf_gpt",
        "gold": "label",
    },
    "class_map": {"bert:0": "good", "bert:1": "bad"},
}


def as_typed(text):
    return pd.read_csv(io.StringIO(text), dtype="str")


def stored(stream):
    return InputMapping.from_dict(json.loads(json.dumps(stream.mapping.to_dict())))


def further(stream, rows):
    more = code_rows(rows, stream.layout, stream.table.column_names, mapping=stored(stream))
    assert more.table.schema == stream.table.schema
    return cells(more)


def test_the_mapping_survives_json_and_damage_is_named():
    stream = read(OWN, classes=["good", "bad"], encoding="utf-8", **OPTIONS)
    assert stored(stream) == stream.mapping
    assert InputMapping.from_dict(None) == InputMapping()
    with pytest.raises(InputError, match="damaged"):
        InputMapping.from_dict(stream.mapping.to_dict() | {"columns": {"a": 1}})


@pytest.mark.parametrize("layout", ["own", "standard"])
def test_later_rows_come_in_either_layout(layout, tmp_path):
    stream = read(OWN, **OPTIONS)
    frame = as_typed(OWN) if layout == "own" else stream.to_frame()
    frame.to_csv(path := tmp_path / "next.csv", index=False)
    assert cells(read_stream(path, mapping=stored(stream))) == cells(stream)
    for rows in (frame, frame.to_dict("records")):
        assert further(stream, rows) == cells(stream)
    for source in (path, frame, frame.to_dict("records")):
        (part,) = read_parts(source, mapping=stored(stream))
        assert further(stream, part) == cells(stream)


def test_one_batch_may_mix_the_layouts():
    stream = read(OWN, **OPTIONS)
    own, standard = as_typed(OWN).to_dict("records"), stream.to_frame().to_dict("records")
    assert further(stream, [own[0], standard[1], own[2]]) == cells(stream)


def test_a_swap_of_classes_is_made_once():
    text = "a,b\n0,1\n"
    swap = {"b:0": "1", "b:1": "0"}
    stream = read(text, columns={"a": "pred_a", "b": "pred_b"}, class_map=swap, classes=[0, 1])
    for rows in (as_typed(text), stream.to_frame()):
        assert further(stream, rows)["pred_b"] == ["0"]
        assert further(stream, next(read_parts(rows, mapping=stream.mapping)))["pred_b"] == ["0"]


@pytest.mark.parametrize("encoding", ["cp850", "utf-8"])
def test_the_remembered_encoding_yields_to_unicode(encoding):
    stream = read(OWN.encode("cp850"), encoding="cp850", **OPTIONS)
    assert cells(read(OWN.encode(encoding), mapping=stream.mapping))["text"][0] == "Größe ok"


def test_known_labels_in_the_own_layout_or_mapped_by_hand():
    mapping = read(OWN, **OPTIONS).mapping
    for text in (OWN, "id,label\n007,good\n009,bad\n"):
        assert read_labels(upload(text), mapping=mapping) == {"007": "good", "009": "bad"}
    columns = {"Ticket": "id", "note": "label"}
    assert read_labels(upload(OWN), columns=columns) == {"007": "private", "009": "x"}


def test_the_own_table_comes_back_as_typed():
    stream = read(OWN + "Total,,,2,,,,\n", **OPTIONS)
    pd.testing.assert_frame_equal(own_frame(stream), as_typed(OWN))
    assert "note" not in stream.to_frame()


def test_the_own_table_keeps_its_types():
    frame = pd.DataFrame(
        {"n": [4000123456789013, 2], "pred_a": [1, 0], "pred_b": [True, False], "x": [0.1, None]}
    )
    got = own_frame(read_stream(frame, class_map={"true": 1, "false": 0}))
    assert got.to_csv() == frame.to_csv()


def test_cells_that_follow_from_the_stream_are_not_stored_twice():
    text = "id,text,age,n,pred_a,b,conf_a\n1,t,30.0,70,x,L0,0.500\n2,u,2.25,8,y,L1,1.000\n"
    stream = read(text, columns={"b": "pred_b"}, class_map={"L0": "x", "L1": "y"})
    assert stream.table.column_names == list(stream.to_frame())
    pd.testing.assert_frame_equal(own_frame(stream), as_typed(text))


def test_the_own_table_of_several_files_is_their_join():
    items = upload("Key,note\n2,b\n1,a\n", "items.csv")
    bert = upload("Key,prediction\n1,x\n2,y\n", "bert.csv")
    stream = read_stream([bert, items], columns={"Key": "id", "note": None})
    expected = {"Key": ["1", "2"], "pred_bert": ["x", "y"], "note": ["a", "b"]}
    assert own_frame(stream).to_dict("list") == expected


def test_a_misspelt_option_is_named():
    with pytest.raises(InputError, match=r"no read option 'colums'\. Did you mean 'columns'"):
        read(OWN, colums={})


def test_listed_classes_are_read_out_of_free_text_now_and_later():
    outputs = ["The answer is (B)", "**A**.", '{"answer": "B", "why": "x"}', "Unsure", "Unsure"]
    stream = read_stream(pd.DataFrame({"pred_llm": outputs, "pred_b": "A"}), classes=["A", "B"])
    assert cells(stream)["pred_llm"] == ["B", "A", "B", None, None]
    assert "'Unsure'" in warning(stream, "2 of 5 outputs of the model 'llm' name no one class")
    assert further(stream, [{"pred_llm": "So the answer is A."}])["pred_llm"] == ["A"]


def test_what_was_recognised_without_a_mapping_is_remembered_too():
    stream = read("id,predicted\n1,x\n", "bert.csv")
    assert further(stream, [{"id": 2, "predicted": "x"}]) == {"id": ["2"], "pred_bert": ["x"]}

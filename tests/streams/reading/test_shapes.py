import json

import pandas as pd
import pytest

from cams_core import read_stream
from cams_core.streams.names import class_key
from cams_core.streams.read import read_items, read_labels
from tests.streams.reading.samples import (
    CLEAN,
    INPUTS,
    cells,
    quiet,
    read,
    refusal,
    upload,
    warning,
)

pytestmark = quiet


def files(**texts):
    return [upload(text, name.replace("__", ".")) for name, text in texts.items()]


def test_a_file_per_model_is_joined_on_id():
    stream = read_stream(
        files(
            bert__csv="id,prediction,confidence\n1,x,0.9\n2,y,0.8\n3,x,0.7\n",
            gpt__csv="ID,pred_label\n3,y\n1,x\n",
            items__csv="id,text,label,score\n2,two,y,5\n1,one,x,4\n3,three,,1\n",
        )
    )
    assert cells(stream) == {
        "id": ["1", "2", "3"],
        "text": ["one", "two", "three"],
        "score": [4, 5, 1],
        "pred_bert": ["x", "y", "x"],
        "conf_bert": [0.9, 0.8, 0.7],
        "pred_gpt": ["x", None, "y"],
        "label": ["x", "y", None],
    }
    assert warning(stream, "gpt.csv lacks 1 of the 3 ids")


def test_files_of_id_and_label_are_models_unless_named_as_truth():
    sources = files(
        a__csv="id,label\n1,x\n", b_labels__csv="id,label\n1,y\n", gold__csv="id,label\n1,z\n"
    )
    stream = read_stream(sources)
    assert (stream.models, cells(stream)["label"]) == (["a", "b_labels"], ["z"])
    assert warning(stream, "a.csv, column 'label' was read as predictions")


def test_raw_pipeline_outputs_are_matched_row_by_row():
    top = json.dumps([{"label": "x", "score": 0.9}, {"label": "y", "score": 0.8}])
    scored = json.dumps([[{"label": "x", "score": 0.3}, {"label": "y", "score": 0.7}]] * 2)
    zero_shot = json.dumps(
        [{"sequence": t, "labels": ["y", "x"], "scores": [0.6, 0.4]} for t in "pq"]
    )
    got = cells(read_stream(files(a__json=top, b__json=scored, c__json=zero_shot)))
    assert [got[f"pred_{model}"] for model in "abc"] == [["x", "y"], ["y", "y"], ["y", "y"]]
    assert (got["conf_a"], got["prob_b__x"], got["text"]) == ([0.9, 0.8], [0.3, 0.3], ["p", "q"])
    assert "a.json has 2, b.json has 1" in refusal(files(a__json=top, b__json='["x"]'))


def test_parts_of_one_table_are_stacked():
    parts = files(may__csv="id,pred_a,pred_b\n1,x,y\n", june__csv="id,pred_b,pred_a\n2,x,y\n")
    stream = read_stream(parts)
    assert cells(stream) == {"id": ["1", "2"], "pred_a": ["x", "y"], "pred_b": ["y", "x"]}
    assert stream.warnings == ()


def test_files_that_contradict_each_other_name_both_places():
    sources = files(
        a__csv="id,text,pred_a\n1,p,x\n2,q,x\n", b__csv="id,text,pred_b\n2,r,x\n1,p,x\n"
    )
    assert "b.csv, line 2, column 'text': 'r' contradicts 'q' (a.csv, line 3)" in refusal(sources)


def test_a_long_table_with_gaps_scores_and_a_column_per_model():
    stream = read("id,model,prediction,score,ms\n9,a,x,0.5,10\n3,B,y,0.6,11\n9,b,x,0.7,12\n")
    assert cells(stream) == {
        "id": ["9", "3"],
        "pred_a": ["x", None],
        "conf_a": [0.5, None],
        "pred_B": ["x", "y"],
        "conf_B": [0.7, 0.6],
    }
    assert warning(stream, "'ms' differs")
    assert "line 2 and again on line 4" in refusal("id,model,prediction\n1,a,x\n1,b,x\n1,a,y\n")


@pytest.mark.parametrize("save", ["frame", "csv", "parquet"])
def test_outputs_inside_cells(save):
    frame = pd.DataFrame(
        {
            "pred_a": [{"label": "1", "score": 0.9}, None],
            "prob_b": [[0.2, 0.8], [0.6, 0.4]],
            "pred_c": ["[UNK]", "[0, 5]"],
        }
    )
    content = {"csv": frame.to_csv(index=False), "parquet": frame.to_parquet()}
    got = cells(read_stream(upload(content[save], f"t.{save}") if save in content else frame))
    assert (got["pred_a"], got["conf_a"]) == (["1", None], [0.9, None])
    assert (got["pred_b"], got["prob_b__1"]) == (["1", "0"], [0.8, 0.4])
    assert got["pred_c"] == ["[UNK]", "[0, 5]"]


def test_label_studio_annotations_are_the_label():
    def answer(name, **more):
        return {"result": [{"value": {"choices": [name]}}], **more}

    task = {
        "id": 71,
        "data": {"id": "mine", "text": "t"},
        "predictions": [answer("x"), answer("y")],
        "annotations": [answer("y"), answer("x", was_cancelled=True)],
    }
    got = cells(read(json.dumps([task]), "tasks.json"))
    assert (got["id"], got["pred_model_1"], got["label"]) == (["mine"], ["x"], ["y"])


@pytest.mark.parametrize(
    ("header", "cells", "item"), [("id,cams_id", "61,7", "7"), ("id", "007", "007")]
)
def test_a_flat_label_studio_export_gives_the_items_own_ids(tmp_path, header, cells, item):
    file = tmp_path / "project.csv"
    file.write_text(f"annotation_id,annotator,{header},label,text\n16,1,{cells},good,Fine.\n")
    assert read_labels(file) == {item: "good"}


def test_hard_and_weighted_policies():
    stream = read("pred_A,pred_b__v2,Policy_p,policy_w__a,policy_q__b__v2\nx,y,a,2,1\nx,x,,,3\n")
    got = cells(stream)
    assert (stream.policies, stream.layout.weighted) == (["p", "w", "q"], ("w", "q"))
    assert (got["policy_p"], got["policy_w__A"]) == (["A", None], [2, None])
    assert (got["policy_q__A"], got["policy_q__b__v2"]) == ([0, 0], [1, 3])


def test_classes_are_in_natural_order_unless_listed():
    text = "pred_a,pred_b\n10,c10\n-1,C2\n2,0.5\n"
    assert read(text).classes == ["-1", "0.5", "2", "10", "C2", "c10"]
    assert "line 2, column 'pred_a': '10' is not one of the classes" in refusal(text, classes=[2])
    stream = read(text, classes=["c2", "2", "unused"], drop_unlisted=True)
    assert (stream.classes, cells(stream)["pred_b"]) == (["c2", "2", "unused"], [None, "c2", None])
    assert warning(stream, "4 answers are not among the classes")


@pytest.mark.parametrize(
    "spellings",
    [("Good", " good", "GOOD.", "ｇｏｏｄ"), ("é", "e\u0301"), ("1", "+1", "1.0", "1,0", "1e+00")],
)
def test_spellings_of_one_class(spellings):
    assert len(set(map(class_key, spellings))) == 1


def test_codes_that_look_alike_stay_apart():
    codes = ["1.1", "1.10", "01", "1", "-1", "1,000", "2E1", "20", "C", "C+", "C++", "C#"]
    assert len(set(map(class_key, codes))) == len(codes)


def test_models_run_on_the_items():
    stream = read(
        "text,pred_old\nlong enough,x\nno,y\n",
        models={"size": lambda text: "x" if len(text) > 5 else "y"},
    )
    assert (stream.models, cells(stream)["pred_size"]) == (["old", "size"], ["x", "y"])


@pytest.mark.parametrize("key", ["item_id", "ImageId", "text", "sentence"])
def test_files_in_another_order_are_matched_without_an_id_column(key):
    a, b = f"{key},prediction\np,cat\nq,dog\n", f"{key},prediction\nq,dog\np,cat\n"
    read = cells(read_stream(files(a__csv=a, b__csv=b)))
    assert read["pred_a"] == read["pred_b"] == ["cat", "dog"]


def test_a_long_table_with_its_id_under_another_name():
    assert cells(read("doc_id,model,prediction\n07,a,x\n07,b,y\n"))["id"] == ["07"]


@pytest.mark.parametrize("others", ["uuuu", "abcd"])
def test_the_id_of_a_user_or_a_request_is_not_the_item_s(others):
    rows = map(",".join, zip(others, "ppqq", "abab", "xyyy", strict=True))
    stream = read("other_id,text,model,prediction\n" + "\n".join(rows))
    assert (cells(stream)["text"], cells(stream)["pred_a"]) == (["p", "q"], ["x", "y"])


def test_a_file_per_model_with_a_column_per_class():
    a, b = "id,cat,dog\n1,.9,.1\n2,.2,.8\n", "id,cat,dog\n1,.4,.6\n2,.3,.7\n"
    read = cells(read_stream(files(a__csv=a, b__csv=b)))
    assert (read["pred_a"], read["prob_b__dog"]) == (["cat", "dog"], [0.6, 0.7])


def test_an_empty_probability_that_must_be_the_largest_gives_no_answer():
    stream = read("pred_a,prob_b__x,prob_b__y\nx,,0.1\nx,,0.9\nx,0.2,0.1\n")
    assert cells(stream)["pred_b"] == [None, "y", "x"]


def test_files_joined_end_to_end_repeat_their_header():
    stream = read("id,pred_a,pred_b\n1,x,y\n\ufeffid,pred_a,pred_b\n2,y,y\n")
    assert (cells(stream)["id"], stream.classes) == (["1", "2"], ["x", "y"])


def test_an_index_of_names_is_the_id():
    frame = pd.DataFrame({"pred_a": ["x", "y"], "pred_b": ["x", "x"]}, index=["d2", "d1"])
    for source in frame, upload(frame.to_parquet(), "t.parquet"), upload(frame.to_json(), "t.json"):
        assert cells(read_stream(source))["id"] == ["d2", "d1"]


@pytest.mark.parametrize("name", ["clean.xls", "clean.ods"])
def test_older_and_open_workbooks(name):
    assert cells(read_stream(INPUTS / name)) == CLEAN


@pytest.mark.parametrize("header", ["text", "Review"])
def test_a_lone_column_of_texts_has_no_separator(header):
    items = read_items(upload(f'{header}\nGood; really\nBad; no\n"So, so"\nWell, well\n'))
    assert items.frame[header].tolist() == ["Good; really", "Bad; no", "So, so", "Well, well"]
    assert read(f"{header}\nid;pred_a;pred_b\n1;x;y\n").models == ["a", "b"]


def test_one_model_is_a_stream():
    stream = read("id,gold,pred_a\n1,x,x\n2,x,y\n")
    assert (stream.models, cells(stream)["pred_a"]) == (["a"], ["x", "y"])

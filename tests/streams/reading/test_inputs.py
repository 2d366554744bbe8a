"""The files in inputs/: each stands for a kind of fault."""

import pytest

from cams_core import read_stream
from cams_core.errors import InputWarning
from tests.streams.reading.samples import CLEAN, INPUTS, cells, quiet, refusal

pytestmark = quiet
LIKE_CLEAN = "clean excel_utf8 pandas_index title_and_gaps letter_case long"


@pytest.mark.parametrize("name", LIKE_CLEAN.split())
def test_reads_as_the_clean_file(name):
    stream = read_stream(INPUTS / f"{name}.csv")
    assert cells(stream) == CLEAN
    assert (stream.models, stream.classes) == (["a", "b"], ["bad", "good"])


def test_a_guessed_encoding_gives_the_right_text_or_a_warning_that_names_it():
    stream = read_stream(INPUTS / "excel_europe.csv")
    assert cells(stream) == CLEAN or "was read as Windows-125" in " ".join(stream.warnings)
    assert cells(read_stream(INPUTS / "excel_europe.csv", encoding="cp1252")) == CLEAN


def test_pipeline_output_keeps_confidences():
    got = cells(read_stream(INPUTS / "pipeline_output.jsonl"))
    assert got == CLEAN | {"conf_a": [0.9] * 4, "conf_b": [0.6] * 4}


def test_label_studio_keeps_confidences():
    got = cells(read_stream(INPUTS / "label_studio.json"))
    assert got | {"label": CLEAN["label"]} == CLEAN | {"conf_a": [0.8] * 4, "conf_b": [0.8] * 4}


def test_spellings_of_a_number_are_one_class():
    stream = read_stream(INPUTS / "numbers.csv")
    assert stream.classes == ["0", "1"]
    assert cells(stream)["pred_b"] == ["1", None, "0"]


def test_only_an_empty_cell_is_no_answer():
    stream = read_stream(INPUTS / "class_named_na.csv")
    assert stream.classes == ["EU", "NA", "None"]
    assert cells(stream)["pred_b"] == ["EU", "NA", None]


def test_probabilities_give_predictions_and_are_kept():
    got = cells(read_stream(INPUTS / "probabilities.csv"))
    assert (got["pred_a"], got["pred_b"]) == (["cat", "dog"], ["dog", "dog"])
    assert got["prob_a__cat"] == [0.9, 0.2]


def test_models_with_no_class_in_common_can_be_mapped():
    with pytest.warns(InputWarning, match="'a' and 'b' have no class in common"):
        read_stream(INPUTS / "other_names.csv")
    names = {"label_1": "positive", "b:LABEL_0": "negative"}
    stream = read_stream(INPUTS / "other_names.csv", class_map=names)
    assert cells(stream)["pred_b"] == ["positive", "negative", "negative"]
    assert (stream.classes, stream.warnings) == (["negative", "positive"], ())


def test_an_id_twice_names_both_lines():
    assert "id '1' is on line 2 and again on line 4" in refusal(INPUTS / "same_id_twice.csv")


def test_a_policy_naming_no_model_is_refused():
    message = refusal(INPUTS / "unknown_model.csv")
    assert "line 3, column 'policy_p': there is no model 'c'. The models are 'a', 'b'" in message


def test_markup_stays_as_typed():
    stream = read_stream(INPUTS / "markup.csv")
    assert (stream.models, stream.classes) == (["<i>a</i>", "b"], ["$x$", "*star*", "=2+2"])
    assert cells(stream)["text"][2] == "=1+1"


def test_arrays_of_predictions_and_labels():
    stream = read_stream([INPUTS / "predictions.npy", INPUTS / "oracle.npy"])
    assert (len(stream.models), stream.classes) == (3, ["1", "2", "3"])
    got = cells(stream)
    assert (got["id"], got["pred_model_2"], got["label"]) == tuple(
        map(list, ("1234", "2323", "1323"))
    )

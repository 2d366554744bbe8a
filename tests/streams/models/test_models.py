import enum
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from cams_core import InputError, read_stream
from cams_core.streams.models import apply_models
from tests.made_sessions import media_folder, sound

pytestmark = pytest.mark.filterwarnings("ignore::cams_core.InputWarning")

ITEMS = pd.DataFrame(
    {
        "id": ["007", "008", "009", "010"],
        "text": ["good food", "bad food", "good day", "bad day"],
        "Price": [1.0, 9.0, 2.0, 8.0],
        "wait": [3, 40, 5, 30],
        "label": ["pos", "neg", "pos", "neg"],
    }
)
TRUTH = ITEMS["label"].tolist()
Mood = enum.Enum("Mood", {"UP": "pos"})


def mood(text):
    return "pos" if "good" in text else "neg"


def test_estimators_get_what_they_were_fitted_on():
    words = make_pipeline(CountVectorizer(), LogisticRegression()).fit(ITEMS["text"], TRUTH)
    named = LogisticRegression().fit(ITEMS[["wait", "Price"]], TRUTH)
    unnamed = LinearSVC().fit(ITEMS[["Price", "wait"]].to_numpy(), TRUTH)
    models = {"words": words, "named": named, "unnamed": unnamed, "method": named.predict}
    frame = read_stream(ITEMS, models=models).to_frame()
    assert all(frame[f"pred_{name}"].tolist() == TRUTH for name in models)
    np.testing.assert_allclose(frame["conf_words"], words.predict_proba(ITEMS["text"]).max(axis=1))
    assert "conf_unnamed" not in frame


@pytest.mark.parametrize("form", ["frame", "parquet", "csv"])
def test_an_estimator_gets_the_user_s_own_dtypes(form, tmp_path):
    draw = np.random.default_rng(0)
    items = pd.DataFrame(
        {
            "zip": draw.choice(["1010", "2020", "3030"], 60),
            "off": draw.choice(["15%", "5%"], 60),
            "size": pd.Categorical(draw.choice(["1", "2"], 60)),
        }
    )
    source = items
    if form != "frame":
        getattr(items, f"to_{form}")(source := tmp_path / f"items.{form}", index=False)
        items = getattr(pd, f"read_{form}")(source)
    truth = items["zip"].astype(str) + "/" + items["off"]
    fitted = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    models = {"m": fitted.fit(items, truth), "wrapped": lambda X: fitted.predict(X)}
    frame = read_stream(source, models=models).to_frame()
    assert frame["pred_m"].tolist() == frame["pred_wrapped"].tolist() == list(fitted.predict(items))
    np.testing.assert_allclose(frame["conf_m"], fitted.predict_proba(items).max(axis=1), rtol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        mood,
        lambda anything: mood(anything),
        lambda item: mood(item["text"]),
        lambda row: "pos" if row["Price"] < 5 else "neg",
        lambda texts: map(mood, texts),
        lambda rows: [mood(row["text"]) for row in rows],
        lambda items: np.where(items["wait"] < 10, "pos", "neg"),
        lambda x: mood(x["text"]),
        lambda row: mood(row.text),
        lambda item: mood(item.lower()),
        lambda batch: [mood(text) for text in batch],
        lambda batch: batch["text"].map(mood),
        lambda items: [mood(item["text"]) for item in items],
        SimpleNamespace(predict=mood),
        lambda df: pd.DataFrame({"label": df["text"].map(mood), "score": 0.5}),
    ],
)
def test_a_function_gets_what_its_parameter_names(model):
    assert apply_models(ITEMS, {"m": model})["pred_m"].tolist() == TRUTH


def test_items_whose_text_has_another_name():
    items = ITEMS[["id", "text"]].rename(columns={"text": "review"})
    assert apply_models(items, {"m": lambda review: mood(review)})["pred_m"].tolist() == TRUTH
    assert apply_models(items, {"m": lambda x: mood(x)})["pred_m"].tolist() == TRUTH
    models = {"old": lambda row: mood(row["review"]), "new": mood}
    frame = read_stream(items, columns={"review": "text"}, models=models).to_frame()
    assert frame["pred_old"].tolist() == frame["pred_new"].tolist() == TRUTH
    words = make_pipeline(CountVectorizer(), LogisticRegression()).fit(ITEMS["text"], TRUTH)
    with pytest.raises(InputError, match="needs the column 'text'"):
        apply_models(items, {"m": words})


def test_a_function_of_x_gets_the_features():
    fitted = LogisticRegression().fit(ITEMS[["Price", "wait"]], TRUTH)
    frame = apply_models(ITEMS.drop(columns="text"), {"m": lambda X: fitted.predict(X)})
    assert frame["pred_m"].tolist() == TRUTH


@pytest.mark.parametrize(
    ("output", "name", "confidence"),
    [
        (" pos\n", "pos", None),
        (np.int64(-1), "-1", None),
        (1.0, "1", None),
        (0, "0", None),
        (False, "false", None),
        (Mood.UP, "pos", None),
        (np.array(["pos"]), "pos", None),
        (("pos", np.float32(0.5)), "pos", 0.5),
        ({"label": "pos", "score": 0.75}, "pos", 0.75),
        ([{"label": "neg", "score": 0.25}, {"label": "pos", "score": 0.75}], "pos", 0.75),
        ({"labels": ["pos", "neg"], "scores": [0.75, 0.25], "sequence": "x"}, "pos", 0.75),
        ({"neg": 0.25, "pos": 0.75}, "pos", 0.75),
        (None, None, None),
        (float("nan"), None, None),
    ],
)
def test_outputs(output, name, confidence):
    frame = apply_models(ITEMS, {"m": lambda text: output})
    row = frame.iloc[0].dropna()
    assert (row.get("pred_m"), row.get("conf_m")) == (name, confidence)
    assert frame.attrs["warnings"] == []


@pytest.mark.parametrize("output", [object(), [0.2, 0.8], ("pos", 80), {"answer": "pos"}])
def test_an_output_that_is_no_class_is_a_failure(output):
    frame = apply_models(ITEMS, {"m": lambda text: output})
    assert frame["pred_m"].isna().all() and "failed on 4 of 4" in frame.attrs["warnings"][0]


def test_a_failure_costs_only_its_own_item():
    def fussy(texts):
        if "bad food" in texts:
            raise TimeoutError("no reply")
        return map(mood, texts)

    stream = read_stream(ITEMS, models={"fussy": fussy, "plain": mood})
    assert stream.to_frame()["pred_fussy"].fillna("").tolist() == ["pos", "", "pos", "neg"]
    [warning] = [each for each in stream.warnings if "failed" in each]
    assert "1 of 4" in warning and "item '008', TimeoutError: no reply" in warning


def test_policies_see_the_predictions_and_nobody_sees_the_truth():
    seen = set()

    def spy(item):
        seen.update(item)
        return "pos"

    def pick(item):
        seen.update(item)
        return "MOOD" if item["pred_mood"] == "neg" else None

    policies = {"pick": pick, "mix": lambda text: [1, 3] if "good" in text else "spy"}
    frame = read_stream(ITEMS, models={"spy": spy, "mood": mood}, policies=policies).to_frame()
    assert seen == {"id", "text", "Price", "wait", "pred_spy", "pred_mood"}
    assert frame["policy_pick"].fillna("").tolist() == ["", "mood", "", "mood"]
    assert frame[["policy_mix__spy", "policy_mix__mood"]][:2].to_numpy().tolist() == [
        [1, 3],
        [1, 0],
    ]
    assert frame["label"].tolist() == TRUTH


def test_an_estimator_can_be_a_policy():
    gate = LogisticRegression().fit(ITEMS[["wait"]], ["a", "b", "a", "b"])
    frame = apply_models(ITEMS, {"a": mood, "b": mood}, {"gate": gate})
    assert frame["policy_gate"].tolist() == ["a", "b", "a", "b"]


@pytest.mark.parametrize("advice", ["nobody", {"m": -1}, [1, 2]])
def test_bad_advice_is_a_failure(advice):
    frame = apply_models(ITEMS, {"m": mood}, {"p": lambda item: advice})
    assert "The policy 'p' failed on 4 of 4" in frame.attrs["warnings"][0]


def test_pictures_and_sound_reach_the_model(tmp_path):
    models = {
        "shade": lambda image: f"c{image.getpixel((0, 0))[0] % 3}",
        "ear": lambda audio: "c0" if audio == sound() else None,
        "raw": lambda item: "c1" if item["image_bytes"].startswith(b"\x89PNG") else None,
    }
    frame = read_stream(media_folder(tmp_path / "in"), models=models).to_frame()
    assert frame["pred_shade"].tolist() == ["c0", "c1", "c2"] * 2
    assert set(frame["pred_ear"]) == {"c0"} and set(frame["pred_raw"]) == {"c1"}


async def waiting(text):
    return "pos"


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"m": "a name"}, "is a str"),
        ({"m": LinearSVC}, "is a class"),
        ({"m": waiting}, "is async"),
        ({"m": lambda image: 0}, "needs the column 'image'"),
        ({"PAID": mood}, "already"),
        ({"m": LinearSVC().fit(pd.DataFrame({"age": [0, 1]}), [0, 1])}, "lack: 'age'"),
        ({"m": LinearSVC().fit([[0], [1]], [0, 1])}, "1 unnamed features"),
    ],
)
def test_a_refusal_comes_before_any_call(models, message):
    calls = []
    with pytest.raises(InputError, match=message):
        read_stream(ITEMS, models={"paid": calls.append, **models})
    assert calls == []

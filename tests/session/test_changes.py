"""Classes and models that change while a session runs."""

import numpy as np
import pandas as pd
import pytest

from cams_core import InputError, Store, read_stream
from cams_core.errors import ConflictError, InputWarning
from tests.made_streams import answer, make_frame, make_stream, truth_of


def scored_frame(items):
    frame = make_frame(items)
    for name in ("c0", "c1", "c2"):
        frame[f"prob_m0__{name}"] = np.where(frame["pred_m0"] == name, 0.5, 0.25)
    return frame


@pytest.fixture(params=["cams", "cams-plus"])
def labeled(request, store):
    """A live session with some answers, and the same session as another process holds it."""
    stream = read_stream(scored_frame(60))
    session = store.create("s", stream, request.param, 30, live=True, horizon=120)
    answer(session, truth_of(stream), 8)
    other = Store(store.path).open("s")
    other.rounds()
    return session, other


@pytest.mark.parametrize(
    ("change", "names", "classes"),
    [
        (("rename_class", "C0", "cat"), {"c0": "cat"}, ["cat", "c1", "c2"]),
        (("merge_class", "c0", "c2"), {"c0": "c2"}, ["c1", "c2"]),
    ],
)
@pytest.mark.slow
def test_a_class_changes_everywhere_and_its_old_name_still_works(labeled, change, names, classes):
    session, other = labeled
    rounds, items, weights = session.rounds(), session.stream().to_frame(), session.weights()
    getattr(session, change[0])(*change[1:])

    assert other.classes == classes
    pd.testing.assert_frame_equal(other.rounds(), rounds.replace(names))
    coded = ["pred_m0", "pred_m1", "label"]
    pd.testing.assert_frame_equal(other.stream().to_frame()[coded], items[coded].replace(names))
    assert np.abs(other.weights() - weights).to_numpy().max() < 0.05

    rows = scored_frame(90)[60:].assign(pred_m0="c0", prob_m0__c0=0.5)
    rows[["prob_m0__c1", "prob_m0__c2"]] = 0.25
    assert other.add(rows) == session.add(rows)
    item = Store(session.key[0]).open("s").item(90)
    assert item["pred_m0"] == names["c0"]
    assert item[f"prob_m0__{names['c0']}"] == (0.5 if len(classes) == 3 else 0.75)
    session.tell(session.ask(), "c0")
    assert (other.answers()["label"].iloc[-1], other.classes) == (names["c0"], classes)
    assert len(other.leaderboard()) == 3 and 0 < other.estimate().loss < 1


def test_two_classes_can_swap_their_names(labeled):
    session, other = labeled
    before = session.answers()["label"]
    for old, new in [("c0", "spare"), ("c1", "c0"), ("spare", "c1")]:
        session.rename_class(old, new)
    assert other.answers()["label"].equals(before.replace({"c0": "c1", "c1": "c0"}))
    with pytest.raises(ConflictError, match="Merge"):
        session.rename_class("c0", "C2")


def test_a_slip_can_be_removed_once_nothing_names_it(labeled):
    session, other = labeled
    for label in ("slip", "kept"):
        session.tell(query := session.ask(), label)
    slip = int(session.answers()["round"].iloc[-2])
    with pytest.raises(InputError, match="1 answer"):
        session.remove_class("slip")
    session.correct(slip, "c1")
    session.remove_class("slip")

    assert other.classes == ["c0", "c1", "c2", "kept"]
    assert other.answers()["label"].tolist()[-2:] == ["c1", "kept"]
    with other.view() as view:
        assert view.class_slots[0][3:] == [("slip", None), ("kept", "kept")]
    with pytest.raises(InputError, match="has been removed"):
        session.undo_correction(slip)
    session.correct(query.round, "slip")
    assert other.classes[3:] == ["kept", "slip"]


def test_a_class_that_a_model_predicts_cannot_be_removed(store):
    session = store.create("s", make_stream(20), "cams", objective="f1:c1")
    with pytest.raises(InputError, match="'m0' predicts it"):
        session.remove_class("c0")
    with pytest.raises(InputError, match="no class 'c9'"):
        session.merge_class("c9", "c0")
    session.merge_class("c1", "c2")
    assert session.evidence().setup.objective.name == "f1:c2"
    with pytest.raises(InputError, match="two classes"):
        session.merge_class("c0", "c2")


def test_class_numbers_are_refused_and_a_new_word_is_announced(labeled):
    session, _ = labeled
    with pytest.raises(InputError, match="looks like a class's number"):
        session.add([{"pred_m0": 0, "pred_m1": 1}])
    with pytest.warns(InputWarning, match="'neutral'"):
        session.add([{"pred_m0": "neutral"}])
    session.add_class("0")
    session.add([{"pred_m0": 0}])
    assert session.classes[3:] == ["neutral", "0"]


def test_a_model_is_added_and_another_retired_with_the_past_kept(labeled):
    session, other = labeled
    session.add([{"id": "x", "pred_m0": "c0"}])
    rounds, weights, frame = session.rounds(), session.weights(), make_frame(120)[60:]
    frame["pred_new"] = frame["label"]
    with pytest.raises(InputError, match="no model 'new'"):
        session.add(frame)
    session.add_model("new")
    session.retire_model("M0")
    session.add([{"id": "early", "pred_m1": "c0"}])

    decisions = other.add(frame)
    assert session.add(frame) == decisions
    assert "new" in (followed := {each["model"] for each in decisions}) and "m0" not in followed
    pd.testing.assert_frame_equal(other.rounds()[: len(rounds)], rounds)
    assert np.abs(other.weights()[: len(rounds)][weights.columns] - weights).max().max() < 0.05
    with other.view() as view:
        ran = view.items.batch(60, 63).ran.tolist()
    assert ran == [[True, True, True, False], [False, True, True, False], [False, True, True, True]]
    assert len(session.ask().model_weights) == 4

    session.add_model("m0")
    assert other.add([{"pred_m0": "c1"}])[0]["model"] == "m0" and not other.retired_models
    with pytest.raises(ConflictError, match="already"):
        session.add_model("NEW")


@pytest.mark.slow
def test_a_newcomer_that_is_the_best_leads_within_50_labels(store):
    frame = make_frame(9000, (0.75, 0.7, 0.6, 0.95)).rename(columns={"pred_m3": "pred_new"})
    truth, old = frame.set_index("id")["label"], frame.drop(columns="pred_new")
    session = store.create("s", read_stream(old[:100]), live=True, rate=25)
    with store.database.held_open():
        for start in range(100, 4000, 300):
            session.add(old[start : start + 300])
            answer(session, truth)
        session.add_model("new")
        left, start = 50, 4000
        while left:
            session.add(frame[start : (start := start + 200)])
            left -= len(answer(session, truth, left))
    assert session.leaderboard()["model"].iloc[0] == "new"


def test_a_file_session_takes_a_model_with_its_predictions(store):
    stream = make_stream(80, (0.6, 0.5))
    session, truth = store.create("s", stream, "cams", 40), truth_of(stream)
    answer(session, truth, 10)
    with pytest.raises(InputError, match="needs its predictions"):
        session.add_model("new")
    with pytest.raises(InputError, match="'i999'"):
        session.add_model("new", {"i999": "c0"})
    session.add_model("new", truth | {"i0": None})
    answer(session, truth)
    assert session.stream().to_frame()["pred_new"].fillna("")[:2].tolist() == ["", truth["i1"]]
    assert session.leaderboard()["model"].iloc[0] == "new"
    session.retire_model("m0")
    session.retire_model("m1")
    with pytest.raises(InputError, match="last model"):
        session.retire_model("new")


@pytest.mark.parametrize("strategy", ["cams", "cams-plus"])
def test_past_weights_stay_when_the_strategy_is_later_played_otherwise(
    store, monkeypatch, strategy
):
    stream = make_stream(150)
    session = store.create("s", stream, strategy, 20)
    answer(session, truth_of(stream))
    weights = session.weights()
    assert np.ptp(weights.to_numpy(), axis=0).max() > 0.1
    assert np.allclose(weights.loc[100], session.replay(100).decisions().expert_weights[0])
    monkeypatch.setattr(type(session.replay(1).strategy), "learn", lambda *_: None)
    assert np.allclose(Store(store.path).open("s").weights(), weights, atol=1e-6)

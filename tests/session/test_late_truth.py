"""Truth that is sent because the prediction was wrong must mislead nothing."""

import pytest

from cams_core import InputWarning, Router, read_stream
from cams_core.restart import restart
from tests.made_streams import answer, make_frame

FRAME = make_frame(2500, (0.95, 0.85, 0.8), classes=3)
TRUTH = FRAME.set_index("id")["label"]
ITEMS = FRAME.drop(columns="label")
SEEN, LATER = ITEMS[:1500], ITEMS[1500:]


@pytest.fixture
def session(store):
    session = store.create("s", read_stream(SEEN[:100]), live=True, rate=20)
    for start in range(100, len(SEEN), 200):
        session.add(SEEN[start : start + 200])
        answer(session, TRUTH)
    return session


def mistakes(session):
    predictions = session.rounds().set_index("item_id")["prediction"]
    return TRUTH[predictions.index][predictions != TRUTH[predictions.index]]


def share_right(ids, labels):
    return (TRUTH[ids].to_numpy() == labels.to_numpy()).mean()


@pytest.mark.parametrize("batch", [1, 1000])
@pytest.mark.slow
def test_truth_about_the_mistakes_alone_does_no_harm(store, session, batch):
    wrong = mistakes(session)
    for start in range(0, len(wrong), batch):
        session.add_truth(wrong[start : start + batch])
    assert session.status().late_labels > 40
    best, routed = session.best_labels(), Router.fit(session.evidence()).predict(LATER)
    assert share_right(best["item_id"], best["best_label"]) > 0.97
    assert share_right(routed["id"], routed["prediction"]) > 0.93
    assert restart(store, "s", "again").leaderboard()["model"][0] == "m0"
    session.add(LATER)
    assert len(mistakes(session)) - len(wrong) < 0.07 * len(LATER)


def test_all_truth_teaches_when_it_covers_a_stretch_in_which_the_loss_rose(session):
    turned = SEEN[-200:].set_index("id")["pred_m2"].replace({"c0": "c1", "c1": "c0"})
    before, taken = len(session.evidence().feedback), session.add_truth(turned)
    assert Router.fit(session.evidence()).labels >= before + 0.98 * taken


def test_truth_may_come_in_the_tables_own_spelling_and_a_new_class_is_warned_of(store):
    stream = read_stream(SEEN[:50], class_map={"c0": "cat"})
    session = store.create("s", stream, live=True, budget=0)
    session.ask()
    session.add_truth({"i1": "C0"})
    session.add_model("v2", {"i2": "c0"})
    assert (session.classes, session.answers()["label"][0]) == (list(stream.classes), "cat")
    with pytest.warns(InputWarning, match="'caat'"):
        session.add_truth({"i3": "caat"})

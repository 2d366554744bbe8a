"""Ask, tell, skip and undo with one annotator."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cams_core import InputError, Store, read_stream, simulate
from cams_core.errors import ConflictError
from tests.made_streams import answer, make_frame, make_stream, truth_of


@pytest.fixture
def stream():
    return make_stream(300)


@pytest.fixture
def session(store, stream):
    return store.create("s", stream, "cams", budget=10)


@pytest.mark.filterwarnings("ignore:No model answers|The model|The labels")
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    strategy=st.sampled_from(["cams", "cams-adversarial", "cams-plus"]),
    items=st.integers(1, 400),
    budget=st.integers(0, 25),
    seed=st.integers(0, 1000),
    shuffle=st.booleans(),
    step=st.sampled_from([None, 7]),
    look_ahead=st.booleans(),
)
@pytest.mark.slow
def test_a_session_plays_as_a_simulation(
    store, strategy, items, budget, seed, shuffle, step, look_ahead
):
    stream = read_stream(make_frame(items, seed=seed, silent=0.2), classes=["c0", "c1", "c2"])
    truth, name = truth_of(stream), f"s{len(store.names())}"
    session = store.create(name, stream, strategy, budget, seed, shuffle=shuffle)
    while not session.status().finished:
        if query := session.ask(max_rounds=step):
            if look_ahead:
                session.look_ahead(query)
            session.tell(query, truth[query.item_id])
    expected = simulate(stream, strategy, budget, seed, shuffle=shuffle)
    pd.testing.assert_frame_equal(session.rounds(), expected.rounds(), rtol=1e-4)
    assert session.status().labels_used == expected.labels_used <= budget


def test_a_stream_of_several_chunks_plays_as_a_simulation(store):
    stream = make_stream(10_000)
    session = store.create("s", stream, "random", budget=12, shuffle=True)
    answer(session, truth_of(stream))
    expected = simulate(stream, "random", 12, shuffle=True).rounds()
    pd.testing.assert_frame_equal(session.rounds(), expected)
    pd.testing.assert_frame_equal(session.stream().to_frame(), stream.to_frame())


def test_a_reopened_store_gives_the_same_query(session, stream, store_path):
    answer(session, truth_of(stream), 4)
    query = session.ask()
    assert session.ask() == query == Store(store_path).open("s").ask()


def test_a_query_takes_one_answer(session, store_path):
    query = session.ask()
    session.tell(query, "c0")
    with pytest.raises(ConflictError, match="already answered"):
        Store(store_path).open("s").tell(query, "c1")
    assert session.answers()["label"].tolist() == ["c0"]


def test_a_skip_spends_no_budget(session, stream):
    session.skip(session.ask())
    assert len(answer(session, truth_of(stream))) == 10
    status = session.status()
    assert (status.labels_used, status.skipped, status.rounds) == (10, 1, 300)


def test_undo_reopens_the_query_and_leaves_played_rounds_alone(session):
    first = session.ask()
    session.tell(first, "c0")
    second, played = session.ask(), session.rounds()
    session.undo()
    again = session.ask()
    assert (again.round, session.status().labels_used) == (first.round, 0)
    with pytest.raises(ConflictError, match="reopened"):
        session.tell(first, "c2")
    session.tell(again, "c1")
    assert session.ask() == second
    facts = ["model", "prediction", "query_probability"]
    pd.testing.assert_frame_equal(session.rounds()[facts], played[facts])
    assert session.answers()["label"].tolist() == ["c1"]


def test_undoing_a_skip_never_passes_the_budget(store, stream):
    session = store.create("one", stream, "cams", budget=1)
    skipped = session.ask()
    session.skip(skipped)
    assert session.ask().round > skipped.round
    session.undo()
    assert [query.round for query in answer(session, truth_of(stream))] == [skipped.round]


def test_after_undos_and_corrections_memory_agrees_with_the_log(store, store_path):
    stream = make_stream(2000)
    session, truth = store.create("s", stream, "cams", budget=60), truth_of(stream)
    asked = answer(session, truth, 35)
    for _ in range(4):
        session.undo()
    session.correct(asked[2].round, "c1")
    for _ in range(5):
        session.tell(session.ask(), "c0")
    query = session.ask()
    replayed = Store(store_path).open("s").replay(query.round).decisions()
    assert list(query.model_weights.values()) == pytest.approx(replayed.model_weights[0], abs=1e-6)


def test_a_correction_changes_later_weights_only(session, stream):
    first, *_ = answer(session, truth_of(stream), 3)
    query, before = session.ask(), session.weights()
    session.correct(first.round, "unheard of")
    session.tell(query, "c0")
    session.ask()
    after = session.weights()
    pd.testing.assert_frame_equal(after.iloc[: len(before)], before)
    assert list(after.columns) == stream.models
    assert np.allclose(after.sum(axis=1), 1)


def test_a_label_may_be_a_new_class_or_another_spelling(session):
    session.tell(session.ask(), " C1 ")
    session.tell(session.ask(), "Other")
    session.tell(session.ask(), "other")
    assert session.classes == ["c0", "c1", "c2", "Other"]
    assert session.answers()["label"].tolist() == ["c1", "Other", "Other"]


@pytest.mark.parametrize(
    ("classes", "given", "stored"),
    [("01", np.True_, "1"), ("01", 0.0, "0"), ("01", 3.0, "3"), (["false", "true"], 1, "true")],
)
def test_a_number_or_boolean_is_the_class_that_it_equals(store, classes, given, stored):
    frame = pd.DataFrame({"pred_a": list(classes), "pred_b": list(classes)[::-1]})
    session = store.create("s", read_stream(frame), "cams", shuffle=np.True_, seed=np.int64(1))
    session.tell(session.ask(annotator=7), given)
    assert session.answers()["label"].tolist() == [stored]
    assert session.undo(7) == session.ask(7)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"label": "c0", "correct": True},
        {"correct": "no"},
        *({"label": label} for label in (" ", True, pd.NA, ["c0"], b"c0")),
    ],
)
def test_an_unclear_answer_is_refused_and_the_query_stays(session, given):
    query = session.ask()
    with pytest.raises(InputError):
        session.tell(query, **given)
    assert session.ask() == query


def test_budget_added_at_the_end_starts_a_further_pass(session, stream):
    first = answer(session, truth_of(stream))
    played, covered = session.rounds(), session.estimate().covers
    session.set_budget(25)
    more = answer(session, truth_of(stream))
    assert len(more) == 15
    assert not {query.round for query in first} & {query.round for query in more}
    facts = ["prediction", "query_probability"]
    pd.testing.assert_frame_equal(session.rounds()[facts], played[facts])
    assert session.estimate().covers > covered


def test_budget_freed_at_the_end_is_offered_again(session, stream):
    answer(session, truth_of(stream))
    session.skip(session.undo())
    assert len(answer(session, truth_of(stream))) == 1
    assert session.status().labels_used == 10


def test_the_budget_cannot_go_below_what_is_spent(session, stream):
    answer(session, truth_of(stream), 5)
    with pytest.raises(InputError, match="below 5"):
        session.set_budget(4)


def test_known_labels_teach_cost_nothing_and_count_only_when_drawn(store, stream):
    truth = truth_of(stream)
    known = dict(list(truth.items())[::2])
    session = store.create("s", stream, "random", budget=40, known_labels=known)
    asked = answer(session, truth)
    assert not {query.item_id for query in asked} & set(known)
    assert session.status().labels_used == len(asked)
    assert session.rounds()["model"].eq("m0").all()
    assert len(asked) < len(session.evidence().played_rounds.drawn) < len(asked) + len(known) / 3


def test_the_label_column_never_reaches_the_strategy(store):
    frame = make_frame(300)
    truth, runs = truth_of(read_stream(frame)), []
    for name, table in [("with", frame), ("without", frame.drop(columns="label"))]:
        session = store.create(name, read_stream(table), "cams-plus", budget=15)
        answer(session, truth)
        runs.append(session.rounds())
    pd.testing.assert_frame_equal(*runs)

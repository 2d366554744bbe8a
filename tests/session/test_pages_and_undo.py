"""A page of queries at once, what an undo takes back, and who may answer what."""

import pytest

from cams_core import InputError, Store
from cams_core.errors import ConflictError
from tests.made_streams import answer, make_stream, truth_of


@pytest.fixture
def session(store):
    return store.create("s", make_stream(200), "cams", 12)


def test_a_page_is_one_annotators_and_stays_within_the_budget(session):
    page = session.ask_many(5, "ana")
    assert len({query.round for query in page}) == 5
    assert session.ask_many(5, "ana") == page
    others = session.ask_many(50, "ben")
    assert len(others) == 7 and not {query.id for query in others} & {query.id for query in page}
    assert session.ask_many(3, "cy") == []
    with pytest.raises(InputError, match="count"):
        session.ask_many(0)


def test_a_page_is_stored_whole_and_once(session):
    page = session.ask_many(4)
    with pytest.raises(InputError, match="empty"):
        session.tell_many(zip(page, ["c0", "new", " ", "c0"], strict=True))
    assert (session.status().labels_used, len(session.classes)) == (0, 3)
    answers = list(zip(page, ["c0", "new", None, "C1"], strict=True))
    assert [session.tell_many(answers), session.tell_many(answers)] == [4, 0]
    with pytest.raises(ConflictError, match="already answered"):
        session.tell_many([(page[0], "c2"), *answers[1:]])
    assert session.answers()["label"].tolist() == ["c0", "new", "c1"]
    assert session.skipped()["round"].tolist() == [page[2].round]


def test_one_undo_takes_a_page_back(session, store):
    session.tell_many((query, "c0") for query in session.ask_many(3))
    page = session.ask_many(4)
    session.tell_many(zip(page, ["c1", None, None, "c1"], strict=True))
    assert len(session.ask_many(50)) == 7  # which take the two labels that the skips freed

    undoable = session.next_undo()
    assert (undoable.count, undoable.round, undoable.label) == (4, page[0].round, "c1")
    assert session.undo(only=undoable.id).id == page[0].id
    with pytest.raises(ConflictError, match="nothing was undone"):
        session.undo(only=undoable.id)
    again, status = session.ask_many(4), Store(store.path).open("s").status()
    assert [(query.id, query.opening) for query in again] == [(query.id, 1) for query in page]
    assert (status.labels_used, status.open_queries, status.skipped) == (3, 9, 0)


def test_a_query_that_another_holds_cannot_be_had_by_its_id_until_it_is_released(session):
    held = session.ask("ana")
    with pytest.raises(ConflictError, match="held by ana"):
        session.query(held.id, 0, "ben")
    session.release("ana")
    assert session.ask("ben").id == held.id


def test_a_correction_can_be_taken_back(session):
    session.tell(query := session.ask("ana"), "c0")
    session.correct(query.round, "c1", "owner")
    session.correct(query.round, "c2", "owner")
    for label, corrected in [("c1", True), ("c0", False)]:
        session.undo_correction(query.round)
        assert session.answers()[["label", "corrected"]].to_numpy().tolist() == [[label, corrected]]
    with pytest.raises(ConflictError, match="no correction"):
        session.undo_correction(query.round)


def test_a_skipped_item_can_be_labeled_later(session):
    session.skip(query := session.ask("ana"))
    assert session.skipped()[["item_id", "annotator"]].iloc[0].tolist() == [query.item_id, "ana"]
    session.correct(query.round, "c1")
    assert session.skipped().empty and session.status().skipped == 0
    assert session.answers()["label"].tolist() == ["c1"] and session.undo("ana") is None


def test_added_budget_goes_to_due_second_opinions_first(session):
    truth = truth_of(session.stream())
    session.set_team(second_share=0.5)
    answer(session, truth, annotator="ana")
    with session.view() as view:
        due = len(view.second_opinions_due())
    session.set_budget(12 + due + 1)
    assert 0 < due == session.status().held_back
    assert len(answer(session, truth, annotator="ana")) == 1
    assert not session.status().finished
    checks = answer(session, truth, annotator="ben")
    assert [query.second_opinion for query in checks] == [True] * due
    assert session.status().finished


def test_a_session_and_a_store_show_themselves(store, tmp_path, monkeypatch):
    session = store.create("<b>", make_stream(5), "cams", 2, known_labels={"i0": "c0"})
    progress = "0 of 5 rounds, 0 of 2 labels and 1 that cost no budget, cams, open"
    assert repr(session) == f"<Session '<b>': {progress}>"
    assert repr(store) == f"<Store {store.path}: '<b>'>"
    for shown in (session._repr_html_(), store._repr_html_()):
        assert "&lt;b&gt;" in shown and "<b>" not in shown
    store.delete("<b>")
    assert "deleted" in repr(session)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        Store(":memory:")
    assert not (tmp_path / ":memory:").exists()

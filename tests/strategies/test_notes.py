from cams_core.selection.simulation import simulate
from cams_core.workflows.inspection.notes import notes, session_notes
from tests.made_streams import answer, truth_of
from tests.strategies.built import build, independent

VOTES = [[0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]] * 25


def said(name, stream, budget=100, **options):
    return " ".join(notes(name, simulate(stream, name, budget, **options)))


def test_most_strategies_have_nothing_to_add():
    assert said("cams", build(VOTES, [0] * 100)) == ""


def test_erm_gives_its_bound():
    stream = build(VOTES, [0] * 100)
    assert "m0: error 0.000 ± 0.155 on 100 labels" in said("erm", stream)  # √(ln 120 / 200)
    assert "no bound" in said("erm", stream, budget=0)


def test_aal_gives_the_disagreement_coefficient():
    assert "is 2.00, around the best model, m0" in said(
        "aal", build(VOTES, [0] * 100), shuffle=True
    )


def test_ms_active_warns_only_without_a_perfect_model():
    perfect = independent([0.3, 0.0, 0.3, 0.3], 300)
    assert said("ms-active", perfect) == "MS_Active searched a family of 4 and ended with m1."
    assert "budget ran out" in said("ms-active", perfect, budget=1)
    assert "Warning" not in said("ms-active", perfect, budget=1)
    assert "none survived" in said("ms-active", build([[0, 1]] * 9, [2] * 8 + [0]))
    assert "errs on more than ε" in said("ms-active", independent([0.3, 0.3], 300))


def test_a_session_has_notes_too(store):
    stream = build(VOTES, [0] * 100)
    for name, words in [("erm", "m0: error 0.000 ± "), ("aal", "is 2.00, around the leader, m0")]:
        session = store.create(name, stream, name, budget=10)
        assert words not in " ".join(session_notes(session))
        answer(session, truth_of(stream))
        assert words in session_notes(session)[0]

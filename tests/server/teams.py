"""A session that a team has worked on."""

from tests.made_streams import answer, make_stream, truth_of


def disputed(store, name, conflicts):
    """ana gave the true class of the first rounds, and ben another as his second opinion."""
    stream = make_stream(60)
    session, truth = store.create(name, stream, "hedge", 60), truth_of(stream)
    answer(session, truth, conflicts, "ana")
    session.set_team(second_share=1)
    others = {item: "c1" if label == "c0" else "c0" for item, label in truth.items()}
    answer(session, others, conflicts, "ben")
    session.set_team(second_share=0)
    return session

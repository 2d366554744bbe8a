"""Learning and checkpoints that happen outside the store's write lock."""

from contextlib import suppress

from cams_core.errors import StoreError
from cams_core.session.state import State
from cams_core.session.store import checkpoints

EVERY = 64  # events
_MOST_LESSONS = 3 * EVERY  # that a person is kept waiting for


def learn_ahead(state: State) -> None:
    """Call it outside a transaction, so that learning many lessons holds no one else up."""
    with state.reading():
        learner, lessons = state.ready_learner(), state.tally.lessons
        if (learner.behind(lessons) or 0) <= EVERY:
            return
        fork = learner.fork()
    fork.after(lessons)
    with state.reading():
        if fork.items is state.items:
            state.adopt(fork)


def save_if_due(state: State) -> None:
    """Call it outside a transaction. A store that cannot take it loses nothing."""
    if state.since_checkpoint < EVERY and state.unsaved_lessons < 2 * EVERY:
        return
    with suppress(StoreError):
        with state.reading():
            learner = state.learner(state.played)
            # Building a strategy just for this is dear, and another process may soon store its own.
            if state.since_checkpoint < 2 * EVERY and not learner.has_strategy:
                return
            state.since_checkpoint = learner.unsaved = 0
            if state.tally.targets and not state.settings.live:  # a target reads the whole log
                return
            learner, lessons = state.ready_learner(), state.tally.lessons
            if (learner.behind(lessons) or 0) > _MOST_LESSONS:
                return
            revision, tally = state.coding.revision, state.tally.as_json()
            snapshot, learner.unsaved = learner.after(lessons).snapshot(), 0
        with state.writing():
            if state.coding.revision == revision:  # or it might hold an item that is erased by now
                checkpoints.put(
                    state.database, state.id, tally, learner.sampled, revision, snapshot
                )

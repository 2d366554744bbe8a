"""`ask` and `tell`: the one object that the pages, the command line and the routes all drive."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pandas as pd

from cams_core.errors import ConflictError, InputError
from cams_core.selection.evidence import Evidence
from cams_core.selection.settings import Settings, whole_number
from cams_core.session import labels, live, planning, playing, queries, views
from cams_core.session.lookahead import Lookahead
from cams_core.session.queries import Query, Undoable
from cams_core.session.replay import Replay, Replayer
from cams_core.session.state import State
from cams_core.session.store import items as stored
from cams_core.session.store import sessions
from cams_core.session.store.database import Database
from cams_core.session.store.journal import Event
from cams_core.session.view import SessionView
from cams_core.streams.layout import Layout
from cams_core.streams.stream import Stream

if TYPE_CHECKING:
    from cams_core.selection.estimates.loss import Estimate
    from cams_core.session.results import Results

LOCAL = "local"  # the annotator when none is named
LEASE_SECONDS = 300.0
_LONGEST_GUIDELINES = 20_000


class Session:
    """Any number of threads and processes may use one session at once."""

    def __init__(self, database: Database, session_id: int) -> None:
        self._state = self.state = State(database, session_id)
        self._replayer = Replayer(self._state)
        self._lookahead = Lookahead(self._state)

    def ask(
        self,
        annotator: str | None = None,
        *,
        max_rounds: int | None = None,
        lease_seconds: float = LEASE_SECONDS,
    ) -> Query | None:
        """The annotator's open query, playing rounds until there is one.

        None when there is nothing to ask: every round is played, other annotators hold the last
        of the budget, or `max_rounds` rounds went by without a query.
        """
        state, annotator = self._state, _named(annotator)
        left = float("inf") if max_rounds is None else max_rounds
        while True:
            piece, plan = int(min(left, playing.PIECE)), None
            with state.reading():
                if found := queries.available(state, annotator):
                    if found[1] - time.time() > lease_seconds / 2:
                        return queries.describe(state, found[0], annotator)
                elif piece > 0 and (now := playing.playable(state)):
                    plan = self._lookahead.take(now, left) or playing.make_plan(state, now, piece)
                else:
                    return None
            with state.writing():
                waiting = queries.available(state, annotator)
                if plan and not waiting and (now := playing.playable(state)):
                    if now != plan.plan_inputs:
                        plan = playing.make_plan(state, now, piece)
                    left -= playing.commit(state, plan)
                if query := queries.claim(state, annotator, lease_seconds):
                    return query

    def look_ahead(self, query: Query) -> None:
        """Use the time that a person takes over this query to make the next `ask` quicker."""
        with self._state.reading():
            if record := self._state.log.open.get(query.id):
                self._lookahead.start(record, query.right_wrong)

    def tell(self, query: Query, label: object = None, *, correct: bool | None = None) -> None:
        """Answer with a class, which may be new, or with whether the prediction is right."""
        if (label is None) == (correct is None) or correct not in (None, True, False):
            raise InputError("Answer with either a label or correct=True/False.")
        state = self._state
        with state.writing():
            record = queries.require_open(state, query.id, query.opening)
            prediction = state.log.name_of(record.prediction)
            if correct is None:
                name: str | None = labels.class_named(state, label, query.annotator)
            elif prediction is None:
                raise InputError("No model answered this item, so it needs a class as its answer.")
            else:
                name = prediction if correct else None
            queries.settle(state, record, "answer", query.annotator, name)

    def skip(self, query: Query) -> None:
        """Leave the item unlabeled. That spends no budget."""
        with self._state.writing():
            record = queries.require_open(self._state, query.id, query.opening)
            queries.skip(self._state, record, query.annotator)

    def undo(self, annotator: str | None = None, *, only: int | None = None) -> Query | None:
        """Reopen the annotator's own last answer or skip. None if they have none.

        With `only`, the id from `next_undo`, it refuses to take back anything else.
        """
        with self._state.writing():
            last = self.next_undo(annotator)
            if only is not None and (last is None or last.id != only):
                raise ConflictError("That is no longer your last answer, so nothing was undone.")
            return queries.undo(self._state, _named(annotator), LEASE_SECONDS)

    def next_undo(self, annotator: str | None = None) -> Undoable | None:
        """What `undo` would take back."""
        with self._state.reading():
            return queries.undoable(self._state, _named(annotator))

    def release(self, annotator: str | None = None) -> None:
        """Return the queries that the annotator holds to the pool, still open."""
        with self._state.writing():
            queries.release(self._state, _named(annotator))

    def query(self, query_id: int, opening: int, annotator: str | None = None) -> Query:
        """The open query with that id, for callers that cannot keep the object."""
        with self._state.reading():
            record = queries.require_open(self._state, query_id, opening)
            return queries.describe(self._state, record, _named(annotator))

    def correct(self, round: int, label: object, annotator: str | None = None) -> None:
        """Replace that round's answer. Only later rounds are affected."""
        with self._state.writing():
            labels.correct(self._state, round, label, _named(annotator))

    def add_known_labels(self, known: Mapping[str, object], annotator: str | None = None) -> int:
        """Take labels, by item id, that cost no budget and are never asked for."""
        with self._state.writing():
            return labels.add_known(self._state, known, _named(annotator))

    def set_budget(self, budget: int) -> None:
        """Raised after the last round, it starts a further pass over the unlabeled items."""
        state, budget = self._state, whole_number("budget", budget)
        with state.writing():
            earned, taken = state.budget - state.log.budget, state.log.committed
            if budget < max(taken, earned):
                raise InputError(
                    f"The budget cannot go below {max(taken, earned)}: "
                    "that much is spent, reserved or earned by the rate."
                )
            ended = state.played > 0 and planning.plan_inputs(state) is None
            raised = budget > state.budget
            state.append(Event("budget", amount=budget - earned))
            if ended and raised:
                state.append(playing.further_pass(state))

    def set_team(self, *, guidelines: str | None = None, second_share: float | None = None) -> None:
        """`second_share` of the answered queries go to a second person, at a label each."""
        if guidelines is not None and len(guidelines) > _LONGEST_GUIDELINES:
            raise InputError(f"Guidelines can have {_LONGEST_GUIDELINES:,} characters at most.")
        if second_share is not None and not 0 <= second_share <= 1:
            raise InputError("The share sent to a second person must be between 0 and 1.")
        given = {"guidelines": guidelines, "second_share": second_share}
        changes = {name: value for name, value in given.items() if value is not None}
        with self._state.writing():
            sessions.update(self._state.database, self._state.id, **changes)

    def set_costs(self, costs: Mapping[str, object]) -> None:
        """Store each model's cost per item, in any one unit. This replaces all earlier costs."""
        from cams_core.selection.costs import checked_costs

        with self._state.writing():
            checked = checked_costs(costs, self._state.layout.models)
            sessions.update(self._state.database, self.id, costs=json.dumps(checked))

    def costs(self) -> dict[str, float]:
        """The costs that were set, by model."""
        return sessions.costs(self._state.database, self.id)

    def results(self) -> "Results":
        """All that the Results page says, as plain data."""
        from cams_core.session.results import gather_results

        return gather_results(self)

    def add(self, rows: live.Rows) -> list[live.Decision]:
        """Add items to a live session and decide them at once. All are stored, or none."""
        with self._state.writing():
            return live.add(self._state, rows)

    @contextmanager
    def view(self) -> Iterator[SessionView]:
        """A consistent, read-only view. Other reads of the session may be made inside the block."""
        with self._state.reading():
            yield SessionView(self._state)

    @property
    def id(self) -> int:
        """The session's number in its store. It survives a rename, and is never reused."""
        return self._state.id

    @property
    def key(self) -> tuple[str, int]:
        """The store's path and the session's id, which tell it from every other session."""
        return str(self._state.database.path), self._state.id

    @property
    def settings(self) -> Settings:
        """What was chosen when the session was made."""
        return self._state.settings

    @property
    def layout(self) -> Layout:
        """The names of the models, classes, policies and context columns, as they are now."""
        with self._state.reading():
            return self._state.layout

    @property
    def name(self) -> str:
        with self._state.reading():
            return self._state.profile.name

    @property
    def classes(self) -> list[str]:
        with self._state.reading():
            return list(self._state.log.classes)

    def version(self) -> tuple[str, int, int, int, int]:
        """Differs whenever the items, rounds or answers do: a key for caches."""
        state = self._state
        with state.reading():
            place = str(state.database.path), state.id
            return *place, len(state.items), state.played, state.log.last_event

    def status(self) -> views.Status:
        with self._state.reading():
            return views.status(self._state)

    def rounds(self) -> pd.DataFrame:
        with self._state.reading():
            return views.rounds(self._state, 0, self._state.played)

    def answers(self) -> pd.DataFrame:
        with self._state.reading():
            return views.answers(self._state)

    def weights(self) -> pd.DataFrame:
        """Rounds × experts, as they stood when each round was played."""
        with self._state.reading():
            return self._replayer.weights()

    def replay(self, round: int) -> Replay:
        with self._state.reading():
            return self._replayer.round(int(round))

    def item(self, round: int) -> dict[str, Any]:
        with self._state.reading():
            if not 1 <= round <= len(self._state.items):
                raise InputError(f"There is no round {round}.")
            return views.item(self._state, round - 1)

    def media(self, path: str) -> bytes | None:
        """The file that an item's `image` or `audio` cell names."""
        return stored.read_media(self._state.database, self._state.id, path)

    def stream(self) -> Stream:
        """Every item, in input order."""
        with self._state.reading():
            return views.stream(self._state)

    def evidence(self) -> Evidence:
        with self._state.reading():
            return views.evidence(self._state)

    # The estimators need scipy, which a command such as `cams status` should not wait for.
    def estimate(self) -> "Estimate":
        from cams_core.selection.estimates.loss import estimate

        with self._state.reading():
            return estimate(views.played_rounds(self._state))

    def leaderboard(self) -> pd.DataFrame:
        from cams_core.selection.estimates.leaderboard import leaderboard

        return leaderboard(self.evidence())


def _named(annotator: object) -> str:
    return LOCAL if annotator is None or annotator == "" else str(annotator)

"""What the log adds up to for a target."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from cams_core.selection.guarantee.goal import Goal
from cams_core.selection.guarantee.proof import Shortfall
from cams_core.selection.guarantee.review import Review
from cams_core.session.log import Answer, Log
from cams_core.session.store.journal import QueryRecord
from cams_core.session.target import records
from cams_core.strategies.arrays import NONE, Flags

_ABOUT_AN_ITEM = "answer", "skip", "undo", "correct", "uncorrect", "known", "late", "erase"


class Progress:
    """Follows one `Log`, reading each query and event once."""

    def __init__(self, log: Log, seed: int) -> None:
        self.log = log
        self.goal: Goal | None = None
        self.review = Review(seed)
        self.skipped: set[int] = set()  # the positions that are not to be asked about again
        self.outdated = False  # the plan's pool is no longer the items that may be asked about
        self._events = 0
        self._queries = 0

    def sync(self) -> None:
        """Catch up with the log."""
        log, touched = self.log, set()
        unread = len(log.queries) - self._queries
        queries = reversed(list(islice(reversed(log.queries.values()), unread)))
        for event in log.events[self._events :]:
            if event.kind == "plan":
                self._read(islice(queries, (event.amount or 0) - self._queries))
                plan = records.read_plan(event, log.coding)
                self.review.adopt(plan)
                self.outdated = bool((plan.suggested == NONE).any())
            elif event.kind == "target":
                self._read(islice(queries, (event.amount or 0) - self._queries))
                self.goal, retry_skipped = records.read_target(event)
                self.review.forget_design()
                if retry_skipped:
                    self.skipped.clear()
                    self.outdated = True
            elif event.kind in _ABOUT_AN_ITEM and event.position is not None:
                touched.add(event.position)
                self.outdated |= event.kind in ("known", "late", "erase")
                if event.kind == "skip":
                    self.skipped.add(event.position)
                elif event.kind != "erase":
                    self.skipped.discard(event.position)
        self._read(queries)
        self._events = len(log.events)
        for position in touched:
            answer = log.answers.get(position)
            self.review.proof.answer(position, true_class(log, answer) if answer else None)

    def shortfall(self, goal: Goal, items: int, *, hopeful: bool = False) -> Shortfall | None:
        """None if the goal is met. If `hopeful`, as if every open query's suggestion were right."""
        waiting = np.array(self._waiting() if hopeful else [], int)
        return self.review.proof.shortfall(items, goal.threshold, goal.allowed(items), waiting)

    def askable(self, items: int) -> Flags:
        """The items that are not answered, skipped or waiting for an answer."""
        askable = np.ones(items, bool)
        waiting = self._waiting()
        askable[[*self.log.answers, *self.skipped, *self.log.coding.erased, *waiting]] = False
        return askable

    def unanswerable(self) -> int:
        """The items that count as wrong for good: skipped, erased, or answered with no class."""
        return (
            len((self.skipped | self.log.coding.erased).difference(self.log.answers))
            + self.review.proof.without_class
        )

    def _waiting(self) -> list[int]:
        return [query.position for query in (*self.log.open.values(), *self.log.deferred.values())]

    def _read(self, queries: Iterator[QueryRecord]) -> None:
        for query in queries:
            self._queries += 1
            if query.purpose and not query.second_opinion:
                self.review.record(records.read_pick(query))
            else:
                self.review.remove(query.position)


def true_class(log: Log, answer: Answer) -> int:
    """NONE for a bare "wrong", unless only one other class was left when it was given."""
    if answer.label != NONE or answer.query is None:
        return answer.label
    # After a merge or a removal, `answer.classes` no longer counts the classes of its time.
    binary = answer.classes == 2 and None not in log.coding.names
    return {0: 1, 1: 0}.get(answer.query.prediction, NONE) if binary else NONE

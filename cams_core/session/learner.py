"""Keeps a strategy in step with the answers that stand in the log."""

from collections.abc import Sequence
from copy import copy, deepcopy
from functools import cache

import numpy as np

from cams_core.selection import engine
from cams_core.selection.settings import DEFAULT_HORIZON
from cams_core.session.items import StoredItems
from cams_core.session.log import Answer
from cams_core.session.store.sessions import Definition
from cams_core.strategies import registry
from cams_core.strategies.arrays import NONE
from cams_core.strategies.base import Feedback, Sample, Setup, Strategy

_SNAPSHOT_EVERY = 16  # answers; an undo replays at most this many
_SNAPSHOTS = 3
_FIRST_LIVE_SAMPLE = 64


def sampled_items(definition: Definition, position: int) -> int:
    """How many items a strategy may look at, unlabeled, when it plays that position.

    A file is there from the start. A live stream has only its past, taken anew as it doubles.
    """
    past = 1 << max(position.bit_length() - 1, 0)
    grown = past >= max(2 * definition.first_items, _FIRST_LIVE_SAMPLE)
    return past if grown else definition.first_items


def stated_horizon(definition: Definition) -> int:
    if not definition.settings.live:
        return definition.first_items
    return definition.settings.horizon or max(DEFAULT_HORIZON, definition.first_items)


class Learner:
    def __init__(self, definition: Definition, items: StoredItems, sampled: int) -> None:
        self.sampled = sampled
        self._items = items
        self._entry = registry.find(definition.settings.strategy)

        @cache
        def sample() -> Sample:
            positions = engine.sample_positions(sampled)
            return Sample(definition.layout.to_batch(items.take(positions)), positions)

        horizon = stated_horizon(definition)
        self.setup: Setup = engine.make_setup(
            definition.layout, definition.settings, horizon, sample
        )
        self._strategy: Strategy | None = None
        self._lessons: list[tuple[int, ...]] = []
        self._snapshots: list[tuple[int, Strategy]] = []

    def after(self, answers: Sequence[Answer]) -> Strategy:
        """The strategy as it is once it has learned these answers, in this order."""
        lessons = [answer.lesson for answer in answers]
        strategy, self._strategy = self._strategy, None  # a failure below must leave no half state
        learned = len(self._lessons)
        if strategy is None or lessons[:learned] != self._lessons:
            learned, strategy = self._rewind(lessons)
        for count, feedback in enumerate(self.feedback(answers[learned:]), learned + 1):
            strategy.learn(feedback)
            if count % _SNAPSHOT_EVERY == 0 and len(answers) - count < _SNAPSHOT_EVERY * _SNAPSHOTS:
                self._snapshots = [*self._snapshots, (count, deepcopy(strategy))][-_SNAPSHOTS:]
        self._strategy, self._lessons = strategy, list(lessons)
        return strategy

    def fork(self) -> "Learner":
        twin = copy(self)
        twin._strategy = deepcopy(self._strategy)
        return twin

    def feedback(self, answers: Sequence[Answer]) -> list[Feedback]:
        if not answers:
            return []
        items = self._items.batch_at(np.array([answer.position for answer in answers]))
        feedback = []
        for index, answer in enumerate(answers):
            item, label, query = items[np.array([index])], answer.label, answer.query
            if query is None:
                feedback.append(Feedback(answer.position, item, label, 1.0, NONE, answer.classes))
                continue
            if self._entry.right_wrong and label != query.prediction:
                label = NONE
            asked = query.probability, query.model, answer.classes, query.propensity
            feedback.append(Feedback(answer.position, item, label, *asked))
        return feedback

    def _rewind(self, lessons: Sequence[tuple[int, ...]]) -> tuple[int, Strategy]:
        self._snapshots = [
            (count, strategy)
            for count, strategy in self._snapshots
            if count <= len(self._lessons) and lessons[:count] == self._lessons[:count]
        ]
        if self._snapshots:
            count, strategy = self._snapshots[-1]
            return count, deepcopy(strategy)
        return 0, self._entry.build(self.setup)

"""The votes on n items, grouped by class at a cost that does not grow with the classes."""

from collections.abc import Callable

import numpy as np

from cams_core.strategies.arrays import NONE, TIE, Codes, Flags, Floats
from cams_core.strategies.batch import Batch


class GroupedVotes:
    """An n × k array here holds a value for each model's vote, the same for equal votes."""

    def __init__(self, batch: Batch) -> None:
        self.votes, self.advice, self.answered = batch.votes, batch.advice, batch.answered
        self.rows = np.arange(len(batch))
        width = int(self.votes.max(initial=0)) + 2
        self._cells = self.votes + (self.rows * width + 1)[:, None]  # one per item and class
        if width > 4 * self.advice.models + 16:
            self._cells = np.unique(self._cells, return_inverse=True)[1].reshape(self.votes.shape)

    def pool(self, values: Floats) -> Floats:
        """The sum of the per-model values over the models that cast the same vote."""
        totals = np.bincount(self._cells.ravel(), values.ravel())
        return totals.astype(float, copy=False)[self._cells]

    def peak(self, values: Floats) -> Floats:
        """The largest of the per-model values over the models that cast the same vote."""
        peaks = np.full(self._cells.max(initial=0) + 1, -np.inf)
        np.maximum.at(peaks, self._cells.ravel(), values.ravel())
        return peaks[self._cells]

    def each_class(self, value: Callable[[Codes, Codes], Floats]) -> Floats:
        """`value(rows, classes)`, worked out once for each class that an item has votes for."""
        _, first, cell = np.unique(self._cells, return_index=True, return_inverse=True)
        values = value(first // self.advice.models, self.votes.ravel()[first])
        return values[cell].reshape(self.votes.shape)

    def over_classes(self, values: Floats) -> Floats:
        """n: the sum over the classes that were voted for."""
        voters = np.bincount(self._cells.ravel())[self._cells]
        return np.asarray((values * self.answered / voters).sum(axis=1))

    def backing(self, expert_weights: Floats) -> Floats:
        """The weight of the experts behind each vote; the weights are m, or n × m."""
        weights = np.broadcast_to(expert_weights, (len(self.rows), self.advice.experts))
        return self.pool(self.advice.mix(weights))

    def chances(self, scores: Floats) -> Floats:
        """A softmax over the classes that were voted for; 0 for a model with no answer."""
        scores = np.where(self.answered, scores, -1e9)
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -50)) * self.answered
        return np.asarray(odds / np.maximum(self.over_classes(odds), 1)[:, None])

    def follow(self, scores: Floats, trust: Floats) -> Codes:
        """Of the models that voted for the best-scoring class, the most trusted."""
        best = self.votes[self.rows, first_best(scores, self.answered)]
        return np.where(best >= 0, first_best(trust, self.votes == best[:, None]), NONE)


def contested(batch: Batch) -> Codes:
    """The rows on which the models that answered name more than one class."""
    differs = batch.votes != batch.votes.max(axis=1, keepdims=True)
    return np.flatnonzero((differs & batch.answered).any(axis=1))


def first_best(scores: Floats, allowed: Flags) -> Codes:
    """Per row, the first allowed column with the top score; 0 if none is allowed."""
    scores = np.where(allowed, scores, -np.inf)
    return np.asarray((scores >= scores.max(axis=1, keepdims=True) - TIE).argmax(axis=1))


def find(classes: Codes, votes: Codes) -> tuple[Codes, Flags]:
    """Where each vote is among the sorted classes, and whether it is there at all."""
    column = np.minimum(np.searchsorted(classes, votes), len(classes) - 1)
    return column, classes[column] == votes

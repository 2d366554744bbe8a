"""The votes on n items, grouped by class at a cost that does not grow with the classes."""

import numpy as np

from cams_core.strategies.arrays import TIE, Codes, Flags, Floats
from cams_core.strategies.batch import Batch


class Ballots:
    """An n × k array here holds a value for each model's vote, the same for equal votes."""

    def __init__(self, batch: Batch) -> None:
        self.votes, self.advice, self.answered = batch.votes, batch.advice, batch.answered
        items, models = self.votes.shape
        self.rows = np.arange(items)
        # Each class is known by one of the models that voted for it.
        speaker = np.empty((items, int(self.votes.max(initial=0)) + 2), np.int32)
        speaker[self.rows[:, None], self.votes] = np.arange(models)
        self._cells = speaker[self.rows[:, None], self.votes] + self.rows[:, None] * models
        self.voters = self.pool(np.ones(self.votes.shape))

    def pool(self, values: Floats) -> Floats:
        """The sum of the per-model values over the models that cast the same vote."""
        totals = np.bincount(self._cells.ravel(), values.ravel(), self._cells.size)
        return totals.astype(float, copy=False)[self._cells]

    def peak(self, values: Floats) -> Floats:
        """The largest of the per-model values over the models that cast the same vote."""
        peaks = np.full(self._cells.size, -np.inf)
        np.maximum.at(peaks, self._cells.ravel(), values.ravel())
        return peaks[self._cells]

    def backing(self, expert_weights: Floats) -> Floats:
        """The weight of the experts behind each vote; the weights are m, or n × m."""
        weights = np.broadcast_to(expert_weights, (len(self.rows), self.advice.experts))
        return self.pool(self.advice.mix(weights))

    def chances(self, scores: Floats) -> Floats:
        """A softmax over the classes that were voted for; 0 for a model with no answer."""
        scores = np.where(self.answered, scores, -1e9)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True)) * self.answered
        total = (odds / self.voters).sum(axis=1, keepdims=True)
        return np.asarray(odds / np.maximum(total, 1))


def first_best(scores: Floats, allowed: Flags) -> Codes:
    """Per row, the first allowed column with the top score; 0 if none is allowed."""
    scores = np.where(allowed, scores, -np.inf)
    return np.asarray((scores >= scores.max(axis=1, keepdims=True) - TIE).argmax(axis=1))

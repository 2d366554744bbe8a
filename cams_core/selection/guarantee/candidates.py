"""The classes that each item may be, and what speaks for each of them."""

from dataclasses import dataclass

import numpy as np

from cams_core.selection.guarantee.logit import Prior
from cams_core.strategies.arrays import NONE, Codes, Floats, softmax, weight_by_code
from cams_core.strategies.batch import Batch

_ALL_CLASSES_UP_TO = 10
_CANDIDATES = 6  # where there are more classes than that
_OWN_WEIGHTS = 40  # models, and policies, with a weight of their own; all models count in the vote
_CLASS_BIASES = 20
_USUAL_CONFIDENCE = 0.8
_LEAST_RISK = 0.007  # below which the strategy is not believed
_BESIDE_PREDICTION = 0.7  # what the vote counts for, since the strategy has seen it too


@dataclass(frozen=True)
class Predictions:
    """What the session's strategy predicted for the first so many items, before their labels."""

    classes: Codes
    risk: Floats


@dataclass(frozen=True)
class Candidates:
    """For a block of items. If some classes are left out, a last choice stands for all of those."""

    classes: Codes  # items × candidates
    shares: Floats  # of the vote
    features: Floats  # items × choices × weights
    prior: Prior


class Votes:
    """The models' votes, the policies' advice and the strategy's predictions."""

    def __init__(self, items: Batch, classes: int, predictions: Predictions | None) -> None:
        self._items, self._classes = items, classes
        self._weights = _vote_weights(items.votes)
        self._leading = np.argsort(-self._weights, kind="stable")[:_OWN_WEIGHTS]
        self._predicted, self._odds = np.full(len(items), NONE), np.zeros(len(items))
        if predictions:
            risk = predictions.risk.clip(_LEAST_RISK, 0.5)
            self._predicted[: len(risk)] = predictions.classes
            self._odds[: len(risk)] = np.log((1 - risk) / risk)

    def shares(self, rows: Codes) -> Floats:
        """Items × classes: the vote, weighted by each model's standing and its confidence."""
        votes = self._items.votes[rows]
        weights = np.broadcast_to(self._weights, votes.shape)
        if self._items.confidence.size:
            weights = weights * self._confidence(rows)
        shares = weight_by_code(votes, weights, self._classes)
        return shares / (shares.sum(axis=1, keepdims=True) + 1e-9)

    def candidates(self, rows: Codes, corrections: list[Floats]) -> Candidates:
        """Each of `corrections` is what similar items suggest adding to the shares."""
        shares, predicted = self.shares(rows), self._predicted[rows, None]
        classes = np.broadcast_to(np.arange(self._classes), shares.shape)
        if self._classes > _ALL_CLASSES_UP_TO:
            promise = shares + 0.2 * (shares > 0) + (classes == predicted)
            promise += sum(corrections) / max(len(corrections), 1)
            classes = np.argpartition(-promise, _CANDIDATES, axis=1)[:, :_CANDIDATES]
        share = np.take_along_axis(shares, classes, axis=1)
        each, votes = classes[..., None], self._items.votes[rows]
        voted, models = votes[:, None, self._leading] == each, len(self._leading)
        vote = share[..., None] * np.where(predicted == NONE, 1, _BESIDE_PREDICTION)[..., None]
        followed = (classes == predicted)[..., None]
        # Each block is (values, the prior mean of their weights, the prior spread).
        blocks = [
            (vote, 2.0, 1.0),
            (np.sqrt(vote), 0.5 * np.log(self._classes), 1.0),
            (share[..., None] ** 4, 0.4, 0.5),
            (followed * self._odds[rows, None, None], 0.5, 0.2),
            (followed, 0.0, 0.5),
            (voted - voted.mean(axis=2, keepdims=True), 0.0, 0.5 * min(1, (8 / models) ** 0.5)),
            (each == np.arange(min(self._classes, _CLASS_BIASES)), 0.0, 0.4),
            *((np.take_along_axis(by, classes, 1)[..., None], 0.5, 2.0) for by in corrections),
        ]
        if self._items.confidence.size:
            stated = -np.log(1.005 - self._confidence(rows)[:, self._leading])
            sure = voted * (stated + np.log(1.005 - _USUAL_CONFIDENCE))[:, None]
            blocks += [(sure.mean(axis=2, keepdims=True), 0.5, 0.5), (sure, 0.0, 0.7 / models)]
        if self._items.advice.policies:
            picks = self._items.advice.picks[rows, :_OWN_WEIGHTS]
            advised = np.where(picks == NONE, NONE, np.take_along_axis(votes, picks, axis=1))
            blocks.append((advised[:, None] == each, 0.0, 0.5 / picks.shape[1] ** 0.5))
        features = np.concatenate([values for values, _, _ in blocks], axis=2, dtype=np.float32)
        widths = [values.shape[2] for values, _, _ in blocks]
        mean, spread = np.repeat([block[1:] for block in blocks], widths, axis=0).T
        if others := self._classes - classes.shape[1]:
            features = np.pad(features, ((0, 0), (0, 1), (0, 1)))
            features[:, -1, -1] = 1
            mean, spread = np.append(mean, np.log(others) - 1), np.append(spread, 1.0)
        return Candidates(classes, share, features, Prior(mean, spread))

    def _confidence(self, rows: Codes) -> Floats:
        return np.nan_to_num(self._items.confidence[rows], nan=_USUAL_CONFIDENCE).clip(0.01, 1)


def _vote_weights(votes: Codes) -> Floats:
    """Models that agree with the majority more often count for more. They add up to 1."""
    sample = votes[:: len(votes) // 2_000 + 1]
    size = max(int(sample.max()) + 1, 1)
    majority = weight_by_code(sample, np.ones(sample.shape), size).argmax(axis=1)
    return softmax(4 * (sample == majority[:, None]).mean(axis=0))

"""The measure by which predictions are judged: how it is scored, and how to decide under it."""

from dataclasses import dataclass

import numpy as np

from cams_core.strategies.arrays import NONE, Codes, Flags, Floats

KINDS = ACCURACY, BALANCED_ACCURACY, MACRO_F1, CLASS_F1 = (
    "accuracy",
    "balanced-accuracy",
    "macro-f1",
    "f1",
)
_TITLES = {ACCURACY: "accuracy", BALANCED_ACCURACY: "balanced accuracy", MACRO_F1: "macro-F1"}
_OTHER_CLASSES = 1e-3  # under one class's F1, they count only enough to choose among themselves


@dataclass(frozen=True)
class ClassCounts:
    """Totals per class, along the last axis. Any unit will do, and the other axes broadcast."""

    true: Floats  # the items of the class
    predicted: Floats  # those predicted as it
    hits: Floats  # those that are both

    @staticmethod
    def of(predictions: Codes, labels: Codes, weights: Floats | None = None) -> "ClassCounts":
        """Count draws × columns × classes. The arguments are those of `Objective.score`."""
        predictions = np.ascontiguousarray(predictions.T)
        columns = len(predictions)
        width = int(max(predictions.max(initial=0), labels.max(initial=0))) + 2
        cells = (predictions + 1 + width * np.arange(columns)[:, None]).ravel()
        true = np.empty((len(labels), 1, width))
        predicted, hits = np.empty((2, len(labels), columns * width))
        known_weights, last = _known_weights(labels, weights), None
        for draw, (truth, weight) in enumerate(zip(labels, known_weights, strict=True)):
            if last is None or not np.array_equal(weight, last):
                said, last = np.bincount(cells, np.tile(weight, columns), columns * width), weight
            true[draw], predicted[draw] = np.bincount(truth + 1, weight, width), said
            hits[draw] = np.bincount(
                cells, ((predictions == truth) * weight).ravel(), columns * width
            )
        shape = len(labels), columns, width
        return ClassCounts(
            *(x[..., 1:] for x in (true, *np.reshape([predicted, hits], (2, *shape))))
        )


@dataclass(frozen=True)
class Gains:
    """What predicting each class adds to the score: `hit` if it is right, less `cost` anyway.

    The unit is the score over the whole stream, times its number of items.
    """

    hit: Floats
    cost: Floats

    def of(self, classes: Codes, chances: Floats) -> Floats:
        """The expected gain of predicting these classes, each right with that chance.

        No answer gains 0. A class that came after the gains were worked out counts as the median.
        """
        hit, cost = (np.append(each, [np.median(each), 0]) for each in (self.hit, self.cost))
        known = np.minimum(classes, len(self.hit))
        return np.asarray(hit[known] * chances - cost[known])


@dataclass(frozen=True)
class Objective:
    """A score from 0 to 1, of which more is better.

    >>> predictions, labels = np.array([[0], [0], [0], [0]]), np.array([[0, 0, 0, 1]])
    >>> Objective().score(predictions, labels)
    array([[0.75]])
    >>> Objective(BALANCED_ACCURACY).score(predictions, labels)
    array([[0.5]])
    """

    kind: str = ACCURACY
    target: int = NONE  # for the F1 of one class: its code and its name
    target_name: str = ""

    @property
    def name(self) -> str:
        """As the user writes it, such as `f1:spam`."""
        return f"{CLASS_F1}:{self.target_name}" if self.kind == CLASS_F1 else self.kind

    @property
    def title(self) -> str:
        """As it reads within a sentence."""
        return _TITLES.get(self.kind, f"F1 of {self.target_name}")

    @property
    def is_accuracy(self) -> bool:
        """Whether every item counts alike."""
        return self.kind == ACCURACY

    @staticmethod
    def mistakes(predictions: Codes, labels: Codes) -> Flags:
        """Where a label is known and the prediction differs. No answer is a mistake."""
        return np.asarray((predictions != labels) & (labels != NONE))

    def score(self, predictions: Codes, labels: Codes, weights: Floats | None = None) -> Floats:
        """draws × columns, for items × columns of predictions and draws × items of labels.

        `weights` broadcasts to `labels`. Items whose label is NONE are left out.
        """
        if not self.is_accuracy:
            return self.from_counts(ClassCounts.of(predictions, labels, weights))
        predictions = np.ascontiguousarray(predictions.T, np.int16)
        weights = _known_weights(labels, weights)
        hits = [(predictions == truth) @ each for truth, each in zip(labels, weights, strict=True)]
        return _ratio(np.array(hits, float), weights.sum(axis=1, keepdims=True, dtype=float))

    def from_counts(self, counts: ClassCounts) -> Floats:
        """The score of counted or expected totals. Means are over the classes that occur."""
        if self.is_accuracy:
            return _ratio(counts.hits.sum(axis=-1), counts.true.sum(axis=-1))
        if self.kind == BALANCED_ACCURACY:
            per_class = _ratio(counts.hits, counts.true)
        else:
            per_class = _ratio(2 * counts.hits, counts.true + counts.predicted)
        return np.asarray((per_class * self._class_shares(counts.true)).sum(axis=-1))

    def gains(self, counts: ClassCounts) -> Gains:
        """The score's slope at these totals, one per class. Predict the class that gains most."""
        true, items = counts.true, counts.true.sum()
        if self.is_accuracy:
            return Gains(np.ones(len(true)), np.zeros(len(true)))
        shares = self._class_shares(true)
        if self.kind == BALANCED_ACCURACY:
            return Gains(_ratio(items * shares, true), np.zeros(len(true)))
        slope = _ratio(items * shares, true + counts.predicted)
        f1 = _ratio(2 * counts.hits, true + counts.predicted)
        return Gains(np.maximum(2 * slope, _OTHER_CLASSES), slope * f1)

    def _class_shares(self, true: Floats) -> Floats:
        """Each class's share of the score."""
        if self.kind == CLASS_F1:
            return np.asarray(1.0 * (np.arange(true.shape[-1]) == self.target))
        return _ratio(1.0 * (true > 0), (true > 0).sum(axis=-1, keepdims=True))


def _known_weights(labels: Codes, weights: Floats | None) -> Floats:
    return np.asarray((np.float32(1) if weights is None else weights) * (labels != NONE))


def _ratio(part: Floats, whole: Floats | Codes) -> Floats:
    """0 where the whole is 0."""
    return np.asarray(part / np.where(whole > 0, whole, np.inf))

"""The Gaussian-process prior on the score of a class on an item.

score = Σ (weight of each expert behind the class) + cues + a bias of the class. Weights and biases
have a part that holds everywhere, and parts that like items share: by votes, context and time.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from cams_core.strategies.arrays import Floats, softmax
from cams_core.strategies.plus.duels import Duels, Places
from cams_core.strategies.plus.survey import Survey
from cams_core.strategies.plus.tuning import TUNING


@dataclass(frozen=True)
class Likeness:
    """How much two places share, as the covariance of an expert's weight and of a class's bias."""

    expert: Annotated[Floats, "kinds"]
    bias: Annotated[Floats, "kinds"]
    pattern_decay: float
    time_decay: float
    category_weight: Annotated[Floats, "categories"]

    def kinds(self, these: Places, those: Places) -> Floats:
        """3 × these × those, from 0 to 1: by pattern, by context and by time."""
        kinds = np.zeros((3, len(these), len(those)), np.float32)
        differ = np.zeros(kinds.shape[1:], np.uint8)
        for mine, theirs in zip(these.pattern.T, those.pattern.T.copy(), strict=True):
            differ += (mine[:, None] != theirs).view(np.uint8)
        np.exp(differ * np.float32(-self.pattern_decay), out=kinds[0])
        if these.numbers.shape[1]:
            a, b = these.numbers, those.numbers
            apart = a @ (2 * b.T) - (a * a).sum(axis=1)[:, None] - (b * b).sum(axis=1)
            np.exp(apart.astype(np.float32), out=kinds[1])
        for column, weight in enumerate(self.category_weight):
            same = these.categories[:, column, None] == those.categories[:, column].copy()
            kinds[1] += same * np.float32(weight)
        kinds[2] = self.recency(these.time, those.time)
        return kinds

    def recency(self, these: Floats, those: Floats) -> Floats:
        apart = np.abs(these.astype(np.float32)[:, None] - those.astype(np.float32))
        return np.asarray(np.exp(apart * np.float32(-self.time_decay)))

    def between(self, these: Places, those: Places) -> tuple[Floats, Floats]:
        kinds = self.kinds(these, those).reshape(3, -1).astype(float)
        both = (np.stack([self.expert, self.bias]) @ kinds).reshape(2, len(these), len(those))
        return both[0], both[1]


class Prior:
    """It leans on the experts that agree most with the rest and have erred least."""

    def __init__(self, survey: Survey, policies: int, mistakes: Floats) -> None:
        tuning, original = TUNING, survey.originality
        merit = tuning.trust * survey.agreement - tuning.hedge * mistakes
        is_model = np.arange(len(merit)) >= policies
        blends = _shares(
            original
            * np.stack([is_model, softmax(tuning.trust * survey.agreement), softmax(merit)])
        )
        lead = _shares(original * softmax(tuning.soften * merit))
        self.weights = np.array([tuning.majority, tuning.agreed, tuning.leader]) @ blends
        self.cue_weights = np.array(tuning.cue_means)
        self.blends = np.sqrt(tuning.blend_variance) * blends
        self.variances = tuning.each_variance * _shares(original) + tuning.leader_variance * lead
        self.focus = (1 - tuning.focus) * _shares(original) + tuning.focus * lead
        self.likeness = Likeness(
            np.array(
                [tuning.expert_pattern, tuning.expert_context, tuning.expert_time * survey.drift]
            ),
            np.array(
                [tuning.class_pattern, tuning.class_context, tuning.class_time * survey.drift]
            ),
            tuning.pattern_decay / len(survey.pattern_models),
            1 / tuning.time_span,
            survey.category_weight,
        )

    def mean(self, duels: Duels) -> Floats:
        return (duels.for_first - duels.for_second) @ self.weights + duels.cues @ self.cue_weights

    def spread(self, sides: Floats) -> Floats:
        """The covariance of the experts' overall weights, applied to each row."""
        return np.asarray(sides * self.variances + sides @ self.blends.T @ self.blends)

    def covariance(self, these: Duels, those: Duels) -> Floats:
        mine, theirs = these.for_first - these.for_second, those.for_first - those.for_second
        total, bias = self.likeness.between(these, those)
        total *= mine @ (theirs * self.focus).T
        total += np.hstack([mine, these.cues]) @ (
            np.hstack([self.spread(theirs), TUNING.cue_variance * those.cues]).T
        )
        bias += TUNING.class_bias
        # The terms that only duels with a class in common share.
        focus = TUNING.expert_class * self.focus
        for my_class, my_side, my_sign in _sides(these):
            for their_class, their_side, their_sign in _sides(those):
                shared = my_side @ (their_side * focus).T
                shared += bias
                shared *= my_class[:, None] == their_class
                (np.add if my_sign == their_sign else np.subtract)(total, shared, out=total)
        return total

    def variance(self, duels: Duels) -> Floats:
        sides = duels.for_first - duels.for_second
        contexts = bool(duels.numbers.shape[1]) + self.likeness.category_weight.sum()
        alike = np.array([1, contexts, 1])
        return np.asarray(
            (self.spread(sides) * sides).sum(axis=1)
            + TUNING.cue_variance * (duels.cues**2).sum(axis=1)
            + (self.likeness.expert @ alike) * (sides**2 @ self.focus)
            + TUNING.expert_class * ((duels.for_first**2 + duels.for_second**2) @ self.focus)
            + 2 * (TUNING.class_bias + self.likeness.bias @ alike)
        )


def _sides(duels: Duels) -> list[tuple[np.ndarray, Floats, int]]:
    return [(duels.first, duels.for_first, 1), (duels.second, duels.for_second, -1)]


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

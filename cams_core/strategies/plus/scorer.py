"""The posterior mean, arranged so that scoring an item is cheap. A router needs no more."""

from dataclasses import dataclass, fields
from typing import Annotated

import numpy as np

from cams_core.strategies.arrays import NONE, Codes, Floats
from cams_core.strategies.batch import Batch
from cams_core.strategies.plus.ballots import Ballots, first_best
from cams_core.strategies.plus.duels import Items, Places
from cams_core.strategies.plus.posterior import Posterior
from cams_core.strategies.plus.prior import Likeness
from cams_core.strategies.plus.survey import Survey
from cams_core.strategies.plus.tuning import TUNING


@dataclass(frozen=True)
class Scorer:
    survey: Survey
    weights: Annotated[Floats, "experts"]
    cue_weights: Annotated[Floats, "cues"]
    likeness: Likeness
    anchors: Places
    anchor_weights: Annotated[Floats, "rows", "experts"]
    classes: Annotated[Codes, "classes"]
    anchor_biases: Annotated[Floats, "rows", "classes"]
    class_weights: Annotated[Floats, "classes", "experts"]
    class_biases: Annotated[Floats, "classes"]

    @staticmethod
    def of(survey: Survey, posterior: Posterior) -> "Scorer":
        prior, anchors, alpha = posterior.prior, posterior.anchors, posterior.alpha
        sides = anchors.for_first - anchors.for_second
        classes = np.union1d(anchors.first, anchors.second)
        won = (anchors.first[:, None] == classes) * alpha[:, None]
        lost = (anchors.second[:, None] == classes) * alpha[:, None]
        by_class = won.T @ anchors.for_first - lost.T @ anchors.for_second
        return Scorer(
            survey=survey,
            weights=prior.weights + prior.spread(alpha @ sides),
            cue_weights=prior.cue_weights + TUNING.cue_variance * alpha @ anchors.cues,
            likeness=prior.likeness,
            anchors=Places(*(getattr(anchors, field.name) for field in fields(Places))),
            anchor_weights=alpha[:, None] * sides * prior.focus,
            classes=classes,
            anchor_biases=won - lost,
            class_weights=TUNING.expert_class * by_class * prior.focus,
            class_biases=TUNING.class_bias * (won - lost).sum(axis=0),
        )

    def scores(self, items: Items) -> Floats:
        """n × k: the score of each model's vote."""
        ballots = items.ballots
        scores = np.tensordot(self.cue_weights, items.cues, 1)
        rows = np.flatnonzero(contested(ballots))
        if not (len(self.anchors) and len(rows)):
            return np.asarray(scores + ballots.backing(self.weights))
        votes, advice = ballots.votes[rows], ballots.advice[rows]
        by_expert, by_class = self.likeness.between(items.places[rows], self.anchors)
        column = np.minimum(np.searchsorted(self.classes, votes), len(self.classes) - 1)
        known = self.classes[column] == votes
        biases = by_class @ self.anchor_biases + self.class_biases
        scores[rows] += np.take_along_axis(biases, column, axis=1) * known

        policies, models = advice.policies, np.arange(advice.models)
        for_class = self.class_weights[column, policies + models]
        weights = self.weights + by_expert @ self.anchor_weights
        if policies:
            picked = np.take_along_axis(np.where(known, column, NONE), advice.picks, axis=1)
            for_pick = self.class_weights[picked, np.arange(policies)]
            weights[:, :policies] += for_pick * ((picked >= 0) & (advice.picks >= 0))
            for policy, spread in advice.spread.items():
                for_class += self.class_weights[column, policy] * spread
        per_model = np.zeros(scores.shape)
        per_model[rows] = advice.mix(weights) + for_class * known
        return np.asarray(scores + ballots.pool(per_model))

    def fits(self, sizes: dict[str, int], numbers: int, categories: int) -> bool:
        return True

    def choose(self, batch: Batch, time: float) -> Codes:
        model = np.empty(len(batch), np.intp)
        standing = self.standing(np.array([time]))
        for start in range(0, len(batch), 512):
            part = batch[start : start + 512]
            items = Items(self.survey, part, np.full(len(part), time))
            trust = part.advice.mix(standing.repeat(len(part), axis=0))
            model[start : start + 512] = follow(items.ballots, self.scores(items), trust)
        return model

    def standing(self, time: Floats) -> Floats:
        """n × m: the experts' shares of the trust at these times, whatever the item."""
        ticks, tick = np.unique(np.floor(time * 512), return_inverse=True)
        recent = self.likeness.recency(ticks / 512, self.anchors.time).astype(float)
        weights = self.weights + self.likeness.expert[-1] * recent @ self.anchor_weights
        weights = np.maximum(weights, 0) ** 2 + 1e-6
        return np.asarray((weights / weights.sum(axis=1, keepdims=True))[tick])


def contested(ballots: Ballots) -> np.ndarray:
    """Per item: the models that answered name more than one class."""
    return np.asarray(
        (ballots.votes.max(axis=1, keepdims=True) != ballots.votes) & ballots.answered
    ).any(axis=1)


def follow(ballots: Ballots, scores: Floats, trust: Floats) -> Codes:
    """Of the models that voted for the best-scoring class, the most trusted."""
    best = ballots.votes[ballots.rows, first_best(scores, ballots.answered)]
    return np.where(best >= 0, first_best(trust, ballots.votes == best[:, None]), NONE)

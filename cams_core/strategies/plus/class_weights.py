"""How much each class counts under the objective, in the units of the scores."""

from dataclasses import dataclass, replace

import numpy as np

from cams_core.strategies.arrays import Codes, Floats
from cams_core.strategies.base import Sample
from cams_core.strategies.objective import ClassCounts, Objective
from cams_core.strategies.plus.calibration import Calibration
from cams_core.strategies.plus.features import RARE
from cams_core.strategies.plus.grouped_votes import GroupedVotes
from cams_core.strategies.plus.scorer import Scorer

_ROWS = 2048  # of the sample, on which the classes are counted
_PRIOR_ITEMS = 2.0  # added to each class's count, which bounds the weight of a rare one
_STEPS = 3  # the gains under F1 depend on the predictions, which depend on the gains


@dataclass(frozen=True)
class ClassWeights:
    """A value per class. The last stands for the classes that come later."""

    offset: Floats  # added to the class's score, so that the top score has the most expected gain
    importance: Floats  # what a mistake on an item of the class costs

    @staticmethod
    def equal(classes: int) -> "ClassWeights":
        """Those of accuracy."""
        return ClassWeights(np.zeros(classes + 1), np.ones(classes + 1))

    @staticmethod
    def fit(
        objective: Objective, scorer: Scorer, calibration: Calibration, sample: Sample, horizon: int
    ) -> "ClassWeights":
        """From the class totals that the scorer expects on the unlabeled sample."""
        classes = max(calibration.classes, int(sample.items.votes.max(initial=0)) + 1)
        weights = ClassWeights.equal(classes)
        if not len(sample.items):
            return weights
        rows = slice(None, None, len(sample.items) // _ROWS + 1)
        items = sample.items[rows]
        grouped, scores = (
            GroupedVotes(items),
            scorer.scores(items, sample.positions[rows] / horizon),
        )
        right = calibration.chance_right(grouped, scores)
        true = _expected_items(grouped, right, classes) + _PRIOR_ITEMS
        usual = true.argmax()
        for _ in range(_STEPS):
            model = grouped.follow(weights.shifted(grouped.votes, scores), right)
            said, hit = items.vote_of(model), right[grouped.rows, model]
            predicted, hits = (
                np.bincount(said + 1, each, classes + 1)[1:] + _PRIOR_ITEMS / 2
                for each in (np.ones(len(said)), hit)
            )
            gains = objective.gains(ClassCounts(true, predicted, hits))
            # The odds at which each class breaks even with the commonest one.
            extra_cost = gains.cost - gains.cost[usual]
            odds = (gains.hit - extra_cost) / (gains.hit[usual] + extra_cost).clip(1e-6)
            odds = np.append(odds, 1).clip(1e-3, 1e3)
            weights = ClassWeights(np.log(odds) / calibration.score_factor, odds)
        return weights

    def shifted(self, votes: Codes, scores: Floats) -> Floats:
        """The scores by which to decide."""
        return scores + self.offset[np.minimum(votes, len(self.offset) - 1)]

    def importance_of(self, classes: Codes) -> Floats:
        """The importance of each of these classes."""
        return self.importance[np.minimum(classes, len(self.importance) - 1)]

    def applied(self, scorer: Scorer) -> Scorer:
        """A scorer that gives the shifted scores. Its rarity cue is per class, so it holds them."""
        if not self.offset.any():
            return scorer
        classes, rarity = np.arange(len(self.offset)), scorer.extractor.rarity
        rarity = scorer.cue_weights[RARE] * rarity[np.minimum(classes, len(rarity) - 1)]
        cue_weights = scorer.cue_weights.copy()
        cue_weights[RARE] = 1
        extractor = replace(scorer.extractor, rarity=rarity + self.offset)
        return replace(scorer, extractor=extractor, cue_weights=cue_weights)


def _expected_items(grouped: GroupedVotes, right: Floats, classes: int) -> Floats:
    """Per class, its items among those with a vote for it.

    The scores leave out the items that all models miss, so the totals that they are held against
    must leave them out too.
    """
    voters = grouped.pool(np.ones(right.shape))
    totals = np.bincount(grouped.votes.ravel() + 1, (right / voters).ravel(), classes + 1)
    return totals[1:].astype(float)

"""Turns scores into honest chances, learning from how the predictions fared before each label."""

from dataclasses import dataclass, field

import numpy as np

from cams_core.strategies.arrays import Floats
from cams_core.strategies.plus.ballots import Ballots


@dataclass(frozen=True)
class Calibration:
    discord: float
    mean: Floats = field(default_factory=lambda: np.array([0.0, 1.0]))
    covariance: Floats = field(default_factory=lambda: np.diag([0.4, 0.04]))

    def chance_right(self, ballots: Ballots, scores: Floats) -> Floats:
        """n × k: the chance that each model's vote is right."""
        chances = ballots.chances(0.8 * scores)
        top = chances.max(axis=1)
        return np.asarray(chances * self._covered(top)[:, None])

    def _covered(self, top: Floats) -> Floats:
        odds = np.exp(self.mean[0] - 3.5 + 2.5 * (1 - top))
        return np.asarray(1 / (1 + odds))

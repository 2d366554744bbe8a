"""Empirical risk minimisation, from Langford's "Model Selection in Exploration" (2011).

It follows the least labelled error + bound, so a small family wins until a larger one earns it.

>>> round(error_bound(size=10, families=1, labels=100, delta=0.05), 4)
0.1731
"""

import math

import numpy as np

from cams_core.strategies.arrays import Floats
from cams_core.strategies.random_sampling import LeaderSelector


def error_bound(size: int, families: int, labels: int, delta: float) -> float:
    """√((ln|H| + ln|M| + ln(2/δ)) / 2n): how far a labelled error may be from the true one."""
    return math.sqrt(math.log(size * families * 2 / delta) / (2 * max(labels, 1)))


class ErmSelector(LeaderSelector):
    def errors(self) -> Floats:
        return self.mistakes / max(self.labels, 1)

    def bounds(self) -> Floats:
        """Per model, the bound of the smallest family that holds it."""
        families, bounds = self.setup.families, np.empty(self.setup.models)
        for family in sorted(families, key=len, reverse=True):
            bounds[list(family)] = error_bound(
                len(family), len(families), self.labels, self.setup.delta
            )
        return bounds

    def scores(self) -> Floats:
        return self.errors() + self.bounds()

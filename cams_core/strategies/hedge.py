"""Hedge (Freund and Schapire, 1997): draw a model by exponential weights.

η = √(ln k / n) after n labels.

>>> hedge_weights(np.array([0.0, 1.0]), labels=1).round(3)
array([0.697, 0.303])
"""

import math

import numpy as np

from cams_core.strategies.arrays import Floats, softmax
from cams_core.strategies.base import RunState
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import drawn, without_policies
from cams_core.strategies.joined import Choice
from cams_core.strategies.random_sampling import LeaderSelector


def hedge_weights(mistakes: Floats, labels: int | Floats) -> Floats:
    return softmax(-np.sqrt(math.log(mistakes.shape[-1]) / np.maximum(labels, 1)) * mistakes)


class HedgeSelector(LeaderSelector):
    def select(self, batch: Batch, run_state: RunState) -> Choice:
        weights = hedge_weights(self.mistakes, self.labels)
        model, _ = drawn(weights, batch, run_state)
        return without_policies(model, weights, batch)

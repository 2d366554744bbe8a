"""Regularised advice, an option of CAMS (Liu, Xia, Stevens and Chen).

Each row π of the advice becomes (π + s)/(1 + k s), with s = Σ_j (π_j − 1/k)², so the surer an
expert is, the more its advice is evened out.

>>> from cams_core.strategies import example
>>> RegularisedAdvice(example.items([[0, 1]]).advice).dense()[0]
array([[0.75, 0.25],
       [0.25, 0.75]])
"""

import numpy as np

from cams_core.strategies.arrays import NONE, Floats
from cams_core.strategies.batch import Advice


class RegularisedAdvice:
    """Reads like `Advice`, and like it never builds the n × m × k matrices to mix them."""

    def __init__(self, advice: Advice) -> None:
        self.advice = advice
        even = 1 / advice.models
        self.sureness = np.full((len(advice.picks), advice.experts), 1 - even)
        for policy, rows in advice.spread.items():
            spread = advice.picks[:, policy] == NONE
            self.sureness[spread, policy] = ((rows[spread] - even) ** 2).sum(axis=1)
        self.shrink = 1 / (1 + advice.models * self.sureness)

    def mix(self, weights: Floats) -> Floats:
        shrunk = weights * self.shrink
        evened: Floats = (shrunk * self.sureness).sum(axis=1, keepdims=True)
        return self.advice.mix(shrunk) + evened

    def expect(self, values: Floats) -> Floats:
        evened: Floats = self.sureness * values.sum(axis=1, keepdims=True)
        return (self.advice.expect(values) + evened) * self.shrink

    def dense(self) -> Floats:
        return (self.advice.dense() + self.sureness[:, :, None]) * self.shrink[:, :, None]

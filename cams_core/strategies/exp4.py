"""EXP4 (Auer, Cesa-Bianchi, Freund and Schapire, 2002): a bandit over the experts.

η = √(2 ln m / nk) after n answers. The policy is charged along with the model that it named:

>>> from cams_core.strategies import example
>>> exp4, item = Exp4Selector(example.setup(2, policies=1)), example.items([[0, 1]], picks=[[1]])
>>> exp4.learn(example.verdict(item, model=1, right=False, propensity=2 / 3))
>>> exp4.losses
array([1.5, 0. , 1.5])
"""

import math

import numpy as np

from cams_core.strategies.arrays import softmax
from cams_core.strategies.base import Feedback, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import drawn
from cams_core.strategies.exp3 import estimated_losses
from cams_core.strategies.joined import Choice, Selector


class Exp4Selector(Selector):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.losses = np.zeros(setup.experts)
        self.answers = 0

    def select(self, batch: Batch, run_state: RunState) -> Choice:
        m, k = self.setup.experts, self.setup.models
        rate = math.sqrt(2 * math.log(m) / (max(self.answers, 1) * k))
        experts = np.tile(softmax(-rate * self.losses), (len(batch), 1))
        models = batch.advice.mix(experts)
        model, propensity = drawn(models, batch, run_state)
        return Choice(model, experts, models, propensity)

    def learn(self, feedback: Feedback) -> None:
        self.losses += feedback.item.advice.expect(estimated_losses(feedback)[None])[0]
        self.answers += 1

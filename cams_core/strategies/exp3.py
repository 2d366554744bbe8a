"""EXP3 (Auer, Cesa-Bianchi, Freund and Schapire, 2002): a bandit over the models.

η = √(ln k / nk) after n answers. Model 0 was shown with chance 1/2 and was wrong, so it is charged
2; model 2 gave the same answer and is charged nothing:

>>> from cams_core.strategies import example
>>> exp3, item = Exp3Selector(example.setup()), example.items([[0, 1, 0]])
>>> exp3.learn(example.verdict(item, model=0, right=False, propensity=0.5))
>>> exp3.losses, exp3.select(item, example.run_state(t=2)).model_weights.round(3)
(array([2., 0., 0.]), array([[0.13 , 0.435, 0.435]]))
"""

import math

import numpy as np

from cams_core.strategies.arrays import NONE, Floats, softmax
from cams_core.strategies.base import Feedback, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import drawn, without_policies
from cams_core.strategies.joined import Choice, Selector


def estimated_losses(feedback: Feedback) -> Floats:
    """ℓ̂, unbiased from the shown model's loss alone. That silence is a loss needs no label."""
    if feedback.model == NONE:  # the user brought the label, so there is nothing to estimate
        return feedback.losses
    estimate = (~feedback.item.answered[0]).astype(float)
    estimate[feedback.model] = feedback.losses[feedback.model] / feedback.propensity
    return estimate


class Exp3Selector(Selector):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.losses = np.zeros(setup.models)
        self.answers = 0

    def select(self, batch: Batch, run_state: RunState) -> Choice:
        k = self.setup.models
        weights = softmax(-math.sqrt(math.log(k) / (max(self.answers, 1) * k)) * self.losses)
        model, propensity = drawn(weights, batch, run_state)
        choice = without_policies(model, weights, batch)
        choice.propensity = propensity
        return choice

    def learn(self, feedback: Feedback) -> None:
        self.losses += estimated_losses(feedback)
        self.answers += 1

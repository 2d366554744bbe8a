"""Importance-weighted active learning (Beygelzimer, Dasgupta and Langford, 2009).

A model is dropped once its mean loss trails by more than √((8/t) ln(2t(t+1)k²/δ)), and a label is
asked for when the survivors disagree. A model that is always wrong beside one that is always right
lasts until round 117:

>>> from cams_core.strategies import example
>>> iwal, item = IwalSelector(example.setup(models=2)), example.items([[0, 1]])
>>> while iwal.survivors.all():
...     iwal.learn(example.answer(item, label=0, t=iwal.reached + 1))
>>> iwal.reached, iwal.survivors
(117, array([ True, False]))
"""

import math

import numpy as np

from cams_core.strategies.arrays import NONE, Floats
from cams_core.strategies.base import Feedback, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import disagree, least_loss, shares, without_policies
from cams_core.strategies.joined import Choice, QueryRule, Selector


class IwalSelector(Selector):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.losses = np.zeros(setup.models)
        self.survivors = np.ones(setup.models, bool)
        self.reached = 0  # the latest round that has been answered
        self.unasked = 0  # labels that the user brought, each worth a round

    def select(self, batch: Batch, run_state: RunState) -> Choice:
        model = least_loss(self.losses, self.survivors, batch, run_state)
        return without_policies(model, shares(self.survivors), batch)

    def learn(self, feedback: Feedback) -> None:
        self.losses += feedback.losses / feedback.probability
        if feedback.model == NONE:
            self.unasked += 1
        else:
            self.reached = max(self.reached, feedback.position + 1)
        # Between labels the mean gap shrinks faster than the slack, so only a label drops a model.
        t, k = self.reached + self.unasked, self.setup.models
        slack = math.sqrt(8 / t * math.log(2 * t * (t + 1) * k**2 / self.setup.delta))
        self.survivors &= (self.losses - self.losses[self.survivors].min()) / t <= slack


class IwalRule(QueryRule):
    """Keeps survivors of its own, so that it can be joined to any selector."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.iwal = IwalSelector(setup)

    def probability(self, batch: Batch, run_state: RunState, choice: Choice) -> Floats:
        return disagree(batch.votes, self.iwal.survivors).astype(float)

    def learn(self, feedback: Feedback) -> None:
        self.iwal.learn(feedback)

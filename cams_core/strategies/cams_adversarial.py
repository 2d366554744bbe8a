"""CAMS for adversarial streams (Liu, Xia, Stevens and Chen): its own rate, and a drawn model.

ρ_t is 1 − the largest share of w that one class held in an earlier round with disagreement.

>>> from cams_core.strategies import example
>>> cams = AdversarialSelector(example.setup(models=4))
>>> votes = [[0, 0, 1, 1], [0, 0, 0, 0], [0, 0, 0, 1]]
>>> cams.select(example.items(votes), example.run_state()).carry["rho"]
array([0.5 , 0.5 , 0.25])
"""

import math

import numpy as np

from cams_core.strategies.arrays import TINY, draw, weight_by_code
from cams_core.strategies.base import RunState
from cams_core.strategies.batch import Batch
from cams_core.strategies.cams import CamsSelector
from cams_core.strategies.joined import Choice

_STEP = 256  # rounds scored at once, so that a new ρ throws little work away


class AdversarialSelector(CamsSelector):
    def select(self, batch: Batch, run_state: RunState) -> Choice:
        count, classes = len(batch), max(run_state.classes, 2)
        floor = run_state.rounds(count) ** -0.5
        scale = math.log(self.setup.experts) / run_state.horizon
        experts, models = np.empty((count, self.setup.experts)), np.empty(batch.votes.shape)
        rho_after = np.empty(count)
        rho, done = run_state.carry.get("rho", 1.0), 0
        while done < count:
            rows = slice(done, done + _STEP)
            part = batch[rows]
            rates = np.sqrt((floor[rows] + rho / (classes**2 * math.log(classes))) * scale)
            experts[rows] = self.expert_weights(rates)
            models[rows] = self.advice(part).mix(experts[rows])
            rho_after[rows] = rho
            doubt = 1 - weight_by_code(part.votes, models[rows], classes).max(axis=1)
            lower = np.flatnonzero(part.disputed & (doubt < rho))
            if len(lower):
                done += int(lower[0]) + 1
                rho = rho_after[done - 1] = max(float(doubt[lower[0]]), 0.0)
            else:
                done += len(part)
        # An expert from q, then a model from its advice, is one draw from w = qᵀA.
        model = draw((models + TINY) * batch.answered, run_state.uniform("model", count))
        return Choice(model, experts, models, carry={"rho": rho_after})

"""CAMS with its query probability scaled so that the budget lasts: Liu, Xia, Stevens and Chen, (h).

From t = T/10 on, z is scaled by ((b − C)/(T − t)) · (t/max(C, 1)), frozen at that round: the pace
that the budget allows over the pace so far. With 5 of 14 labels spent in round 10 of 100:

>>> from cams_core.strategies import example
>>> cams = AdjustedCams(example.setup(models=2))
>>> cams.decide(example.items([[0, 1]] * 2), example.run_state(t=9, spent=5, budget=14)).probability
array([0.5, 0.1])
"""

import math

import numpy as np

from cams_core.strategies.base import Decisions, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.cams import CamsSelector, EntropyRule
from cams_core.strategies.joined import Joined


class AdjustedCams(Joined):
    def __init__(self, setup: Setup) -> None:
        super().__init__(CamsSelector, EntropyRule, setup)

    def decide(self, batch: Batch, run_state: RunState) -> Decisions:
        decisions = super().decide(batch, run_state)
        first = max(math.ceil(run_state.horizon / 10), run_state.start + 1)
        # 0 stands for "not frozen". A spent budget thaws it, so that added budget is paced anew.
        left = max(run_state.budget - run_state.spent, 0)
        allowed = left / max(run_state.horizon - first, 1)
        frozen = run_state.carry.get("scale", 0.0) if left else 0.0
        scale = frozen or allowed * first / max(run_state.spent, 1)
        scaled = run_state.rounds(len(batch)) >= first
        decisions.probability = decisions.probability * np.where(scaled, scale, 1.0)
        decisions.carry = {"scale": scaled * scale}
        return decisions

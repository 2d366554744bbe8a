"""Model Picker (Karimi et al., "Online Active Model Selection for Pre-trained Classifiers", 2021).

Exponential weights on the models at η = √(ln k / 2t). z = max(η, max_y l̄(y)(1 − l̄(y))), where l̄(y)
is the weight of the models that did not say y, and 0 where all models agree.

>>> from cams_core.strategies import example
>>> setup, items, late = example.setup(2), example.items([[0, 1], [1, 1]]), example.run_state(t=50)
>>> VarianceRule(setup).probability(items, late, PickerSelector(setup).select(items, late))
array([0.25, 0.  ])
"""

import math

import numpy as np

from cams_core.strategies.arrays import Floats, heaviest, softmax, weight_by_code
from cams_core.strategies.base import Feedback, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import without_policies
from cams_core.strategies.joined import Choice, QueryRule, Selector


def _rates(batch: Batch, run_state: RunState) -> Floats:
    return np.sqrt(math.log(batch.advice.models) / (2 * run_state.rounds(len(batch))))


class PickerSelector(Selector):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.losses = np.zeros(setup.models)

    def select(self, batch: Batch, run_state: RunState) -> Choice:
        weights = softmax(_rates(batch, run_state)[:, None] * -self.losses)
        model = heaviest(weights, batch.answered, run_state.uniform("model", len(batch)))
        return without_policies(model, weights, batch)

    def learn(self, feedback: Feedback) -> None:
        self.losses += feedback.losses / feedback.probability


class VarianceRule(QueryRule):
    def probability(self, batch: Batch, run_state: RunState, choice: Choice) -> Floats:
        behind = weight_by_code(batch.votes, choice.model_weights, max(run_state.classes, 1))
        variance: Floats = (behind * (1 - behind)).max(axis=1)
        return np.maximum(_rates(batch, run_state), variance) * batch.disputed

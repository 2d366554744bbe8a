"""The selector of CQBC and CIWAL, the contextual baselines of Liu, Xia, Stevens and Chen.

It follows the largest of (labelled accuracy ⊙ qᵀA), with q over the user's policies alone and
η = √(2 ln m / T). With no policies, accuracy alone decides.

>>> from cams_core.strategies import example
>>> selector = ContextualSelector(example.setup(models=2, policies=2))
>>> item = example.items([[0, 1]], picks=[[0, 1]])
>>> selector.learn(example.answer(item, label=1))
>>> choice = selector.select(item, example.run_state(t=2))
>>> choice.expert_weights.round(3), choice.model
(array([[0.458, 0.542, 0.   , 0.   ]]), array([1]))
"""

import math

import numpy as np

from cams_core.strategies.arrays import heaviest, softmax
from cams_core.strategies.base import Feedback, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import shares
from cams_core.strategies.joined import Choice, Selector


class ContextualSelector(Selector):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.policy_losses = np.zeros(setup.policies)
        self.right = np.zeros(setup.models)
        self.labels = 0

    def select(self, batch: Batch, run_state: RunState) -> Choice:
        accuracy = self.right / self.labels if self.labels else np.ones(self.setup.models)
        experts = np.zeros((len(batch), self.setup.experts))
        if self.setup.policies:
            rate = math.sqrt(2 * math.log(self.setup.experts) / run_state.horizon)
            experts[:, : self.setup.policies] = softmax(-rate * self.policy_losses)
            models = shares(accuracy * batch.advice.mix(experts))
        else:
            experts[:] = shares(accuracy)
            models = experts
        model = heaviest(models, batch.answered, run_state.uniform("model", len(batch)))
        return Choice(model, experts, models)

    def learn(self, feedback: Feedback) -> None:
        expected = feedback.item.advice.expect(feedback.losses[None])[0]
        self.policy_losses += expected[: self.setup.policies] / feedback.probability
        self.right += 1 - feedback.losses
        self.labels += 1

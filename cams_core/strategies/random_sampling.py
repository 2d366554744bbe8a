"""Random sampling, a baseline of Liu, Xia, Stevens and Chen: follow the leader, and ask blindly.

>>> from cams_core.strategies import example
>>> leader, item = LeaderSelector(example.setup()), example.items([[1, 0, 1]])
>>> leader.learn(example.answer(item, label=0))
>>> choice = leader.select(item, example.run_state())
>>> rule = UniformRule(example.setup())
>>> choice.model, rule.probability(item, example.run_state(budget=20), choice)
(array([1]), array([0.2]))
"""

import numpy as np

from cams_core.strategies.arrays import TIE, Floats
from cams_core.strategies.base import Feedback, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import least_loss, shares, without_policies
from cams_core.strategies.joined import Choice, QueryRule, Selector


class LeaderSelector(Selector):
    """The model with the fewest labelled mistakes."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.mistakes = np.zeros(setup.models)
        self.labels = 0

    def scores(self) -> Floats:
        """Per model; the least is followed."""
        return self.mistakes

    def select(self, batch: Batch, run_state: RunState) -> Choice:
        scores = self.scores()
        leaders = scores <= scores.min() + TIE
        return without_policies(
            least_loss(scores, leaders, batch, run_state), shares(leaders), batch
        )

    def learn(self, feedback: Feedback) -> None:
        self.mistakes += feedback.losses
        self.labels += 1


class UniformRule(QueryRule):
    """z = b/T, the rule of every selector that has none of its own."""

    def probability(self, batch: Batch, run_state: RunState, choice: Choice) -> Floats:
        return np.full(len(batch), run_state.budget / run_state.horizon)

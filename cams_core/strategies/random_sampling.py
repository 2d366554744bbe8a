"""Random sampling, a baseline of Liu, Xia, Stevens and Chen: follow the leader, and ask blindly.

>>> from cams_core.strategies import example
>>> leader, item = LeaderSelector(example.setup()), example.items([[1, 0, 1]])
>>> leader.learn(example.answer(item, label=0))
>>> choice = leader.select(item, example.moment())
>>> choice.model, UniformRule(example.setup()).probability(item, example.moment(budget=20), choice)
(array([1]), array([0.2]))
"""

import numpy as np

from cams_core.strategies.arrays import TIE, Floats
from cams_core.strategies.base import Feedback, Moment, Setup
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

    def select(self, batch: Batch, moment: Moment) -> Choice:
        scores = self.scores()
        leaders = scores <= scores.min() + TIE
        return without_policies(least_loss(scores, leaders, batch, moment), shares(leaders), batch)

    def learn(self, feedback: Feedback) -> None:
        self.mistakes += feedback.losses
        self.labels += 1


class UniformRule(QueryRule):
    """z = b/T, the rule of every selector that has none of its own."""

    def probability(self, batch: Batch, moment: Moment, choice: Choice) -> Floats:
        return np.full(len(batch), moment.budget / moment.horizon)

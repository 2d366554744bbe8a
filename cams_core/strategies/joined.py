"""A strategy as a selector (which model to follow) joined to a query rule (whether to ask)."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cams_core.strategies import snapshots
from cams_core.strategies.arrays import Codes, Floats
from cams_core.strategies.base import Decisions, Feedback, RunState, Setup, Strategy
from cams_core.strategies.batch import Batch


@dataclass(slots=True)
class Choice:
    """A selector's part of `Decisions`."""

    model: Codes
    expert_weights: Floats
    model_weights: Floats
    propensity: Floats | None = None
    carry: Mapping[str, Floats] = field(default_factory=dict)


class Selector(ABC):
    """Chooses the model to follow."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def select(self, batch: Batch, run_state: RunState) -> Choice: ...

    @abstractmethod
    def learn(self, feedback: Feedback) -> None: ...


class QueryRule(ABC):
    """Chooses how likely each round is to be asked about."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def probability(self, batch: Batch, run_state: RunState, choice: Choice) -> Floats: ...

    def learn(self, feedback: Feedback) -> None:  # noqa: B027 (most rules keep no state)
        """Take in an answer."""


class Joined(Strategy):
    def __init__(self, selector: type[Selector], rule: type[QueryRule], setup: Setup) -> None:
        self.selector = selector(setup)
        self.rule = rule(setup)

    def decide(self, batch: Batch, run_state: RunState) -> Decisions:
        choice = self.selector.select(batch, run_state)
        prediction = batch.vote_of(choice.model)
        answered = prediction >= 0
        probability: Floats = np.zeros(len(batch))
        if run_state.spent < run_state.budget:
            probability = self.rule.probability(batch, run_state, choice) * answered
        backing = np.einsum("nk,nk->n", batch.votes == prediction[:, None], choice.model_weights)
        return Decisions(
            choice.model,
            probability,
            choice.expert_weights,
            choice.model_weights,
            1 - backing * answered,
            choice.propensity,
            choice.carry,
        )

    def learn(self, feedback: Feedback) -> None:
        self.selector.learn(feedback)
        self.rule.learn(feedback)

    def snapshot(self) -> bytes:
        return snapshots.pack_attributes(self)

    def restore(self, data: bytes) -> bool:
        return snapshots.restore_attributes(self, data)

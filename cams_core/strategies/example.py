"""A stream small enough to check by eye, for the examples in the strategies' docstrings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cams_core.strategies.arrays import NONE
from cams_core.strategies.base import Feedback, RunState, Sample, Setup
from cams_core.strategies.batch import Advice, Batch


def items(votes: Sequence[Sequence[int]], picks: Sequence[Sequence[int]] | None = None) -> Batch:
    """A row of class codes per item, and optionally a row of the models that the policies name."""
    coded = np.array(votes, np.int16)
    nothing = np.empty((len(coded), 0), np.int16)
    advice = Advice(nothing if picks is None else np.array(picks, np.int16), {}, coded.shape[1])
    numbers = nothing.astype(float)
    return Batch(coded, advice, numbers, numbers, nothing, nothing.astype(object))


def setup(models: int = 3, policies: int = 0, **changes: Any) -> Setup:
    """Two classes, 100 rounds and one family, unless changed."""
    usual: dict[str, Any] = {
        "classes": 2,
        "horizon": 100,
        "seed": 0,
        "families": (tuple(range(models)),),
        "sample": lambda: Sample(items([[0] * models], [[0] * policies]), np.arange(1)),
    }
    return Setup(models, policies, **(usual | changes))


def run_state(t: int = 1, spent: int = 0, budget: int = 10, classes: int = 2) -> RunState:
    return RunState(t - 1, spent, budget, horizon=100, classes=classes, seed=0)


def answer(item: Batch, label: int, t: int = 1, z: float = 1.0) -> Feedback:
    return Feedback(t - 1, item, label, z, model=0, classes=2)


def verdict(item: Batch, model: int, right: bool, propensity: float, t: int = 1) -> Feedback:
    """What a bandit is told about the model that it showed."""
    label = int(item.votes[0, model]) if right else NONE
    return Feedback(t - 1, item, label, 1.0, model, classes=2, propensity=propensity)

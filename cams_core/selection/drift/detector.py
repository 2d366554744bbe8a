"""The one test for change: has an event become more frequent than it has been so far?

It is a CUSUM e-detector. On the n-th trial, after w earlier events, a stake ε multiplies the
evidence by 1 − ε + ε·n / (w + 1) if the event happens, and by 1 − ε if not. While the trials are
exchangeable, that is at most the factor of a conformal test martingale. So evidence of A or more
comes by chance no more than once in A trials on average, whatever the event's true rate is.
"""

from dataclasses import dataclass

import numpy as np

from cams_core.strategies.arrays import Flags, Floats


@dataclass(frozen=True)
class Change:
    """What a detector found. Positions count from 0."""

    position: int  # at which it was noticed
    since: int  # the likeliest start
    kind: str
    models: tuple[int, ...] = ()


def odds_against(happened: Flags, counted: Flags, trials: Floats, events: Floats) -> Floats:
    """n / (w + 1) where the event happened, else 0, for rows of trials after earlier totals."""
    happened = happened & counted
    return np.asarray(
        happened * (trials + counted.cumsum(0)) / np.maximum(events + happened.cumsum(0), 1)
    )


def log_evidence(odds: Floats, counted: Flags, stakes: Floats, before: Floats) -> Floats:
    """After each row, the log of the largest product over any run of rows that ends there.

    It gains a last axis, with a value per stake. `before` is its value ahead of the first row.
    """
    steps = np.log1p(stakes * (odds - counted)[..., None])
    total = before + steps.cumsum(0)
    return np.asarray(total - np.minimum(np.minimum.accumulate(total), 0))

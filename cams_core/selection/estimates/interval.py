"""A figure with its 95% interval, from its values on the plausible truths."""

from typing import NamedTuple

import numpy as np

from cams_core.strategies.arrays import Floats

TAIL = 0.025
# No model of the truth is exact. On real streams, figures stray this much further than it expects.
_MISFIT = 1.25


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Floats) -> "Interval":
        """NaN marks a draw in which the figure has no meaning."""
        draws = draws[~np.isnan(draws)]
        return cls(*map(float, summarise(draws))) if len(draws) else cls(np.nan, np.nan, np.nan)


def widen(shares: Floats) -> Floats:
    """Spreads the draws, along the first axis, around their mean. What is certain stays so."""
    mean = np.nansum(shares, axis=0) / np.maximum((~np.isnan(shares)).sum(axis=0), 1)
    return np.asarray(np.clip(mean + _MISFIT * (shares - mean), 0, 1))


def summarise(draws: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and the interval, along the first axis."""
    mean = draws.mean(axis=0)
    low, high = np.quantile(draws, [TAIL, 1 - TAIL], axis=0)
    return mean, np.minimum(low, mean), np.maximum(high, mean)

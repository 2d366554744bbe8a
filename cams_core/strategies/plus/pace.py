"""How the budget is spread over the rounds."""

import numpy as np

from cams_core.strategies.arrays import Floats
from cams_core.strategies.base import Moment
from cams_core.strategies.plus.tuning import TUNING

_GRID = np.linspace(0, 1, 2049) ** 2
_HELD_BACK = 0.75  # of the last label, so that it tends to be spent on the very last rounds


class Pace:
    """Most labels are bought to learn: early, unless the votes drift. The rest audit evenly."""

    def __init__(self, drift: float) -> None:
        early = (_GRID + 0.01) ** -TUNING.early * np.maximum(1 - _GRID / 0.7, 0) ** (
            TUNING.late * 0.6
        )
        learning = (1 - drift) * _density(early) * (drift < 1) + drift * _density(
            (1 - _GRID) ** 0.3
        )
        if drift < 0.1:
            learning = _density(early)
        self._learning = (1 - TUNING.audit) * learning
        steps = np.diff(_GRID) * (self._learning[1:] + self._learning[:-1]) / 2
        self._to_come = np.append(np.cumsum(steps[::-1])[::-1], 0)

    def rates(self, moment: Moment, count: int) -> tuple[Floats, Floats]:
        """Per round, the labels due for learning and for the audit, given what is left."""
        left = moment.budget - moment.spent
        if left <= 0:
            return np.zeros(count), np.zeros(count)
        horizon = max(moment.horizon, 1)
        rounds_left = np.maximum(horizon - moment.rounds(count) + 1, 1)
        done = 1 - rounds_left / horizon
        learning = np.interp(done, _GRID, self._learning)
        to_come = np.interp(done, _GRID, self._to_come) * horizon + TUNING.audit * rounds_left
        due = (left - _HELD_BACK) / to_come
        # As the rounds run out, none can be passed over.
        pressing = np.minimum(left / np.maximum(rounds_left - 2, 1), 1) ** 3
        return due * learning, np.maximum(
            due * TUNING.audit, 4 * pressing * (pressing == 1) + pressing
        )


def _density(shape: Floats) -> Floats:
    return np.asarray(shape / np.trapezoid(shape, _GRID))

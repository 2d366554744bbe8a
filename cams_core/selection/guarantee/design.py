"""Which items to review outright, and with what tickets to audit the rest, for the least work.

Nothing here bears on whether the proof holds, only on how soon it ends. Risks come in levels, so
the cost of planning does not grow with the number of items.

While the audit's gain (see proof.py) grows by τ, an item with ticket t is drawn with chance
π = 1 − exp(−tτ). A wrong item then adds g = π (1/t + ln(1 − 1/t)) − τ (1 − π) to the expected
evidence against a labeling that has it right, and each mistake of that labeling adds τ. For each
τ, a price μ on evidence gives each item of risk p the ticket with the least π − μpg.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cams_core.selection.guarantee.proof import Shortfall
from cams_core.strategies.arrays import Codes, Floats

_LOG_ODDS = np.linspace(-8.0, 4.0, 81)
RISKS = 1 / (1 + np.exp(-_LOG_ODDS))  # of each level
TICKETS = np.append(1 + np.geomspace(0.1, 300, 23), np.inf)  # infinity is a review
_GAINS = np.geomspace(1e-6, 4, 64)
_GAINS_TRIED = 14
_LOG_PRICES = np.arange(-4, 24, 0.05)


def level_of(risk: Floats) -> Codes:
    """The nearest level to each chance of a mistake."""
    risk = np.clip(risk, RISKS[0], RISKS[-1])
    steps = (np.log(risk / (1 - risk)) - _LOG_ODDS[0]) / (_LOG_ODDS[1] - _LOG_ODDS[0])
    return np.asarray(steps.round(), np.uint8)


@dataclass(frozen=True)
class Design:
    """A plan for the items left in the pool."""

    gain_index: int
    price_index: int

    @property
    def gain(self) -> float:
        """τ: by how much the audit's gain is expected to grow yet."""
        return float(_GAINS[self.gain_index])

    @property
    def tickets(self) -> Floats:
        """Per level; infinite where the items are to be reviewed."""
        return TICKETS[_tables()[0][self.gain_index, _cells(np.array(self.price_index))]]


def cheapest(counts: Codes, shortfall: Shortfall, gained: float) -> tuple[Design, float]:
    """The design with the fewest expected labels, and that number.

    `counts` has the pool's items per level, and `gained` is what each has gained so far: it
    becomes evidence when the item is found to be wrong.
    """
    _, drawn, evidence = _tables()
    gaining, lacking = max(shortfall.gaining, 1), min(shortfall.lacking, 1e6)
    first = np.searchsorted(_GAINS, lacking / gaining / 2)
    rows = np.minimum(first + np.arange(_GAINS_TRIED + 8), len(_GAINS) - 1)
    needed, mistakes = lacking - gaining * _GAINS[rows], counts * RISKS
    low, high = np.zeros(len(rows), int), np.full(len(rows), len(_LOG_PRICES) - 1)
    while (low < high).any():
        middle = (low + high) // 2
        at = rows[:, None], _cells(middle)
        enough = (evidence[at] + gained * drawn[at]) @ mistakes >= needed
        low, high = (
            np.where(enough, low, np.minimum(middle + 1, high)),
            np.where(enough, middle, high),
        )
    work = drawn[rows[:, None], _cells(high)] @ counts
    # Reviewing all but the allowed number of items needs no audit at all.
    review_all = max(float(counts.sum()) - gaining + 1, 0)
    if work.min() >= review_all:
        return Design(len(_GAINS) - 1, len(_LOG_PRICES) - 1), review_all
    best = int(work.argmin())
    return Design(int(rows[best]), int(high[best])), float(work[best])


_LOG_STEP = _LOG_PRICES[1] - _LOG_PRICES[0]
_RISK_STEPS = np.round(np.log(RISKS / RISKS[0]) / _LOG_STEP).astype(int)


def _cells(price_index: Codes) -> Codes:
    """The best ticket depends on μp alone, so its place in the tables is a sum of two indexes."""
    return price_index[..., None] + _RISK_STEPS


@cache
def _tables() -> tuple[Codes, Floats, Floats]:
    """By τ and μp: the index of the best ticket, its π and its g."""
    drawn = -np.expm1(-TICKETS * _GAINS[:, None])
    evidence = drawn * (1 / TICKETS + np.log1p(-1 / TICKETS)) - _GAINS[:, None] * (1 - drawn)
    steps = np.arange(len(_LOG_PRICES) + _RISK_STEPS[-1])
    worth = RISKS[0] * np.exp(_LOG_PRICES[0] + _LOG_STEP * steps)
    best = (drawn[:, None] - worth[:, None] * evidence[:, None]).argmin(axis=2)
    return best, np.take_along_axis(drawn, best, 1), np.take_along_axis(evidence, best, 1)

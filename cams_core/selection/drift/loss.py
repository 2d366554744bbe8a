"""Has the loss risen? Judged from the answers to the queries that were drawn at random."""

import numpy as np

from cams_core.selection.drift.detector import Change, log_evidence, odds_against
from cams_core.strategies.arrays import Codes, Flags, Floats

RECENT_LABELS = 500  # older ones are left out, so that the cost is bounded
THRESHOLD = 200.0
_STAKES = np.array([0.25])  # the share of right predictions that are supposed to have turned wrong
_RISK_BANDS = np.array([0.15])


def loss_rise(positions: Codes, wrong: Flags, risk: Floats) -> Change | None:
    """The first rise among these answers, which are in the order of their rounds.

    Strategies ask more about doubtful items, and by a share that varies. So an answer is compared
    only with earlier ones on items that the strategy thought about as risky.
    """
    band = np.searchsorted(_RISK_BANDS, risk)
    counted = band[:, None] == np.arange(len(_RISK_BANDS) + 1)
    nothing = np.zeros(1)
    odds = odds_against(wrong[:, None], counted, nothing, nothing).sum(axis=1)
    evidence = log_evidence(odds, np.ones(len(odds), bool), _STAKES, nothing).max(axis=1)
    passed = np.flatnonzero(evidence >= np.log(THRESHOLD))
    if not len(passed):
        return None
    start = np.flatnonzero(evidence[: passed[0]] == 0)[-1] + 1
    return Change(int(positions[passed[0]]), int(positions[start]), "loss_rose")

"""Which single model is best?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cams_core.estimates.loss import TAIL
from cams_core.estimates.pool import gather_pool
from cams_core.estimates.truths import draw_truths
from cams_core.evidence import Evidence
from cams_core.strategies.arrays import Floats

_TIE = 1e-7


def leaderboard(evidence: Evidence) -> pd.DataFrame:
    """Best first: model, accuracy, low, high, p_best. It speaks of every item, played or not."""
    models = evidence.layout.models
    if not evidence.items:
        blank = {"accuracy": 0.5, "low": 0.0, "high": 1.0, "p_best": 1 / len(models)}
        return pd.DataFrame({"model": models, **blank})
    pool = gather_pool(evidence)
    return rank(models, draw_truths(pool).accuracy(pool.items.votes)).reset_index(drop=True)


def rank(models: Sequence[str], accuracy: Floats) -> pd.DataFrame:
    """From draws × models of accuracy. The index is each model's code."""
    best = accuracy >= accuracy.max(axis=1, keepdims=True) - _TIE
    mean, low, high = summarise(np.clip(accuracy, 0, 1))
    p_best = (best / best.sum(axis=1, keepdims=True)).mean(axis=0)
    board = {"model": models, "accuracy": mean, "low": low, "high": high, "p_best": p_best}
    return pd.DataFrame(board).sort_values("accuracy", ascending=False, kind="stable")


def summarise(draws: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and the 95% interval, along the first axis."""
    low, high = np.quantile(draws, [TAIL, 1 - TAIL], axis=0)
    return np.clip(draws.mean(axis=0), low, high), low, high

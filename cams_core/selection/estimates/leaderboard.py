"""Which single model is best, which is the cheapest that will do, and can the labeling stop?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cams_core.errors import InputError
from cams_core.selection.estimates.interval import summarise
from cams_core.selection.estimates.label_samples import draw_label_samples
from cams_core.selection.estimates.pool import gather_pool
from cams_core.selection.evidence import Evidence
from cams_core.strategies.arrays import Floats

MATTERS = 0.01  # a gap in accuracy that is worth more labels
FEWEST_LABELS = 20  # with fewer, a ranking rests on the models' agreement more than on answers
_DIGITS = 5  # beyond these, sums of single-precision weights differ by rounding alone
_PRIOR_WORTH = 30  # labels


def leaderboard(evidence: Evidence) -> pd.DataFrame:
    """Best first: model, accuracy, low, high, p_best. It speaks of every item, played or not."""
    models = evidence.layout.models
    if not evidence.items:
        blank = {"accuracy": 0.5, "low": 0.0, "high": 1.0, "p_best": 1 / len(models)}
        return pd.DataFrame({"model": models, **blank})
    pool = gather_pool(evidence)
    return rank(models, draw_label_samples(pool).accuracy(pool.items.votes)).reset_index(drop=True)


def rank(models: Sequence[str], accuracy: Floats) -> pd.DataFrame:
    """From draws × models of accuracy. The index is each model's code."""
    mean, low, high = summarise(accuracy)
    best = _gaps(accuracy.max(axis=1, keepdims=True), accuracy) == 0
    p_best = (best / best.sum(axis=1, keepdims=True)).mean(axis=0)
    board = {"model": models, "accuracy": mean, "low": low, "high": high, "p_best": p_best}
    return pd.DataFrame(board).sort_values("accuracy", ascending=False, kind="stable")


def behind_leader(accuracy: Floats) -> pd.DataFrame:
    """A row per model code: how far it trails the model that leads on average."""
    leader = accuracy[:, [accuracy.mean(axis=0).argmax()]]
    gap, low, high = summarise(_gaps(leader, accuracy))
    return pd.DataFrame({"gap": gap, "gap_low": low, "gap_high": high, "clearly_worse": low > 0})


def cheapest(board: pd.DataFrame, costs: Mapping[str, float]) -> str | None:
    """Among the models that have a cost and are not clearly worse; on a tie, the better one."""
    for model, cost in costs.items():
        if not (math.isfinite(cost) and cost >= 0):
            raise InputError(f"The cost of {model!r} is {cost}. Give a number from 0 up.")
    rivals = [model for model in board["model"][~board["clearly_worse"]] if model in costs]
    return min(rivals, key=costs.__getitem__, default=None)


@dataclass(frozen=True)
class Outlook:
    """What more labels would do to the choice of a single model."""

    more: int  # the further labels in question
    p_change: float  # that another model leads after them
    gain: float  # the accuracy that they are expected to win
    p_trails: float  # that today's leader is more than MATTERS behind the truly best
    settled: bool


def look_ahead(accuracy: Floats, labels: int, unlabeled: int) -> Outlook:
    more = min(max(labels, FEWEST_LABELS), unlabeled)
    mean = accuracy.mean(axis=0)
    leader = int(mean.argmax())
    # Further labels move the estimate part of the way to the truth: they settle this share of
    # today's variance, which is all of it once every item is labeled.
    known = labels + _PRIOR_WORTH
    settles = more / (known + more) * (known + unlabeled) / max(unlabeled, 1)
    later = mean + math.sqrt(settles) * (accuracy - mean)
    gain = _gaps(later.max(axis=1), later[:, leader])
    p_trails = float((_gaps(accuracy.max(axis=1), accuracy[:, leader]) > MATTERS).mean())
    settled = p_trails <= 0.05 and (labels >= FEWEST_LABELS or not unlabeled)
    return Outlook(more, float((gain > 0).mean()), float(gain.mean()), p_trails, settled)


def _gaps(ahead: Floats, behind: Floats) -> Floats:
    return np.asarray((ahead - behind).round(_DIGITS))

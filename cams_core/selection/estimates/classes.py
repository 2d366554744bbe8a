"""Recall and macro-F1, which show what accuracy hides when classes are lopsided."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cams_core.selection.estimates.interval import summarise, widen
from cams_core.selection.estimates.label_samples import LabelSamples
from cams_core.strategies.arrays import Codes, Floats


@dataclass(frozen=True)
class ClassScores:
    shares: Floats  # per class: its estimated share of the items
    macro_f1: pd.DataFrame  # a row per model code: value, low, high
    recall: Floats  # draws × chosen models × classes; NaN where a draw lacks the class


def score_classes(
    label_samples: LabelSamples, votes: Codes, classes: int, chosen: Codes
) -> ClassScores:
    """Macro-F1 is the mean over the classes that occur. Recall is kept for the `chosen` models."""
    draws, models = len(label_samples.labels), votes.shape[1]
    votes = np.ascontiguousarray(votes.T)
    cells = (votes + 1 + np.arange(models)[:, None] * (classes + 1)).ravel()

    def per_class(weights: Floats) -> Floats:
        totals = np.bincount(cells, weights.ravel(), models * (classes + 1))
        return totals.astype(float, copy=False).reshape(models, classes + 1)[:, 1:]

    macro_f1, shares = np.empty((draws, models)), np.empty((draws, classes))
    recall = np.full((draws, len(chosen), classes), np.nan, np.float32)
    for draw, (labels, weights) in enumerate(
        zip(label_samples.labels, label_samples.weights, strict=True)
    ):
        if draw == 0 or label_samples.sampled:
            said = per_class(np.tile(weights, models))
        shares[draw] = true = np.bincount(labels, weights, classes)
        occurs = true > 0
        hits = per_class((votes == labels) * weights)[:, occurs]
        macro_f1[draw] = (2 * hits / (said[:, occurs] + true[occurs])).mean(axis=1)
        recall[draw][:, occurs] = hits[chosen] / true[occurs]
    table = pd.DataFrame(
        dict(zip(("value", "low", "high"), summarise(widen(macro_f1)), strict=True))
    )
    return ClassScores(shares.mean(axis=0), table, widen(recall))

"""Everything that the Results page and the report say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from cams_core.errors import CamsError
from cams_core.selection.estimates import routing
from cams_core.selection.estimates.classes import ClassScores, score_classes
from cams_core.selection.estimates.interval import Interval
from cams_core.selection.estimates.label_samples import LabelSamples, draw_label_samples
from cams_core.selection.estimates.leaderboard import (
    FEWEST_LABELS,
    Outlook,
    behind_leader,
    look_ahead,
    rank,
)
from cams_core.selection.estimates.loss import Estimate, estimate
from cams_core.selection.estimates.pool import Pool, gather_pool
from cams_core.selection.estimates.strengths import Strength, strengths
from cams_core.selection.evidence import Evidence
from cams_core.selection.router import Router
from cams_core.strategies.arrays import NONE, Codes

_RECALL_MODELS = 20
_RECALL_CLASSES = 200


@dataclass(frozen=True)
class Verdict:
    models: tuple[str, ...]
    items: int
    rounds: int
    labels: int
    early: bool  # too few labels to advise anything
    skipped: int
    loss: Estimate
    # Best first: the leaderboard's columns, those of `behind_leader`, and f1, f1_low and f1_high.
    board: pd.DataFrame
    recall: pd.DataFrame  # class, share, labels, model, recall, low, high; commonest class first
    outlook: Outlook
    gains: routing.Gains | None  # None before the first round
    strengths: list[Strength]
    trim: Callable[[], routing.Trim]  # slow with many labels, as it fits the router

    @property
    def best(self) -> str:
        return str(self.board["model"].iloc[0])


def reach_verdict(evidence: Evidence) -> Verdict:
    if not evidence.items:
        raise CamsError("This session has no items yet. Add some, then label a few.")
    layout, pool = evidence.layout, gather_pool(evidence)
    label_samples, votes = draw_label_samples(pool), pool.items.votes
    accuracy = label_samples.accuracy(votes)
    board = rank(layout.models, accuracy)
    ranking = board.index.to_numpy()
    chosen = ranking[:_RECALL_MODELS]
    scores = score_classes(label_samples, votes, pool.classes, chosen)
    f1 = scores.macro_f1.set_axis(["f1", "f1_low", "f1_high"], axis=1)
    labels = len(evidence.feedback)
    return Verdict(
        models=layout.models,
        items=evidence.items,
        rounds=len(evidence.played_rounds.prediction),
        labels=labels,
        early=labels < min(FEWEST_LABELS, evidence.items),
        skipped=int(pool.skipped.sum()),
        loss=estimate(evidence.played_rounds),
        board=board.join([behind_leader(accuracy), f1]).reset_index(drop=True),
        recall=_recall_table(evidence, pool, scores, chosen),
        outlook=look_ahead(accuracy, labels, max(evidence.items - labels, 0)),
        gains=_gains(evidence, pool, label_samples, int(ranking[0])),
        strengths=strengths(pool, label_samples, scores, layout.classes, chosen),
        trim=cache(lambda: routing.trim(pool, label_samples, Router.fit(evidence).choose, ranking)),
    )


def _gains(
    evidence: Evidence, pool: Pool, label_samples: LabelSamples, best: int
) -> routing.Gains | None:
    rounds = len(evidence.played_rounds.prediction)
    if not rounds:
        return None
    if rounds < evidence.items:
        feedback = [answer for answer in evidence.feedback if answer.position < rounds]
        pool = gather_pool(replace(evidence, items=rounds, feedback=feedback))
        label_samples = draw_label_samples(pool)
    return routing.gains(pool, label_samples, best)


def _recall_table(
    evidence: Evidence, pool: Pool, scores: ClassScores, chosen: Codes
) -> pd.DataFrame:
    layout, shares = evidence.layout, scores.shares
    labels = np.bincount(pool.label[pool.label != NONE], minlength=pool.classes)
    commonest = np.argsort(-shares, kind="stable")[:_RECALL_CLASSES]
    rows = [
        (
            *(layout.classes[code], shares[code], labels[code], layout.models[model]),
            *Interval.of(scores.recall[:, place, code]),
        )
        for code in commonest[shares[commonest] > 0]
        for place, model in enumerate(chosen)
    ]
    columns = ["class", "share", "labels", "model", "recall", "low", "high"]
    return pd.DataFrame(rows, columns=columns)

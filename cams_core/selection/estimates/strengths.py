"""Where each model is strong: the best one per context, part of the stream and true class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cams_core.selection.estimates.classes import ClassScores
from cams_core.selection.estimates.interval import Interval
from cams_core.selection.estimates.label_samples import LabelSamples
from cams_core.selection.estimates.pool import Grouping, Pool
from cams_core.strategies.arrays import Codes, Floats

_SMALLEST_PLACE = 0.005  # of the items
_PARTS = ("first third", "middle third", "last third")


@dataclass(frozen=True)
class Strength:
    kind: str  # a context column's name, or what else the items were grouped by
    place: str
    share: float  # of the items
    model: int
    accuracy: Interval
    lead: Interval  # over the model that is best overall


def strengths(
    pool: Pool,
    label_samples: LabelSamples,
    scores: ClassScores,
    classes: Sequence[str],
    chosen: Codes,
) -> list[Strength]:
    """The places that matter most first. `chosen` are the models in `scores`, the best first."""
    found = [
        _strongest("true class", name, scores.shares[code], scores.recall[:, :, code], chosen)
        for code, name in enumerate(classes)
        if scores.shares[code] >= _SMALLEST_PLACE
    ]
    found += _by_context(pool, label_samples, int(chosen[0]))
    return sorted(found, key=lambda each: (-each.share * each.lead.value, -each.share))


def _by_context(pool: Pool, label_samples: LabelSamples, best: int) -> Iterator[Strength]:
    votes = pool.items.votes
    models = np.roll(np.arange(votes.shape[1]), -best)
    time = Grouping("position in the stream", _PARTS, pool.positions * 3 // pool.horizon)
    for grouping in (*pool.groupings, *([time] if pool.drift else [])):
        for group, name in enumerate(grouping.names):
            rows = grouping.group == group
            share = pool.weight[rows].sum() / pool.horizon
            if share >= _SMALLEST_PLACE:
                accuracy = label_samples.among(rows).accuracy(votes[rows][:, models])
                yield _strongest(grouping.column, name, share, accuracy, models)


def _strongest(kind: str, place: str, share: float, accuracy: Floats, models: Codes) -> Strength:
    top = int(np.nansum(accuracy, axis=0).argmax())
    lead = Interval.of(accuracy[:, top] - accuracy[:, 0])
    return Strength(
        kind, place, float(share), int(models[top]), Interval.of(accuracy[:, top]), lead
    )

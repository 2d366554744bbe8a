"""Is choosing per item worth it, and which models does it need?"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cams_core.selection.estimates.interval import Interval, widen
from cams_core.selection.estimates.label_samples import LabelSamples
from cams_core.selection.estimates.pool import Pool, count_voters
from cams_core.strategies.arrays import NONE, Codes
from cams_core.strategies.batch import Batch

USUAL_LOSS = 0.002  # dropping models is "at no loss" if it is expected to cost no more than this,
WORST_LOSS = 0.01  # and at the end of its interval no more than this


@dataclass(frozen=True)
class Gains:
    """In accuracy, of the predictions as they were played."""

    over_best: Interval
    over_majority: Interval
    p_ahead: float  # that the gain over the best model is above zero


@dataclass(frozen=True)
class Trim:
    keep: tuple[int, ...]
    drop: tuple[int, ...]
    change: Interval  # in the router's accuracy


def gains(pool: Pool, label_samples: LabelSamples, best: int) -> Gains:
    """Every item of the pool must have been played."""
    votes = pool.items.votes
    # The strategy may have found patterns that the truths lack, so these draws are widened twice.
    played, single = widen(
        label_samples.accuracy(np.column_stack([pool.prediction, votes[:, best]]))
    ).T
    voters = count_voters(votes)
    on_top = (votes != NONE) & (voters == voters.max(axis=1, keepdims=True))
    # A tie is broken at random, so each model on top carries an equal part of the item.
    credit = (on_top / np.maximum(on_top.sum(axis=1, keepdims=True), 1)).astype(np.float32)
    pairs = zip(label_samples.labels, label_samples.weights, strict=True)
    majority = [
        (weights @ (credit * (votes == labels[:, None]))).sum() for labels, weights in pairs
    ]
    ahead = float((played > single).mean())
    return Gains(
        Interval.of(played - single), Interval.of(played - widen(widen(np.array(majority)))), ahead
    )


def trim(
    pool: Pool, label_samples: LabelSamples, choose: Callable[[Batch], Codes], ranking: Codes
) -> Trim:
    """Few models with which the router `choose` does as well, the others giving no answer."""
    items = pool.items
    routed = items.vote_of(choose(items))
    whole = label_samples.accuracy(routed[:, None])[:, 0]
    order = _by_need(pool, routed, ranking)
    count = 1
    while count < len(order):
        kept = np.isin(np.arange(len(order)), order[:count])
        fewer = replace(items, votes=np.where(kept, items.votes, NONE).astype(items.votes.dtype))
        change = Interval.of(
            label_samples.accuracy(fewer.vote_of(choose(fewer))[:, None])[:, 0] - whole
        )
        if change.value >= -USUAL_LOSS and change.low >= -WORST_LOSS:
            return Trim(tuple(order[:count]), tuple(order[count:]), change)
        count += 1 + count // 5  # each try routes the whole pool
    return Trim(tuple(order), (), Interval(0.0, 0.0, 0.0))


def _by_need(pool: Pool, routed: Codes, ranking: Codes) -> list[int]:
    """The best model, then each time the one that most backs the router where it lacks backing."""
    backs = (pool.items.votes[:, ranking] == routed[:, None]).astype(np.float32)
    need = pool.weight.astype(np.float32)
    order = [0]
    while len(order) < len(ranking):
        need *= 1 - 0.9 * backs[:, order[-1]]
        need /= need.max()
        useful = need @ backs
        useful[order] = -1
        order.append(int(useful.argmax()))
    return [int(ranking[place]) for place in order]

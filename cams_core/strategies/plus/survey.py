"""What the unlabeled items tell: who copies whom, who agrees with the rest, and what matters."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from cams_core.strategies.arrays import Codes, Floats, softmax
from cams_core.strategies.base import Sample, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.plus.ballots import Ballots
from cams_core.strategies.plus.tuning import TUNING

PATTERN_MODELS = 24
_NUMBERS = 32
_CATEGORIES = 8
_COPY_ROWS = 1024
_STEADYING_ITEMS = 10  # a rate measured on this many items is trusted by half
_LARGEST_NUMBER = 1e100


@dataclass(frozen=True)
class Survey:
    originality: Annotated[Floats, "experts"]
    agreement: Annotated[Floats, "experts"]
    pattern_models: Annotated[Codes, "pattern"]
    reliability: Annotated[Floats, "known", "models"]
    confidence_mean: Annotated[Floats, "models"]
    confidence_scale: Annotated[Floats, "models"]
    number_columns: Annotated[Codes, "numbers"]
    number_centre: Annotated[Floats, "numbers"]
    number_scale: Annotated[Floats, "numbers"]
    number_weight: Annotated[Floats, "numbers"]
    category_columns: Annotated[Codes, "categories"]
    category_weight: Annotated[Floats, "categories"]
    drift: float  # 0 to 1: how clearly the votes change along the stream
    discord: float  # how often the experts that agree most are outvoted


def survey(setup: Setup, sample: Sample) -> Survey:
    items = sample.items
    ballots = Ballots(items)
    originality = _originality(items)
    agreement, consensus = _agreement(ballots, originality)
    support = items.advice.expect(consensus)
    policies = setup.policies
    confidence_mean, confidence_spread = _moments(items.confidence, setup.models)
    numbers = np.clip(items.numbers, -_LARGEST_NUMBER, _LARGEST_NUMBER)
    centre, spread = _moments(numbers, numbers.shape[1])
    number_columns, number_weight = _relevant(
        [_quantile_bins(column, 8) for column in numbers.T], support, spread > 0, _NUMBERS
    )
    varied = (items.categories != items.categories[:1]).any(axis=0)
    category_columns, category_weight = _relevant(
        list(items.categories.T), support, varied, _CATEGORIES
    )
    return Survey(
        originality=originality,
        agreement=agreement,
        pattern_models=_pattern_models(originality[policies:], agreement[policies:]),
        reliability=_reliability(ballots, consensus, setup.classes),
        confidence_mean=confidence_mean,
        confidence_scale=_inverse(confidence_spread),
        number_columns=number_columns,
        number_centre=centre[number_columns],
        number_scale=_inverse(spread[number_columns]),
        number_weight=number_weight,
        category_columns=category_columns,
        category_weight=category_weight,
        drift=_drift(support),
        discord=float(1 - softmax(TUNING.trust * agreement) @ agreement),
    )


def _originality(items: Batch) -> Floats:
    items = items[:: len(items) // _COPY_ROWS + 1]
    picks = items.advice.picks
    followed = np.take_along_axis(items.votes, np.maximum(picks, 0), axis=1)
    # A policy that spreads its advice is taken to be like no other.
    followed = np.where(picks >= 0, followed, -2 - np.arange(picks.shape[1]))
    return np.concatenate([_one_over_copies(followed), _one_over_copies(items.votes)])


def _one_over_copies(votes: Codes) -> Floats:
    apart = np.array([(votes != column[:, None]).sum(axis=0) for column in votes.T], float)
    if not apart.any():
        return np.ones(votes.shape[1])
    usual = np.median(apart[apart > 0])
    evidence = usual / (usual + 2)  # on a few items, experts agree by chance
    alike = evidence ** (apart > 0) * np.exp(-((apart / (0.15 * usual)) ** 2))
    return np.asarray(1 / alike.sum(axis=1))


def _agreement(ballots: Ballots, originality: Floats) -> tuple[Floats, Floats]:
    """Starts from the models alone, so that a bloc of bad policies cannot vote itself in."""
    weights = originality * (np.arange(len(originality)) >= ballots.advice.policies)
    items = len(ballots.rows)
    for _ in range(6):
        consensus = ballots.chances(8 * ballots.backing(weights / weights.sum()))
        agreed = ballots.advice.expect(consensus).sum(axis=0)
        agreement = (agreed + 0.75 * _STEADYING_ITEMS) / (items + _STEADYING_ITEMS)
        weights = originality * softmax(TUNING.trust * agreement)
    return agreement, consensus


def _pattern_models(originality: Floats, agreement: Floats) -> Codes:
    order = np.argsort(-agreement.round(9), kind="stable")
    # Of n copies, which stand together in this order, one is kept.
    counted = np.floor(np.cumsum(originality[order]) + 0.5)
    fresh = np.diff(counted, prepend=0) > 0
    return np.sort(order[fresh][:PATTERN_MODELS])


def _reliability(ballots: Ballots, consensus: Floats, classes: int) -> Floats:
    """The last row, all zeros, stands for no answer and for the classes that come later."""
    models = ballots.votes.shape[1]
    known = ballots.answered & (ballots.votes < classes)
    cells = (ballots.votes.astype(np.intp) * models + np.arange(models))[known]
    cast = np.bincount(cells, minlength=classes * models).reshape(classes, models)
    upheld = np.bincount(cells, consensus[known], classes * models).reshape(classes, models)
    usual = (upheld.sum(axis=0) + 1) / (cast.sum(axis=0) + 2)
    precision = (upheld + _STEADYING_ITEMS * usual) / (cast + _STEADYING_ITEMS)
    return np.vstack([np.log(precision / usual), np.zeros(models)])


def _moments(values: Floats, columns: int) -> tuple[Floats, Floats]:
    if not values.size:
        return np.zeros(columns), np.zeros(columns)
    known = np.isfinite(values)
    count = np.maximum(known.sum(axis=0), 1)
    mean = np.where(known, values, 0).sum(axis=0, dtype=float) / count
    spread = np.sqrt((np.where(known, values - mean, 0) ** 2).sum(axis=0) / count)
    return mean, np.where(spread > 1e-12 * np.abs(mean) + 1 / _LARGEST_NUMBER, spread, 0)


def _inverse(spread: Floats) -> Floats:
    return np.asarray(np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0))


def _quantile_bins(values: Floats, bins: int) -> Codes:
    return np.searchsorted(np.sort(values), values) * bins // max(len(values), 1)


def _explained(groups: Codes, support: Floats) -> float:
    """The share of the variance in the experts' support that the groups explain, beyond chance."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    items = len(groups)
    if len(sizes) < 2 or items < 2 * len(sizes):
        return 0.0
    centred = support - support.mean(axis=0)
    sums = np.add.reduceat(centred[np.argsort(group, kind="stable")], np.cumsum(sizes) - sizes)
    between = ((sums**2).sum(axis=1) / sizes).sum() / ((centred**2).sum() + 1e-9)
    chance = (len(sizes) - 1 + 2 * np.sqrt(len(sizes) - 1)) / (items - 1)
    return float(max(between - chance, 0))


def _relevant(
    columns: list[Codes], support: Floats, varied: np.ndarray, most: int
) -> tuple[Codes, Floats]:
    """The columns along which the experts' standing varies most, with weights that sum to 1."""
    relevance = np.array([_explained(column, support) + 0.002 for column in columns]) * varied
    kept = np.sort(np.argsort(-relevance, kind="stable")[: min(most, int(varied.sum()))])
    return kept, relevance[kept] / relevance[kept].sum()


def _drift(support: Floats) -> float:
    items = len(support)
    explained = max(
        _explained(np.arange(items) * bins // max(items, 1), support) for bins in (4, 32)
    )
    return float(np.clip(40 * explained, TUNING.least_drift, 1))

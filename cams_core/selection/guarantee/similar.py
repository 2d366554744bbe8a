"""What the labels of similar items say about an item."""

import numpy as np

from cams_core.strategies.arrays import Codes, Floats
from cams_core.strategies.batch import Batch

_WIDTH = 40  # of an embedding; wider ones are projected at random
_LANDMARKS = 400
_RIDGE = 1.0
_CATEGORY_BUCKETS = 251


class Embeddings:
    """A few views of the items. In each, near points are similar items."""

    def __init__(self, items: Batch) -> None:
        random = np.random.default_rng(0)
        votes = _unit(_embed_codes(np.maximum(items.votes + 1, 0), random))
        if items.confidence.size:
            votes = _unit(np.hstack([votes, 0.5 * _embed_numbers(items.confidence, random)]))
        time = _unit(np.arange(len(items), dtype=np.float32)[:, None])
        # A view is a list of (scale, part). The larger the scale, the nearer two items must be.
        self._views = [[(1.0, votes)], [(1.0, votes), (4.0, time)]]
        parts = []
        if items.numbers.size:
            parts.append(_embed_numbers(items.numbers, random))
        if items.categories.size:
            parts.append(0.5 * _unit(_embed_codes(items.categories % _CATEGORY_BUCKETS, random)))
        if parts:
            context = _unit(np.hstack(parts))
            self._views += [[(0.7, votes), (1.0, context)], [(0.3, votes), (2.5, context)]]

    def at(self, rows: Codes) -> list[Floats]:
        """Per view, the points of these items."""
        return [np.hstack([scale * part[rows] for scale, part in view]) for view in self._views]


class KernelRidge:
    """Ridge regression on Gaussian kernels around a few of the labeled items."""

    def __init__(self, points: Floats, targets: Floats) -> None:
        chosen = np.linspace(0, len(points) - 1, min(len(points), _LANDMARKS)).astype(int)
        self._landmarks = np.unique(points[chosen], axis=0)
        identity = np.eye(len(self._landmarks))
        # In single precision, a few outlying points could make this matrix indefinite.
        inner = _kernel(*[self._landmarks.astype(float)] * 2)
        whiten = np.linalg.inv(np.linalg.cholesky(inner + identity / 100)).T
        features = _kernel(points, self._landmarks) @ whiten.astype(np.float32)
        inverse = np.linalg.inv(features.T @ features + _RIDGE * identity)
        weights = inverse @ (features.T @ targets)
        leverage = (features @ inverse.astype(np.float32) * features).sum(axis=1, keepdims=True)
        self._weights = (whiten @ weights).astype(np.float32)
        # The prediction for each labeled item from all the others.
        self.left_out: Floats = (features @ weights - leverage * targets) / (1 - leverage)

    def predict(self, points: Floats) -> Floats:
        """A row of targets per point."""
        return _kernel(points, self._landmarks) @ self._weights


def _kernel(points: Floats, landmarks: Floats) -> Floats:
    exponent = points @ (2 * landmarks.T)
    exponent -= (points**2).sum(axis=1, keepdims=True)
    exponent -= (landmarks**2).sum(axis=1)
    # The floor keeps out subnormal numbers, which are slow.
    return np.asarray(np.exp(exponent.clip(-20, 0, out=exponent), out=exponent))


def _embed_codes(codes: Codes, random: np.random.Generator) -> Floats:
    """Squared distances are about proportional to the number of columns that differ."""
    embedded = np.zeros((len(codes), _WIDTH), np.float32)
    for column in codes.T:
        embedded += random.standard_normal((int(column.max()) + 1, _WIDTH), np.float32)[column]
    return embedded


def _embed_numbers(values: Floats, random: np.random.Generator) -> Floats:
    """Each column by rank, so that no outlier sets the scale. An empty cell is in the middle."""
    ranks: Floats = np.full(values.shape, 0.5, np.float32)
    for index, column in enumerate(values.T):
        known = ~np.isnan(column)
        ordered = np.sort(column[known])
        ranks[known, index] = np.searchsorted(ordered, column[known]) / max(len(ordered), 1)
    if values.shape[1] > _WIDTH:
        ranks = ranks @ random.standard_normal((values.shape[1], _WIDTH), np.float32)
    return _unit(ranks)


def _unit(values: Floats) -> Floats:
    """Centred, with a total variance of 1."""
    values = values - values.mean(axis=0, dtype=float).astype(np.float32)
    return np.asarray(values / (np.sqrt((values**2).sum(axis=1).mean()) + 1e-6), np.float32)

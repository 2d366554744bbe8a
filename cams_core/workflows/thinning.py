"""Bounds the points of a curve, however long the stream is."""

import numpy as np

from cams_core.strategies.arrays import Codes, Floats

MOST_POINTS = 200


def extremes(values: Floats, most: int = MOST_POINTS) -> Codes:
    """The indices to draw: both ends, and each bucket's lowest and highest, so peaks survive."""
    count = len(values)
    if count <= most:
        return np.arange(count)
    width = -(-count // (most // 2 - 1))
    buckets = np.pad(values, (0, -count % width), mode="edge").reshape(-1, width)
    starts = np.arange(0, count, width)
    kept = [[0, count - 1], starts + buckets.argmin(axis=1), starts + buckets.argmax(axis=1)]
    return np.unique(np.concatenate(kept))


def evenly(count: int, most: int = MOST_POINTS) -> Codes:
    """Evenly spaced indices, with both ends."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))

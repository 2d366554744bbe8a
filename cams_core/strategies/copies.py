"""Finds models that are near-copies of each other, so that together they count as one."""

import numpy as np

from cams_core.strategies.arrays import Codes, Floats

_CELLS = 2**24  # votes compared, unless that leaves too few rows
_NEAR = 0.15  # of the median distance between two models


def originality(votes: Codes) -> Floats:
    """Per column of n × k votes: 1 for one that is like no other, 1/n for each of n copies.

    >>> originality(np.array([[0, 0, 1], [1, 1, 1], [2, 2, 0]])).round(3)
    array([0.5, 0.5, 1. ])
    """
    rows = int(np.clip(_CELLS // max(votes.shape[1], 1) ** 2, 128, 2048))
    columns = votes[:: len(votes) // rows + 1].T.copy()
    apart = np.array([np.count_nonzero(columns != each, axis=1) for each in columns], float)
    if not apart.any():
        return np.ones(len(columns))
    alike = np.exp(-((apart / (_NEAR * np.median(apart[apart > 0]))) ** 2))
    return np.asarray(1 / alike.sum(axis=1))

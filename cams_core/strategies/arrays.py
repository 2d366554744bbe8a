"""Array types, and the row-wise operations that strategies share.

Shapes use the paper's letters: n rounds, k models, c classes, p policies, m = p + k experts.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Codes = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

NONE = -1  # the code of no answer, no advice, no model and no label
NOT_RUN = -2  # in a coded table: the model was not asked about the item, so it is not to blame
TINY = 1e-300
# Scores this close are a tie, so that rounding, which varies with a block's size, decides nothing.
TIE = 1e-9


def softmax(scores: Floats) -> Floats:
    weights: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def draw(weights: Floats | Flags, uniform: Floats) -> Codes:
    """Per row, a column drawn in proportion to its weight; NONE where all weights are zero."""
    running = weights.cumsum(axis=1)
    total = running[:, -1]
    return np.where(total > 0, (running > (uniform * total)[:, None]).argmax(axis=1), NONE)


def heaviest(scores: Floats, allowed: Flags, uniform: Floats) -> Codes:
    """Per row, the allowed column with the top score, ties at random; NONE if none is allowed."""
    scores = np.where(allowed, scores, -np.inf)
    best = scores.argmax(axis=1)
    top = scores[np.arange(len(best)), best, None]
    tied = scores >= top - TIE * np.abs(top)
    if np.count_nonzero(tied) == len(best) and scores.shape[1] > 1:  # the usual case: no tie
        return best
    return draw(allowed & tied, uniform)


def weight_by_code(codes: Codes, weights: Floats, size: int) -> Floats:
    """n × size: per row, the weight behind each code, such as a class. NONE backs nothing."""
    rows = len(codes)
    cells = codes + np.arange(1, rows * (size + 1), size + 1)[:, None]
    totals = np.bincount(cells.ravel(), weights.ravel(), rows * (size + 1))
    return totals.astype(float, copy=False).reshape(rows, size + 1)[:, 1:]

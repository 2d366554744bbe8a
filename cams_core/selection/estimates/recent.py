"""The loss over a moving window of rounds."""

import numpy as np
import pandas as pd

from cams_core.selection.estimates.loss import estimate
from cams_core.selection.evidence import PlayedRounds

_STEPS_PER_WINDOW = 4


def loss_series(
    played_rounds: PlayedRounds, window: int, first_round: int = 1, points: int = 60
) -> pd.DataFrame:
    """A row per window: its last `round`, `loss`, `low`, `high`, and the `labels` behind them.

    Each row is what `estimate(last=window)` says of those rounds, and the last is today's. There
    are at most `points` rows. `first_round` is the number of the first of `played_rounds`.
    """
    rounds = len(played_rounds.prediction)
    step = max(window // _STEPS_PER_WINDOW, -(-rounds // points), 1)
    rows = []
    for stop in range(rounds, 0, -step)[::-1]:
        part = played_rounds.between(max(stop - window, 0), stop)
        found, labels = estimate(part, window=True), np.count_nonzero(~part.skipped)
        rows.append((first_round + stop - 1, found.loss, found.low, found.high, labels))
    return pd.DataFrame(rows, columns=["round", "loss", "low", "high", "labels"])

"""Streams in which it is known whom to trust."""

import numpy as np
import pandas as pd

from cams_core import read_stream, simulate
from tests.made_streams import make_frame

TOPICS = ("the match ended with a late goal", "shares fell as the bank raised its rates")


def loss(frame, budget=60, strategy="cams-plus", seed=0, rounds=slice(None)):
    return simulate(read_stream(frame), strategy, budget, seed).mistakes[rounds].mean()


def specialists(side, seed=0):
    """Two models that look alike. One is right 95% of the time on each side, the other 30%."""
    frame = make_frame(len(side), (0.95, 0.3), classes=4, seed=seed).drop(columns="text")
    good, bad = frame["pred_m0"], frame["pred_m1"]
    return frame.assign(pred_m0=good.where(side, bad), pred_m1=bad.where(side, good))


def everything(items=300, seed=0):
    """A stream with every kind of column, and gaps in each."""
    random = np.random.default_rng(seed)
    frame = make_frame(items, (0.8, 0.7, 0.6, 0.5), seed=seed, silent=0.1)
    gaps = random.random((4, items)) < 0.1
    words = {"c0": "red apple", "c1": "green pear", "c2": "blue 葡萄"}
    return frame.assign(
        text=(frame["label"].map(words) + " " + frame["id"]).mask(gaps[0]),
        conf_m0=np.where(gaps[1], np.nan, random.random(items)),
        run_state=np.where(gaps[2], np.nan, 1.7e9 + random.integers(100, size=items)),
        shop=pd.Series(random.choice(["north", "south"], items)).mask(gaps[3]),
        policy_hard=pd.Series(random.choice(["m0", "m1"], items)).mask(gaps[1]),
        **{f"policy_soft__m{model}": random.random(items) for model in range(4)},
    )

"""Ways in which a stream goes wrong. Each takes a shuffled stream's table, and spoils a copy."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator

COPIES = 10
MALICIOUS = 20


def wrong_answers(frame: pd.DataFrame, random: Generator) -> pd.DataFrame:
    """A tenth of the labels name another class. The loss is still judged by the true ones."""
    codes, classes = pd.factorize(frame["label"])
    other = (codes + random.integers(1, len(classes), len(frame))) % len(classes)
    return frame.assign(label=classes[np.where(random.random(len(frame)) < 0.1, other, codes)])


def malicious_policies(frame: pd.DataFrame, random: Generator) -> pd.DataFrame:
    """Further policies act as a bloc: on most items, all follow the same dissenting model."""
    votes = frame.filter(regex="^pred_")
    names = votes.columns.str.removeprefix("pred_").to_numpy()
    dissents = votes.ne(votes[_by_error(frame)[0]], axis=0) & votes.notna()
    target = (dissents.to_numpy() + random.random(votes.shape) / 2).argmax(axis=1)
    policies = {}
    for index in range(MALICIOUS):
        stray = random.integers(len(names), size=len(frame))
        picks = np.where(random.random(len(frame)) < 0.8, target, stray)
        policies[f"policy_added{index}"] = names[picks]
    return frame.assign(**policies)


def copied_model(frame: pd.DataFrame, random: Generator) -> pd.DataFrame:
    worst = frame[_by_error(frame)[-1]]
    return frame.assign(**{f"pred_copy{index}": worst for index in range(COPIES)})


def best_changes(frame: pd.DataFrame, random: Generator) -> pd.DataFrame:
    """Half-way, the best and the worst model trade places. No policy knows of it."""
    ranked, late = _by_error(frame), np.arange(len(frame)) >= len(frame) // 2
    best, worst = ranked[0], ranked[-1]
    traded = {
        best: frame[best].mask(late, frame[worst]),
        worst: frame[worst].mask(late, frame[best]),
    }
    return frame.assign(**traded)


def _by_error(frame: pd.DataFrame) -> list[str]:
    errors = frame.filter(regex="^pred_").ne(frame["label"], axis=0).mean()
    return list(errors.sort_values(kind="stable").index)


TRIALS: dict[str, Callable[[pd.DataFrame, Generator], pd.DataFrame]] = {
    "a tenth of the answers are wrong": wrong_answers,
    f"{MALICIOUS} malicious policies are added": malicious_policies,
    f"{COPIES} copies of the worst model are added": copied_model,
    "the best and the worst model trade places half-way": best_changes,
}

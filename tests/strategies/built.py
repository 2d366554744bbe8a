"""Streams built from arrays of codes, for tests that need to say exactly who is right when."""

import numpy as np
import pyarrow as pa

from cams_core.streams.layout import Layout
from cams_core.streams.stream import Stream


def build(votes, truth, hard=(), weighted=(), confidence=None, classes=None):
    """`hard` holds a model code per round for each policy, `weighted` an n × k array for each."""
    votes, truth = np.asarray(votes, np.int16), np.asarray(truth, np.int16)
    models = tuple(f"m{model}" for model in range(votes.shape[1]))
    columns = {"id": pa.array([str(row) for row in range(len(votes))], pa.large_string())}
    for index, model in enumerate(models):
        columns[f"pred_{model}"] = votes[:, index]
        if confidence is not None:
            columns[f"conf_{model}"] = confidence[:, index]
    for policy, picks in enumerate(hard):
        columns[f"policy_h{policy}"] = np.asarray(picks, np.int16)
    for policy, advice in enumerate(weighted):
        for index, model in enumerate(models):
            columns[f"policy_w{policy}__{model}"] = np.asarray(advice, float)[:, index]
    soft = tuple(f"w{policy}" for policy in range(len(weighted)))
    policies = (*(f"h{policy}" for policy in range(len(hard))), *soft)
    names = tuple(f"c{code}" for code in range(classes or max(votes.max(), truth.max(), 1) + 1))
    return Stream(Layout(models, names, policies, soft), pa.table(columns), truth)


def votes_with(errors, truth, classes, rng):
    """Votes that are wrong, at random among the other classes, with the given chances."""
    shape = len(truth), np.shape(errors)[-1]
    wrong = (truth[:, None] + rng.integers(1, classes, shape)) % classes
    return np.where(rng.random(shape) < errors, wrong, truth[:, None])


def independent(errors, rounds, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=rounds)
    return build(votes_with(errors, truth, classes, rng), truth)


def specialists(rounds, seed=0):
    """Each of 3 models errs 5% in its own context and 70% outside. h0 knows it; h1 is malicious."""
    rng = np.random.default_rng(seed)
    truth, context = rng.integers(3, size=(2, rounds))
    errors = np.where(context[:, None] == np.arange(3), 0.05, 0.7)
    return build(votes_with(errors, truth, 3, rng), truth, hard=[context, (context + 1) % 3])


def untidy(rounds=150, seed=0):
    """All that may be missing sometimes is: answers, advice, confidences, a whole round's votes."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=rounds)
    votes = votes_with([0.1, 0.3, 0.4, 0.6], truth, 3, rng)
    votes[rng.random(votes.shape) < 0.1] = -1
    votes[rng.random(rounds) < 0.05] = -1
    advice = rng.random(votes.shape) * (rng.random((rounds, 1)) < 0.9)
    confidence = np.where(rng.random(votes.shape) < 0.9, rng.random(votes.shape), np.nan)
    return build(votes, truth, [rng.integers(-1, 4, rounds)], [advice], confidence)

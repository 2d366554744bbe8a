"""CAMS one round at a time, as the paper writes it: the check on the block-wise code.

It is also the baseline of the speed benchmark. All that it shares with the product is the random
numbers, so that both play the same rounds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cams_core.strategies import draws
from cams_core.strategies.arrays import NONE, TIE, Codes, Flags, Floats
from cams_core.streams.stream import Stream


@dataclass(frozen=True)
class Run:
    """A value per round."""

    model: Codes
    probability: Floats
    queried: Flags
    mistakes: Flags


def plain_loop(
    stream: Stream, budget: int, seed: int = 0, adversarial: bool = False, regularise: bool = False
) -> Run:
    """q: expert weights. w: model weights. z: the query probability."""
    assert stream.truth is not None
    rounds, k, c = len(stream), len(stream.models), max(len(stream.classes), 2)
    m = len(stream.policies) + k
    all_votes = np.column_stack([stream.table[f"pred_{name}"] for name in stream.models])
    model_draws = draws.uniform(seed, "model/0", 0, rounds)
    query_draws = draws.uniform(seed, "query/0", 0, rounds)
    run = Run(np.full(rounds, NONE), np.zeros(rounds), *np.zeros((2, rounds), bool))
    expert_losses, spent, rho = np.zeros(m), 0, 1.0

    for row, advice in enumerate(_advice(stream)):
        t, votes, label = row + 1, all_votes[row], stream.truth[row]
        if regularise:
            s = ((advice - 1 / k) ** 2).sum(axis=1, keepdims=True)
            advice = (advice + s) / (1 + k * s)
        rate = math.sqrt(math.log(m) / t)
        if adversarial:
            rate = math.sqrt((t**-0.5 + rho / (c**2 * math.log(c))) * math.log(m) / rounds)
        q = np.exp(-rate * (expert_losses - expert_losses.min()))
        w = q / q.sum() @ advice

        answering = np.flatnonzero(votes != NONE)
        if not len(answering):
            run.mistakes[row] = label != NONE
            continue
        odds = w[answering]
        if not adversarial or not odds.any():
            odds = odds >= odds.max() * (1 - TIE)
        running = odds.cumsum()
        run.model[row] = answering[np.argmax(running > model_draws[row] * running[-1])]
        run.mistakes[row] = label not in (NONE, votes[run.model[row]])
        if (votes == votes[0]).all():
            continue

        against = (votes != np.arange(c)[:, None]) @ w
        rho = min(rho, against.min())
        if spent == budget:
            continue
        against = against[(against > 0) & (against < 1)]
        entropy = (against * np.log(1 / against)).sum() / (c * math.log(c))
        z = run.probability[row] = min(1, max(1 / math.sqrt(t), entropy))
        run.queried[row] = query_draws[row] < z
        if run.queried[row] and label != NONE:
            expert_losses += advice @ (votes != label) / z
            spent += 1
    return run


def _advice(stream: Stream) -> Iterator[Floats]:
    """A_t for each round, in one buffer. A policy that gives no advice spreads it evenly."""
    k, policies = len(stream.models), stream.policies
    # The extra last row is where the code NONE lands.
    picked = np.vstack([np.eye(k), np.full(k, 1 / k)])
    hard = [index for index, name in enumerate(policies) if name not in stream.layout.weighted]
    picks = np.empty((len(stream), len(hard)), int)
    for column, index in enumerate(hard):
        picks[:, column] = stream.table[f"policy_{policies[index]}"]
    weighted = {
        policies.index(name): np.nan_to_num(
            np.column_stack([stream.table[f"policy_{name}__{model}"] for model in stream.models])
        )
        for name in stream.layout.weighted
    }
    advice = np.vstack([np.zeros((len(policies), k)), np.eye(k)])
    for row in range(len(stream)):
        advice[hard] = picked[picks[row]]
        for index, weights in weighted.items():
            total = weights[row].sum()
            advice[index] = weights[row] / total if total else 1 / k
        yield advice

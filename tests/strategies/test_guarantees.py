"""What each strategy promises, on a stream built to show it."""

from dataclasses import replace
from math import log, sqrt

import numpy as np
import pytest

from cams_core.selection.simulation import simulate
from cams_core.strategies.erm import ErmSelector
from tests.strategies.built import build, independent, specialists

T = 2000
CONTEXTS = specialists(T)
ONE_GOOD = independent([0.9, 0.05, 0.9], T, classes=3)


def regret(result):
    """Against the best expert."""
    items = result.stream.layout.to_batch(result.stream.table)
    losses = items.advice.expect((items.votes != result.truth[:, None]).astype(float))
    return result.mistakes.sum() - losses.sum(axis=0).min()


def thresholds(models, rounds, perfect, noise=0.0):
    rng = np.random.default_rng(0)
    votes = rng.random((rounds, 1)) > (np.arange(models) + 0.5) / models
    return build(votes, votes[:, perfect] ^ (rng.random(rounds) < noise))


@pytest.mark.parametrize(
    "name",
    ["cams", "cams-max", "cams-random-policy", "cams-variance", "cams-adjusted", "cqbc", "ciwal"],
)
def test_contextual_strategies_find_the_good_policy_beside_a_malicious_one(name):
    assert regret(simulate(CONTEXTS, name, budget=150)) < 0.02 * T


def test_cams_spends_labels_better_than_its_random_ablation():
    def mean_regret(name):
        return np.mean([regret(simulate(CONTEXTS, name, 20, seed)) for seed in range(5)])

    assert mean_regret("cams") < mean_regret("cams-random") < 0.1 * T


def test_cams_regret_stops_growing_and_labels_grow_as_a_root():
    result = simulate(CONTEXTS, "cams", budget=T)
    advised = CONTEXTS.table["policy_h0"].to_numpy()
    assert (result.model[300:] == advised[300:]).all()
    assert result.labels_used < 3 * sqrt(T)


@pytest.mark.parametrize(
    ("name", "bound"),
    [
        ("hedge", 2 * sqrt(T * log(2))),
        ("cams-adversarial", 4 * sqrt(log(2) / 0.4) * sqrt(T * log(2))),
    ],
)
def test_drawing_withstands_a_stream_that_defeats_following_the_leader(name, bound):
    # Each round the leader is wrong, or the two are level.
    stream = build([[0, 1]] * T, np.arange(T) % 2)
    assert regret(simulate(stream, name, budget=T)) < bound < regret(simulate(stream, "random", T))


def test_cams_adjusted_makes_the_budget_last():
    close = independent([0.3] * 6, T)
    plain, paced = (simulate(close, name, budget=150) for name in ("cams", "cams-adjusted"))
    assert not plain.queried[-T // 4 :].any() and paced.queried[-T // 4 :].any()


def test_the_oracle_has_no_regret():
    assert regret(simulate(CONTEXTS, "oracle", budget=0)) == 0


def test_random_spreads_its_labels_evenly():
    result = simulate(ONE_GOOD, "random", budget=300)
    assert 120 < result.queried[: T // 2].sum() < 180 and regret(result) < 30


@pytest.mark.parametrize("name", ["qbc", "model-picker", "iwal", "aal"])
def test_active_rules_spend_nothing_where_the_models_agree(name):
    stream = thresholds(models=3, rounds=T, perfect=0, noise=0.05)
    result = simulate(stream, name, budget=200)
    assert not result.queried[~stream.layout.to_batch(stream.table).disputed].any()
    assert regret(result) < 10


def test_model_picker_keeps_its_bounds():
    result = simulate(ONE_GOOD, "model-picker", budget=T)
    assert regret(result) < 2 * sqrt(2 * T * log(3))
    assert result.labels_used < sqrt(2 * T * log(3)) * (1 + 4 * 3 / 0.85)


@pytest.mark.parametrize("name", ["iwal", "aal", "aal-round-robin"])
def test_elimination_keeps_the_best_model_and_stops_asking(name):
    stream = independent([0.6, 0.6, 0.1, 0.6], 2 * T)
    result = simulate(stream, name, 2 * T, families={"a": ["m0", "m1"], "b": ["m2", "m3"]})
    assert (result.model[-T // 2 :] == 2).all() and not result.queried[-T // 2 :].any()


def test_aal_round_robin_pays_for_each_family():
    stream = independent([0.1, 0.6] * 4, T)
    families = {str(index): [f"m{2 * index}", f"m{2 * index + 1}"] for index in range(4)}
    alone = simulate(independent([0.1, 0.6], T), "aal", T).labels_used
    assert (
        simulate(stream, "aal-round-robin", T, families=families).queried[: T // 2].sum()
        > 3 * alone
    )


def test_voting_beats_every_one_of_equal_independent_models():
    stream = independent([0.3] * 9, T)
    # Five or more of nine err with chance 0.0988.
    assert simulate(stream, "majority").loss == pytest.approx(0.0988, abs=0.015)
    assert simulate(stream, "online-bagging", budget=100).loss < 0.25


@pytest.mark.parametrize(
    ("name", "stream", "bound"),
    [
        ("exp3", ONE_GOOD, 2 * sqrt(T * 3 * log(3))),
        ("exp4", CONTEXTS, sqrt(2 * T * 3 * log(5))),
    ],
)
def test_bandits_keep_their_regret_bounds(name, stream, bound):
    assert regret(simulate(stream, name, budget=T)) < bound < regret(simulate(stream, name, 0))


def test_exp4p_keeps_its_bound_where_not_learning_breaks_it():
    rounds = 1500
    stream = independent([1.0, 0.0], rounds)
    bound = 6 * sqrt(2 * rounds * log(2 / 0.05))
    assert regret(simulate(stream, "exp4p", rounds)) < bound < regret(simulate(stream, "exp4p", 0))


def test_exp4p_round_robin_learns_the_best_of_each_family():
    stream = independent([0.9, 0.1, 0.9, 0.1], 1500)
    families = {"a": ["m0", "m1"], "b": ["m2", "m3"]}
    late = simulate(stream, "exp4p-round-robin", 1500, families=families).model[-600:]
    assert (late[0::2] == 3).mean() > 0.9 and (late[1::2] == 1).mean() > 0.9


def test_regressor_elimination_ends_on_the_regressor_that_is_true():
    rng, rounds = np.random.default_rng(0), 1500
    truth, context = rng.integers(2, size=(2, rounds))
    right = context[:, None] == np.arange(2)
    votes = np.where(right, truth[:, None], 1 - truth[:, None])
    by_policy = build(votes, truth, hard=[context, 1 - context])
    by_confidence = build(votes, truth, confidence=right.astype(float))
    for stream in by_policy, by_confidence:
        result = simulate(stream, "regressor-elimination", rounds)
        assert result.mistakes[-400:].mean() < 2 / sqrt(rounds)


def test_erm_error_is_within_its_bound():
    errors = np.linspace(0.3, 0.45, 8)
    for seed in range(3):
        result = simulate(independent(errors, 2000, seed=seed), "erm", 1000, seed)
        erm = ErmSelector(result.setup)
        for answer in result.feedback:
            erm.learn(answer)
        assert (abs(erm.errors() - errors) <= erm.bounds()).all()


def test_ms_active_is_a_binary_search_on_thresholds():
    result = simulate(thresholds(models=32, rounds=T, perfect=11), "ms-active", budget=100)
    assert result.labels_used == 5 and not result.mistakes[~result.queried].any()


def test_ms_active_asks_for_no_item_without_a_label():
    stream = thresholds(models=8, rounds=200, perfect=2)
    stream = replace(stream, truth=np.where(np.arange(200) < 100, -1, stream.truth))
    result = simulate(stream, "ms-active", budget=100)
    assert result.labels_used == result.queried.sum() == 3

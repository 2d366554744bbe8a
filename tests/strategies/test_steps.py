"""A step of each strategy, worked by hand.

Three models vote (0, 1, 1), and one policy names model 0. The label 0 was asked in round 1 at
z = 1/2, and was shown model 1 with chance 1/4. So ℓ = (0, 1, 1), and Aℓ/z = (0, 0, 2, 2).
"""

from dataclasses import replace
from math import exp, log, sqrt

import numpy as np
import pytest
from pytest import approx

from cams_core.strategies import example
from cams_core.strategies.base import Feedback
from cams_core.strategies.batch import Advice
from cams_core.strategies.cams import disagreement
from cams_core.strategies.online_bagging import BaggingSelector
from cams_core.strategies.registry import STRATEGIES
from cams_core.strategies.regularised import RegularisedAdvice

ITEM = example.items([[0, 1, 1]], picks=[[0]])
ROUND = example.run_state(t=64, spent=1, budget=50)


def step(name, items=ITEM, run_state=ROUND, labels=1, **changes):
    entry = STRATEGIES[name]
    player = entry.build(example.setup(models=3, policies=1, **changes))
    label = -1 if entry.right_wrong else 0
    for position in range(labels):
        player.learn(Feedback(position, ITEM, label, 0.5, model=1, classes=2, propensity=0.25))
    return player.decide(items, run_state)


def shares(*weights):
    return np.array(weights) / sum(weights)


def entropy(share):
    return -(share * log(share) + (1 - share) * log(1 - share)) / log(2)


def cams_weights(rate):
    return shares(2, exp(-2 * rate), exp(-2 * rate))


W = cams_weights(sqrt(log(4) / 64))


@pytest.mark.parametrize(
    ("weights", "value"), [([0.5, 0.5], 0.5), ([0.9, 0.1], 0.234498), ([0.5, 0.3, 0.2], 0.235073)]
)
def test_disagreement_check_values(weights, value):
    votes = np.arange(len(weights))[None]
    assert disagreement(votes, np.array([weights]), len(weights)) == approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "z"),
    [
        ("cams", entropy(W[0]) / 2),
        ("cams-variance", W[0] * (1 - W[0])),
        ("cams-random", 50 / 100),
        ("cams-adjusted", entropy(W[0]) / 2 * (49 / 36) * (64 / 1)),
    ],
)
def test_cams_and_its_query_rules(name, z):
    decided = step(name)
    assert decided.model_weights[0] == approx(W)
    assert (decided.model[0], decided.probability[0]) == (0, approx(z))


def test_cams_adjusted_keeps_its_frozen_scale():
    decided = step("cams-adjusted", run_state=replace(ROUND, carry={"scale": 0.1}))
    assert decided.probability[0] == approx(entropy(W[0]) / 2 * 0.1)


def test_cams_adversarial():
    decided = step("cams-adversarial", run_state=replace(ROUND, carry={"rho": 0.6}))
    weights = cams_weights(sqrt(1 / 8 + 0.6 / (4 * log(2))) * sqrt(log(4) / 100))
    assert decided.model_weights[0] == approx(weights)
    assert decided.carry["rho"][0] == approx(1 - weights[0])


def test_cams_max_has_no_disagreement_left_but_the_floor():
    decided = step("cams-max", ITEM[np.zeros(30, int)])
    assert (decided.model_weights == [1, 0, 0]).all()
    assert decided.probability[0] == approx(1 / 8)


def test_cams_random_policy_heeds_each_expert_as_often_as_its_weight():
    decided = step("cams-random-policy", ITEM[np.zeros(3000, int)])
    assert set(decided.model_weights.ravel()) == {0, 1}
    expected = decided.expert_weights[:, :2].sum(axis=1).mean()
    assert (decided.model == 0).mean() == approx(expected, abs=0.03)


def test_regularised_advice():
    # s = 2/3, so a sure row becomes (5, 2, 2)/9, and Aℓ/z is 8/9 for the right and 14/9 otherwise.
    behind = exp(-sqrt(log(4) / 64) * 6 / 9)
    expected = shares(10 + 4 * behind, 4 + 7 * behind, 4 + 7 * behind)
    assert step("cams", regularise=True).model_weights[0] == approx(expected)


def test_regularised_weighted_advice():
    advice = Advice(np.array([[-1]]), {0: np.array([[0.75, 0.25]])}, models=2)
    assert RegularisedAdvice(advice).dense()[0, 0] == approx([0.875 / 1.25, 0.375 / 1.25])


def test_oracle_ignores_the_labels_that_it_paid_for():
    decided = step("oracle", hindsight=(example.items([[0, 0, 1]], [[0]]), np.array([1])))
    assert (decided.model[0], decided.probability[0]) == (2, 1 / 8)


@pytest.mark.parametrize(
    ("name", "weights", "z"),
    [
        ("random", [1, 0, 0], 0.5),
        ("erm", [1, 0, 0], 0.5),
        ("qbc", [1, 0, 0], entropy(1 / 3)),
        ("cqbc", [1, 0, 0], entropy(1 / 3)),
        ("ciwal", [1, 0, 0], 1),
        ("iwal", [1 / 3] * 3, 1),
        ("aal", [1 / 3] * 3, 1),
    ],
)
def test_followers_of_the_leader(name, weights, z):
    decided = step(name)
    assert decided.model_weights[0] == approx(weights)
    assert (decided.model[0], decided.probability[0]) == (0, approx(z))


@pytest.mark.parametrize("name", ["cqbc", "ciwal"])
def test_contextual_baselines_follow_advice_between_equally_accurate_models(name):
    items = example.items([[0, 1, 0]] * 2, picks=[[1], [2]])
    assert step(name, items, labels=0).model.tolist() == [1, 2]


# IWAL's gap of 2 first exceeds √((8/t) ln(360 t(t+1))) at t = 25, and AAL's gap of d first exceeds
# √(2d ln(60 d(d+1))) at d = 21.
@pytest.mark.parametrize(("name", "labels"), [("iwal", 25), ("ciwal", 25), ("aal", 21)])
def test_the_label_that_ends_the_asking(name, labels):
    assert step(name, labels=labels - 1).probability[0] == 1
    assert step(name, labels=labels).probability[0] == 0


def test_aal_round_robin_teaches_only_the_family_in_turn():
    def asks(labels):
        families = ((0, 1), (1, 2))
        items, run_state = (
            example.items([[0, 1, 1]] * 2, [[0]] * 2),
            example.run_state(t=2, budget=50),
        )
        decided = step("aal-round-robin", items, run_state, labels, families=families, horizon=1000)
        return decided.probability.tolist()

    # The first family has the even rounds, and needs 20 labels. The second never disagrees.
    assert (asks(39), asks(40)) == ([1, 0], [0, 0])


def test_aal_round_robin_ends_with_a_final_between_the_families():
    items, families = ITEM[np.zeros(2, int)], ((0,), (1, 2))
    decided = step("aal-round-robin", items, example.run_state(t=50), families=families)
    assert decided.probability.tolist() == [0, 1]


def test_model_picker():
    rate = sqrt(log(3) / 128)
    weights = shares(1, exp(-2 * rate), exp(-2 * rate))
    decided = step("model-picker")
    assert decided.model_weights[0] == approx(weights)
    assert decided.probability[0] == approx(weights[0] * (1 - weights[0]))
    assert step("model-picker", run_state=example.run_state(t=1)).probability == approx(
        sqrt(log(3) / 2)
    )


def test_hedge_draws_by_its_weights():
    behind = exp(-sqrt(log(3) / 4) * 4)
    decided = step("hedge", ITEM[np.zeros(3000, int)], labels=4)
    assert decided.model_weights[0] == approx(shares(1, behind, behind))
    assert np.bincount(decided.model) / 3000 == approx(shares(1, behind, behind), abs=0.03)


def test_online_bagging_counts_labels_poisson_times():
    counts = []
    for t in range(1, 300):
        bag = BaggingSelector(example.setup(policies=1))
        bag.learn(example.answer(ITEM, label=0, t=t))
        assert (bag.mistakes == bag.labels * [0, 1, 1]).all()
        counts.extend(bag.labels.ravel().astype(int))
    poisson = np.array([1, 1, 1 / 2, 1 / 6]) / exp(1)
    assert np.bincount(counts)[:4] / len(counts) == approx(poisson, abs=0.03)


def test_majority():
    decided = step("majority")
    assert (ITEM.vote_of(decided.model)[0], decided.probability[0]) == (1, 0)


def test_exp3_charges_the_shown_model_alone():
    weights = shares(1, exp(-4 * sqrt(log(3) / 3)), 1)
    decided = step("exp3")
    assert decided.model_weights[0] == approx(weights)
    assert decided.propensity[0] == approx(weights[decided.model[0]])


def test_exp4():
    assert step("exp4").model_weights[0] == approx(shares(2, exp(-4 * sqrt(2 * log(4) / 3)), 1))


def test_a_bandit_draws_among_the_models_that_answer():
    decided = step("exp3", example.items([[0, -1, 1]], [[0]]))
    assert decided.propensity[0] == approx(0.5)


def test_exp4p():
    player = STRATEGIES["exp4p"].build(example.setup(models=2, policies=1))
    item, floor = example.items([[0, 1]], [[0]]), sqrt(log(3) / 200)
    p = (1 - 2 * floor) * np.array([2 / 3, 1 / 3]) + floor
    player.learn(example.verdict(item, model=1, right=True, propensity=p[1]))
    bonus = sqrt(log(3 / 0.05) / 200)
    first, second = exp(floor / 2 * bonus / p[0]), exp(floor / 2 * (1 + bonus) / p[1])
    expected = (1 - 2 * floor) * shares(2 * first, second) + floor
    assert player.decide(item, example.run_state(t=2, budget=100)).model_weights[0] == approx(
        expected
    )


def test_exp4p_round_robin_takes_turns_and_all_learn():
    player = STRATEGIES["exp4p-round-robin"].build(example.setup(4, families=((0, 1), (2, 3))))
    items = example.items([[0, 0, 1, 0]] * 2)
    player.learn(example.verdict(items[:1], model=2, right=True, propensity=0.01, t=2))
    even, odd = player.decide(items, example.run_state(t=4, budget=100)).expert_weights
    assert even == approx([0.5, 0.5, 0, 0])
    assert odd[:2].sum() == 0 and odd[2] > 0.85


def test_erm_leaves_a_small_family_only_for_more_than_the_bounds_differ():
    def follows(gap):
        setup = example.setup(models=4, families=((0,), (1, 2, 3)))
        player, item = STRATEGIES["erm"].build(setup), example.items([[0, 1, 0, 0]])
        for label in [1] * gap + [2] * (100 - gap):
            player.learn(example.answer(item, label))
        return player.decide(item, ROUND).model[0]

    # √(ln 240 / 200) − √(ln 80 / 200) = 0.0175
    assert (follows(gap=1), follows(gap=2)) == (0, 1)


def test_ms_active_asks_for_the_even_split_in_the_cheaper_family():
    # The first family can only be peeled one model at a time (ρ = 1/2); the second halves (5/6).
    votes = np.hstack([np.eye(4, dtype=int), [[0, 0, 0, 1], [0, 0, 1, 1], [0, 1, 1, 1], [0] * 4]])
    items = example.items(votes)
    setup = example.setup(8, families=((0, 1, 2, 3), (4, 5, 6, 7)), hindsight=(items, votes[:, 5]))
    decided = STRATEGIES["ms-active"].build(setup).decide(items, example.run_state())
    assert decided.probability.tolist() == [0, 1, 1, 0]
    assert decided.model_weights[:, 4:].tolist() == [
        [0, 1, 0, 0],
        [0.25] * 4,
        [0.5, 0.5, 0, 0],
        [0, 1, 0, 0],
    ]


def test_regressor_elimination_spreads_over_actions_not_over_regressors():
    assert step("regressor-elimination").model_weights[0] == approx([1 / 3] * 3)
    in_smallest = step("regressor-elimination", families=((0, 1, 2), (1, 2)))
    assert in_smallest.model_weights[0] == approx([0, 0.5, 0.5])

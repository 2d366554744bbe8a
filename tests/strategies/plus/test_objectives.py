"""An objective steers what cams-plus asks and predicts, and so the router."""

import numpy as np
import pytest

from cams_core import simulate
from cams_core.selection.objective import find_objective
from cams_core.selection.router import Router
from cams_core.strategies.base import RunState
from cams_core.strategies.plus import CamsPlus
from tests.strategies.built import build


def lopsided(rounds=3000):
    """4% are c1. Three cautious models find a fifth of them; an eager one finds most."""
    random = np.random.default_rng(0)
    truth = random.random(rounds) < 0.04
    says_rare = np.where(truth[:, None], [0.2, 0.2, 0.2, 0.85], [0.003, 0.003, 0.003, 0.12])
    return build(random.random(says_rare.shape) < says_rare, truth)


STREAM = lopsided()
ITEMS = STREAM.layout.to_batch(STREAM.table)


def routed(objective):
    result = simulate(STREAM, budget=60, objective=objective)
    return result, ITEMS.vote_of(Router.fit(result.evidence()).choose(ITEMS))


def score(objective, predictions):
    return find_objective(objective, STREAM.classes).score(predictions, STREAM.truth[None])[0]


def test_each_objective_wins_by_its_own_measure():
    (plain, by_accuracy), (result, by_balance) = routed("accuracy"), routed("balanced-accuracy")
    both = np.column_stack([by_accuracy, by_balance])
    assert np.diff(score("accuracy", both)) < -0.03
    assert np.diff(score("balanced-accuracy", both)) > 0.1
    best_model = score("balanced-accuracy", ITEMS.votes).max()
    assert score("balanced-accuracy", both)[1] > best_model - 0.02
    assert result.score > score("balanced-accuracy", plain.prediction[:, None]) + 0.1


@pytest.mark.parametrize("objective", ["macro-f1", "f1:c1"])
def test_the_router_beats_every_model_on_f1(objective):
    assert score(objective, routed(objective)[1][:, None]) > score(objective, ITEMS.votes).max()


def test_the_scorer_decides_as_the_strategy_and_the_risk_is_of_the_class_predicted():
    result = simulate(STREAM, budget=30, objective="balanced-accuracy")
    strategy = CamsPlus(result.setup)
    for answer in result.feedback:
        strategy.learn(answer)
    restored = CamsPlus(result.setup)
    assert restored.restore(strategy.snapshot())
    decisions = restored.decide(ITEMS, RunState(0, 30, 30, len(ITEMS), 2, 0))
    np.testing.assert_array_equal(decisions.model, strategy.scorer.choose(ITEMS, 0.5))
    np.testing.assert_array_equal(decisions.model, decisions.model_weights.argmax(axis=1))
    long_shots = (ITEMS.vote_of(decisions.model) == 1) & (ITEMS.votes.sum(axis=1) == 1)
    assert decisions.risk[long_shots].mean() > 0.5

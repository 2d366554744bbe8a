"""What every strategy in the registry must keep to."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from cams_core.errors import InputError
from cams_core.selection import engine
from cams_core.selection.simulation import simulate
from cams_core.strategies import example, registry
from cams_core.strategies.base import Change, Feedback, RunState
from cams_core.strategies.registry import STRATEGIES
from tests.strategies.built import build, independent, untidy

STREAM = untidy(rounds=80)
FAMILIES = {"first": ["m0", "m1"], "second": ["m1", "m2", "m3"]}
BUDGET = 12
ONLINE = [name for name, entry in STRATEGIES.items() if not entry.simulate_only]

every = pytest.mark.parametrize("name", STRATEGIES)
every_online = pytest.mark.parametrize("name", ONLINE)


def run(name, stream=STREAM, budget=BUDGET, seed=1):
    return simulate(stream, name, budget, seed, families=FAMILIES)


def assert_same(one, other, rounds=slice(None)):
    np.testing.assert_array_equal(one.model[rounds], other.model[rounds])
    np.testing.assert_array_equal(one.queried[rounds], other.queried[rounds])
    np.testing.assert_allclose(one.probability[rounds], other.probability[rounds], atol=1e-6)


def relabelled(rows):
    return replace(STREAM, truth=np.where(rows, (STREAM.truth + 1) % 3, STREAM.truth))


def taught(name, feedback):
    items = STREAM.layout.to_batch(STREAM.table)
    hindsight = (items, STREAM.truth) if STRATEGIES[name].simulate_only else None
    player = STRATEGIES[name].build(replace(run("majority").setup, hindsight=hindsight))
    for answer in feedback:
        player.learn(answer)
    return player, items


def assert_sound(decisions, items):
    answers = items.answered.any(axis=1)
    assert ((items.vote_of(decisions.model) >= 0) == answers).all()
    assert ((decisions.model >= 0) == answers).all()
    assert (decisions.probability >= 0).all()
    assert ((decisions.risk > -1e-6) & (decisions.risk < 1 + 1e-6)).all()
    assert decisions.expert_weights.shape == (len(items), items.advice.experts)
    for weights in decisions.expert_weights, decisions.model_weights:
        assert (weights >= 0).all()
        np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-5)


RUN_STATE = RunState(start=0, spent=0, budget=BUDGET, horizon=len(STREAM), classes=3, seed=1)


@every
@pytest.mark.parametrize("budget", [0, 3])
def test_the_budget_is_kept(name, budget):
    result = run(name, budget=budget)
    assert result.labels_used == result.queried.sum() <= budget
    spent_before = result.queried.cumsum() - result.queried
    assert not result.probability[spent_before == budget].any()


@every
def test_the_same_seed_gives_the_same_run(name):
    assert_same(run(name), run(name))


@every
@pytest.mark.parametrize("block", [1, 7])
def test_block_cuts_do_not_matter(name, block, monkeypatch):
    usual = run(name)
    monkeypatch.setattr(engine, "SMALLEST_BLOCK", block)
    monkeypatch.setattr(engine, "LARGEST_BLOCK", block)
    assert_same(usual, run(name))


@pytest.mark.parametrize("name", [name for name in STRATEGIES if name != "oracle"])
def test_no_unpaid_label_is_seen(name):
    result = run(name)
    assert_same(result, run(name, relabelled(~result.queried)))


@every_online
def test_a_round_is_predicted_before_its_label(name):
    result = run(name)
    cut = np.flatnonzero(result.queried)[2] if result.labels_used else 0
    assert_same(result, run(name, relabelled(np.arange(len(STREAM)) >= cut)), slice(cut + 1))


@pytest.mark.parametrize("name", [name for name in ONLINE if STRATEGIES[name].right_wrong])
def test_a_bandit_learns_only_right_or_wrong(name):
    result = run(name)
    third_class = 3 - result.truth - result.prediction
    other_truth = np.where(result.mistakes & result.queried, third_class, result.truth)
    assert (other_truth != result.truth).any()
    assert_same(result, run(name, replace(STREAM, truth=other_truth)))


@every
def test_deciding_is_pure_and_sound(name):
    player, items = taught(name, run(name).feedback)
    twin = copy.deepcopy(player)
    player.decide(items[40:], replace(RUN_STATE, start=40, spent=5))
    first, second = player.decide(items, RUN_STATE), twin.decide(items, RUN_STATE)
    assert_sound(first, items)
    np.testing.assert_array_equal(first.model, second.model)
    np.testing.assert_array_equal(first.probability, second.probability)


@every_online
def test_late_brought_and_bare_answers_are_taken(name):
    items = STREAM.layout.to_batch(STREAM.table)
    brought = [Feedback(row, items[row : row + 1], 1, 1.0, -1, 3) for row in range(50, 80)]
    late = run(name).feedback[::-1]
    bare = [replace(answer, label=-1) for answer in late[:1]]
    player, _ = taught(name, [*brought[:15], *bare, *late[1:], *brought[15:]])
    assert_sound(player.decide(items, RUN_STATE), items)


@every_online
def test_a_class_that_no_model_knows_is_taken(name):
    feedback = [replace(answer, label=3, classes=4) for answer in run("random").feedback]
    player, items = taught(name, feedback)
    assert_sound(player.decide(items, replace(RUN_STATE, classes=4)), items)


@every
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("stream", "loss"),
    [
        pytest.param(independent([0.0], rounds=20), 0, id="one model"),
        pytest.param(independent([1.0, 1.0], rounds=1), 1, id="one round"),
        pytest.param(build([[0, 0]] * 9, [0] * 9, classes=1), 0, id="one class"),
        pytest.param(build([[-1, -1]] * 9, [0] * 9), 1, id="no answers"),
    ],
)
def test_the_smallest_streams(name, stream, loss):
    assert simulate(stream, name, budget=5).loss == loss


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"no strategy 'exp5'.*exp4"):
        registry.find("exp5")


@every_online
@pytest.mark.parametrize("stream", [STREAM, independent([0.3], 80, classes=3)], ids=["four", "one"])
@pytest.mark.slow
def test_a_restored_snapshot_goes_on_as_the_original(name, stream):
    result, items = simulate(stream, "random", 60), stream.layout.to_batch(stream.table)
    original, restored = (STRATEGIES[name].build(result.setup) for _ in range(2))
    original.notice(Change(0, 0))
    for answer in result.feedback[:-10]:
        original.learn(answer)
    saved = original.snapshot()
    for damaged in (b"", b"not an archive", saved[:-40], saved[:200] + bytes(50) + saved[250:]):
        assert not restored.restore(damaged)
    assert restored.restore(saved)
    for answer in result.feedback[-10:]:
        original.learn(answer)
        restored.learn(answer)
    one, other = (each.decide(items, RUN_STATE) for each in (original, restored))
    for part in ("model", "probability", "expert_weights", "risk"):
        np.testing.assert_allclose(getattr(one, part), getattr(other, part), atol=1e-9)


@pytest.mark.parametrize("name", ["cams-plus", "cams", "aal"])
def test_a_snapshot_of_other_models_is_refused(name):
    setup = run("majority").setup
    narrower = simulate(independent([0.1, 0.2], 80, classes=3), "majority").setup
    assert not STRATEGIES[name].build(setup).restore(STRATEGIES[name].build(narrower).snapshot())


def test_a_model_is_not_blamed_for_an_item_that_it_was_not_run_on():
    item = replace(example.items([[0, 1, -1, -1]]), not_run=np.array([[0, 0, 0, 1]], bool))
    np.testing.assert_allclose(example.answer(item, label=0).losses, [0, 1, 1, 2 / 3])

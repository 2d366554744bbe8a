"""What cams-plus does when it is told that the stream or its models have changed."""

from dataclasses import replace

import numpy as np
import pytest

from cams_core import simulate
from cams_core.strategies import example
from cams_core.strategies.arrays import NOT_RUN
from cams_core.strategies.base import Change, Feedback, RunState, Sample
from cams_core.strategies.plus import CamsPlus
from tests.strategies.built import build, votes_with

CHANGE, END = 1000, 2000
LATER = RunState(CHANGE + 100, spent=150, budget=200, horizon=END, classes=4, seed=0)


def live(before, after):
    """A strategy that has 150 labels from before the change. None is a model that is not run."""
    random = np.random.default_rng(0)
    truth = random.integers(4, size=END)
    errors = np.repeat(np.array([before, after], float), CHANGE, axis=0)
    stream = build(np.where(np.isnan(errors), NOT_RUN, votes_with(errors, truth, 4, random)), truth)
    items, past = stream.layout.to_batch(stream.table), np.arange(CHANGE)
    setup = example.setup(len(before), classes=4, horizon=END)
    strategy = CamsPlus(replace(setup, sample=lambda: Sample(items[past], past)))
    teach(strategy, items, truth, range(0, 900, 6))
    return strategy, items, truth


def teach(strategy, items, truth, positions):
    for at in positions:
        strategy.learn(Feedback(at, items[at : at + 1], truth[at], 1.0, 0, 4))


def later(strategy, items, truth):
    rest = items[LATER.start :]
    decisions = strategy.decide(rest, LATER)
    return decisions, (rest.vote_of(decisions.model) != truth[LATER.start :]).mean()


def test_after_an_alarm_it_follows_the_votes_since_and_asks_sooner():
    strategy, items, truth = live([0.05, 0.3, 0.3, 0.5], [0.5, 0.3, 0.3, 0.05])
    unaware, loss_unaware = later(strategy, items, truth)
    strategy.notice(Change(LATER.start, CHANGE, 0, items[CHANGE : LATER.start]))
    aware, loss = later(strategy, items, truth)
    assert loss < 0.5 * loss_unaware
    assert aware.probability[:100].sum() > 1.5 * unaware.probability[:100].sum()


def test_after_an_alarm_a_few_new_labels_outweigh_many_old_ones():
    losses = []
    for told in (False, True):
        strategy, items, truth = live([0.05, 0.5], [0.5, 0.05])  # the votes cannot show this
        if told:
            strategy.notice(Change(CHANGE + 1, CHANGE))
        teach(strategy, items, truth, CHANGE + np.flatnonzero(items.disputed[CHANGE:])[:12])
        losses.append(later(strategy, items, truth)[1])
    assert losses[1] < 0.6 * losses[0]


def test_a_newcomer_that_is_best_is_soon_followed():
    strategy, items, truth = live([0.3, 0.35, 0.4, None], [0.3, 0.35, 0.4, 0.02])
    strategy.notice(Change(CHANGE, CHANGE, 3))
    teach(strategy, items, truth, range(CHANGE, CHANGE + 20))
    decisions, loss = later(strategy, items, truth)
    assert loss < 0.06
    assert decisions.expert_weights[0].argmax() == 3


def test_once_the_leader_is_retired_the_next_best_leads():
    strategy, items, truth = live([0.02, 0.15, 0.5, 0.5], [None, 0.15, 0.5, 0.5])
    strategy.notice(Change(CHANGE, CHANGE, 0, retired=True))
    decisions, loss = later(strategy, items, truth)
    assert loss < 0.17
    assert decisions.expert_weights[0].argmax() == 1


@pytest.mark.parametrize("strategy", ["cams-plus", "cams"])
def test_no_label_is_bought_where_no_model_ever_answers(strategy):
    assert simulate(build([[-1, -1]] * 200, [0, 1] * 100), strategy).labels_used == 0

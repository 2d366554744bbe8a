import itertools
import math

import numpy as np
import pytest

from cams_core.selection.guarantee.proof import Proof
from cams_core.strategies.arrays import NONE

ITEMS = 6


def random_history(seed, classes):
    """A proof after draws, changed suggestions and answers in any order, and its draws in full."""
    random, proof, draws, answers = np.random.default_rng(seed), Proof(), [], {}
    for _ in range(3):
        suggested = np.where(random.random(ITEMS) < 0.8, 0, random.integers(classes, size=ITEMS))
        pool = random.random(ITEMS) < 0.9
        pool[list(answers)] = False
        proof.start_period(suggested.astype(np.int16), pool)
        for _ in range(random.integers(3)):
            if not pool.any():
                break
            proof.mistakes(ITEMS, 1.0)  # fills the cache, which the steps below must keep right
            tickets = (1.05 + random.random(ITEMS)) * pool
            position = int(random.choice(np.flatnonzero(pool)))
            if random.random() < 0.8:
                draws.append((suggested, pool.copy(), position, tickets[position], tickets.sum()))
                proof.draw(position, tickets[position], tickets.sum())
            else:
                proof.remove(position)
            pool[position] = False
            for label in random.choice([0, 0, 0, 1, None], random.integers(3)):
                proof.answer(position, label)
                answers[position] = label
                if label is None:
                    del answers[position]
    return proof, draws, answers


def most_mistakes(best, draws, answers, classes, threshold):
    """By trying every labeling, straight from the definition of the product."""
    choices = [[answers[at]] if at in answers else range(classes) for at in range(ITEMS)]
    most = 0
    for truth in map(np.array, itertools.product(*choices)):
        evidence = sum(
            (suggested != truth)[pool].sum() / total
            + math.log(1 - (suggested[at] != truth[at]) / ticket)
            for suggested, pool, at, ticket, total in draws
        )
        if evidence < threshold:
            most = max(most, sum(best[at] != truth[at] for at in range(ITEMS) if at not in answers))
    return most


@pytest.mark.parametrize("threshold", [0.1, 0.5])
def test_the_bound_covers_every_labeling_that_is_not_ruled_out(threshold):
    exact = 0
    for seed in range(80):
        classes = 2 + (seed % 4 == 0)
        proof, draws, answers = random_history(seed, classes)
        bound = proof.mistakes(ITEMS, threshold)
        truly = most_mistakes(proof.best, draws, answers, classes, threshold)
        assert bound >= truly
        exact += bound == truly < ITEMS - len(answers)
        for allowed in range(ITEMS + 1):
            assert (proof.shortfall(ITEMS, threshold, allowed) is None) == (bound <= allowed)
    assert exact >= 10  # it is no trivial bound either


def audited(items=100, draws=30):
    proof = Proof()
    proof.start_period(np.zeros(items, np.int16), np.ones(items, bool))
    for position in range(draws):
        proof.draw(position, 1.5, 1.5 * (items - position))
        proof.answer(position, 0)
    return proof


def test_with_no_draw_every_unanswered_item_may_be_wrong():
    proof = Proof()
    proof.answer(3, 1)
    assert proof.mistakes(10, 3.0) == 9


def test_items_that_came_later_count_as_mistakes():
    proof = audited()
    assert proof.mistakes(107, 3.0) == proof.mistakes(100, 3.0) + 7


def test_an_answer_that_is_missing_or_names_no_class_counts_as_a_mistake():
    proof = audited()
    right = proof.mistakes(100, 3.0)
    proof.answer(0, 1)
    found = proof.mistakes(100, 3.0)
    assert found > right
    for label in None, NONE:
        proof.answer(0, label)
        assert proof.mistakes(100, 3.0) == found + 1
    proof.answer(0, 0)
    assert proof.mistakes(100, 3.0) == right


def test_a_changed_suggestion_loses_the_evidence_on_the_old_one():
    proof = audited()
    before = proof.mistakes(100, 3.0)
    proof.start_period((np.arange(100) >= 95).astype(np.int16), np.arange(100) >= 30)
    assert proof.mistakes(100, 3.0) == before + 5

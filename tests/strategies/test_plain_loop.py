"""The block-wise CAMS plays exactly the rounds of the paper's loop."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_loop import plain_loop
from cams_core.selection.simulation import simulate
from tests.strategies.built import build, specialists, votes_with


@st.composite
def streams(draw):
    # With one model there is nothing to select, and every strategy audits it instead.
    rounds, models = draw(st.integers(1, 120)), draw(st.integers(2, 5))
    classes = draw(st.integers(2, 5))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    share = st.sampled_from([0, 0.2, 0.8])

    truth = rng.integers(classes, size=rounds)
    votes = votes_with(rng.random(models), truth, classes, rng)
    votes[rng.random(votes.shape) < draw(share)] = -1
    truth[1:][rng.random(rounds - 1) < draw(share)] = -1
    hard = [
        np.where(rng.random(rounds) < silence, -1, rng.integers(models, size=rounds))
        for silence in draw(st.lists(share, max_size=3))
    ]
    weighted = [
        np.where(rng.random(votes.shape) < silence, np.nan, rng.integers(4, size=votes.shape))
        for silence in draw(st.lists(share, max_size=2))
    ]
    return build(votes, truth, hard, weighted, classes=classes)


def assert_same_play(name, stream, budget, seed, regularise=False):
    result = simulate(stream, name, budget, seed, regularise=regularise)
    plain = plain_loop(stream, budget, seed, name == "cams-adversarial", regularise)
    np.testing.assert_array_equal(result.model, plain.model)
    np.testing.assert_array_equal(result.queried, plain.queried)
    np.testing.assert_array_equal(result.mistakes, plain.mistakes)
    np.testing.assert_allclose(result.probability, plain.probability, atol=1e-9)


@pytest.mark.parametrize("name", ["cams", "cams-adversarial"])
@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(streams(), st.integers(0, 60), st.integers(0, 1000), st.booleans())
def test_any_small_stream(name, stream, budget, seed, regularise):
    assert_same_play(name, stream, budget, seed, regularise)


@pytest.mark.parametrize("name", ["cams", "cams-adversarial"])
def test_a_stream_longer_than_the_largest_block(name):
    assert_same_play(name, specialists(5000), budget=80, seed=3)

"""The contract's last part: every strategy plays a session as it plays a simulation."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from cams_core import InputError, Store, simulate
from cams_core.strategies.registry import STRATEGIES
from tests.made_streams import truth_of
from tests.strategies.built import untidy

STREAM = untidy(rounds=50)
OPTIONS = {"budget": 8, "seed": 2, "shuffle": True, "families": {"a": ["m0", "m1"]}}


def label(session, count=None):
    truth, told = truth_of(STREAM), 0
    while told != count and (query := session.ask()):
        if query.right_wrong:
            session.tell(query, correct=query.prediction == truth[query.item_id])
        else:
            session.tell(query, truth[query.item_id])
        told += 1


@pytest.mark.parametrize(
    "name", [name for name in STRATEGIES if not STRATEGIES[name].simulate_only]
)
@pytest.mark.slow
def test_a_resumed_session_equals_the_simulation(name, store_path):
    session = Store(store_path).create("run", STREAM, name, **OPTIONS)
    label(session, count=4)
    waiting = session.ask()

    resumed = Store(store_path).open("run")
    assert resumed.ask() == waiting
    label(resumed)
    assert_frame_equal(resumed.rounds(), simulate(STREAM, name, **OPTIONS).rounds(), atol=1e-6)
    np.testing.assert_allclose(resumed.weights().sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("name", ["oracle", "ms-active"])
def test_strategies_that_need_the_whole_pool_only_simulate(name, store):
    with pytest.raises(InputError, match="simulation"):
        store.create("run", STREAM, name)

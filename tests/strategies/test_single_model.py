"""A stream with one model, where all that is left to learn is the risk."""

import numpy as np
import pandas as pd
import pytest

from cams_core import read_stream, simulate
from cams_core.strategies.registry import STRATEGIES

ITEMS = 1500
RANDOM = np.random.default_rng(0)
HARD = RANDOM.random(ITEMS) < 0.25
TRUTH = RANDOM.integers(2, size=ITEMS)
VOTES = TRUTH ^ (RANDOM.random(ITEMS) < np.where(HARD, 0.45, 0.03))
FRAME = pd.DataFrame({"pred_only": VOTES, "label": TRUTH})
SIGNS = {
    "conf_only": np.where(HARD, 0.6, 0.9) + 0.09 * RANDOM.random(ITEMS),
    "shop": np.where(HARD, "north", RANDOM.choice(["south", "east"], ITEMS)),
    "size": 3 * HARD + RANDOM.normal(size=ITEMS),
    "text": [f"{('a dull film', 'great fun')[y]} no. {row}" for row, y in enumerate(TRUTH)],
}


@pytest.mark.parametrize("column", SIGNS)
def test_the_risk_finds_the_mistakes(column):
    result = simulate(read_stream(FRAME.assign(**{column: SIGNS[column]})), budget=150)
    risk, wrong = result.risk[ITEMS // 2 :], result.mistakes[ITEMS // 2 :]
    assert risk[wrong].mean() > 1.8 * risk[~wrong].mean()
    assert risk.mean() == pytest.approx(wrong.mean(), abs=0.06)


@pytest.mark.parametrize("name", STRATEGIES)
def test_every_strategy_spends_its_budget_and_can_reach_every_round(name):
    result = simulate(read_stream(FRAME[:200]), name, budget=10)
    assert result.loss == pytest.approx((VOTES != TRUTH)[:200].mean())
    assert result.labels_used == (0 if name == "majority" else 10)
    assert result.probability[: np.flatnonzero(result.queried).max(initial=0)].all()

"""cams-plus learns whom to trust, and holds up when things go wrong."""

import numpy as np
import pytest

from benchmarks import trials
from cams_core import read_stream, simulate
from tests.made_streams import make_frame
from tests.strategies.plus.made import TOPICS, loss, specialists

RANDOM = np.random.default_rng(0)
SIDE = RANDOM.random(1200) < 0.5
SIZE = np.where(SIDE, 1, -1) * (0.1 + RANDOM.random(len(SIDE)))
LATE = slice(600, None)
CROWD = make_frame(1500, (0.9, 0.7, 0.6, 0.6, 0.4), classes=4).drop(columns="text")


@pytest.mark.parametrize(
    "context",
    [
        {"shop": np.where(SIDE, "north", "south")},
        {"size": SIZE},
        {"text": [f"{TOPICS[int(side)]} on day {row}" for row, side in enumerate(SIDE)]},
        {"conf_m0": np.where(SIDE, 0.9, 0.6), "conf_m1": np.where(SIDE, 0.6, 0.9)},
        {"policy_side": np.where(SIDE, "m0", "m1")},
    ],
    ids=lambda context: next(iter(context)),
)
@pytest.mark.slow
def test_it_learns_where_each_model_is_right(context):
    # Either model alone is wrong on 37% of the items.
    assert loss(specialists(SIDE).assign(**context), rounds=LATE) < 0.12


def test_it_learns_for_which_class_a_model_is_right():
    frame = make_frame(1200, (0.95, 0.7), classes=4).drop(columns="text")
    frame["pred_m0"] = frame["pred_m0"].mask(SIDE, "c0")
    best_single = frame.filter(like="pred_").ne(frame["label"], axis=0).mean().min()
    assert loss(frame, rounds=LATE) < 0.75 * best_single


def test_with_no_label_it_beats_the_majority():
    assert loss(CROWD, budget=0) < loss(CROWD, strategy="majority")


@pytest.mark.parametrize(
    "spoil",
    [trials.wrong_answers, trials.malicious_policies, trials.copied_model, trials.best_changes],
)
@pytest.mark.slow
def test_it_holds_up(spoil):
    spoilt = read_stream(spoil(CROWD, np.random.default_rng(1)))
    predicted = simulate(spoilt, "cams-plus", 60).rounds()["prediction"]
    assert predicted.ne(CROWD["label"]).mean() < 0.12  # the best model is wrong on 10%


def test_a_model_that_goes_bad_late_loses_its_weight():
    frame = CROWD.copy()
    frame.loc[1200:, "pred_m0"] = np.random.default_rng(2).choice(frame["label"].unique(), 300)
    late = slice(1200, None)
    assert loss(frame, rounds=late) < loss(frame.drop(columns="pred_m0"), rounds=late) + 0.04


def test_a_change_that_only_labels_can_show_is_noticed():
    frame = specialists(np.arange(2000) < 1000)
    assert loss(frame, budget=100, rounds=slice(1700, None)) < 0.3  # the old leader: 70%


@pytest.mark.slow
def test_more_labels_than_anchors_still_teach():
    frame = specialists(SIDE).assign(size=SIZE)
    assert loss(frame, budget=400, rounds=LATE) < 0.1


def test_the_risk_is_near_the_loss():
    result = simulate(read_stream(CROWD), "cams-plus", 150)
    assert result.risk[LATE].mean() == pytest.approx(result.mistakes[LATE].mean(), abs=0.04)
    doubtful = result.risk > np.quantile(result.risk, 0.8)
    assert result.mistakes[doubtful].mean() > 3 * result.mistakes[~doubtful].mean()

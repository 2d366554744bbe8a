import numpy as np
import pytest

from cams_core.selection.drift.loss import loss_rise
from cams_core.selection.drift.votes import VoteMonitor
from cams_core.strategies.arrays import NONE
from tests.made_streams import make_stream

AT = 1000


def items(count=AT + 300):
    stream = make_stream(count, (0.9, 0.85, 0.8, 0.7))
    return stream.layout.to_batch(stream.table)


def changes(batch, size=10_000):
    monitor = VoteMonitor.at(0, 4)
    parts = (batch[start : start + size] for start in range(0, len(batch), size))
    return [change for part in parts for change in monitor.watch(part)]


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("model_silent", lambda votes: NONE),
        ("model_constant", lambda votes: 2),
        ("model_changed", lambda votes: (votes + 1) % 3),
    ],
)
def test_a_spoilt_model_is_named_once_however_the_stream_is_cut(kind, spoil):
    batch = items()
    batch.votes[AT:, 1] = spoil(batch.votes[AT:, 1])
    (change,) = changes(batch)
    assert (change.kind, change.models) == (kind, (1,))
    assert abs(change.since - AT) < 30 and change.position >= AT
    assert changes(batch, 37) == [change]


def test_a_steady_stream_a_few_failed_calls_and_a_model_that_is_not_run_raise_nothing():
    batch = items(10_000)
    batch.votes[AT : AT + 4, 0] = NONE
    assert changes(batch) == []
    batch.not_run = np.zeros(batch.votes.shape, bool)
    batch.votes[AT:, 3], batch.not_run[AT:, 3] = NONE, True
    assert "model_silent" not in [change.kind for change in changes(batch)]


def share_flagged(errors, risk):
    random, positions = np.random.default_rng(0), np.arange(len(errors))
    runs = (loss_rise(positions, random.random(len(errors)) < errors, risk) for _ in range(200))
    return np.mean([change is not None for change in runs])


def test_a_jump_of_the_loss_is_flagged_within_thirty_labels():
    assert share_flagged(np.repeat([0.05, 0.4], [100, 30]), np.zeros(130)) >= 0.8


@pytest.mark.parametrize("error", [0.02, 0.1, 0.3, 0.6])
def test_a_steady_loss_is_seldom_flagged(error):
    # The manual states up to 12% in 400 labels, and 200 runs have a standard error of 2 points.
    assert share_flagged(np.full(400, error), np.zeros(400)) <= 0.16


def test_asking_about_harder_items_is_no_rise():
    errors = np.repeat([0.03, 0.45], 100)
    assert share_flagged(errors, risk=errors) <= 0.1

import numpy as np
import pytest

from cams_core.selection.engine import Earning


@pytest.mark.parametrize("wanted", [0.0, 0.02, 1.0])
def test_a_rate_is_kept_and_leaves_every_round_a_chance(wanted):
    rate, spent, chances, free = 0.05, 0, [], []
    for position, draw in enumerate(np.random.default_rng(0).random(4000)):
        free.append(int(rate * (position + 1)) - spent)
        chances += [*Earning(np.array(free[-1:]), rate).paced(np.array([wanted]), np.array([True]))]
        spent += draw < chances[-1]
    assert min(free) >= -1
    assert min(chances) > 0
    assert np.mean(np.array(chances) >= 0.79 * rate) > 0.75  # the rest came while no label was free
    assert spent > (0.95 if wanted > rate else 0.4) * rate * 4000


def test_a_round_without_a_prediction_gets_no_floor():
    assert not Earning(np.array([9]), 0.05).paced(np.zeros(1), np.array([False]))


def test_the_floor_is_lower_for_fifty_labels_after_a_model_is_added():
    earning = Earning(np.full(3, 5.0), 0.02, since_new_model=np.array([1, 2499, 2501]))
    np.testing.assert_allclose(earning.paced(np.zeros(3), np.ones(3, bool)), [0.004, 0.004, 0.016])

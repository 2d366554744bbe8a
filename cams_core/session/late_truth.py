"""Which late truth the strategy may learn from.

Late truth is often sent because a prediction was wrong. A learner that takes it for a fair sample
concludes that the models that it followed are bad. So it is given no larger share of mistakes than
the loss could be. The other labels stand, and teach nothing.
"""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from cams_core.session import outcomes, views
from cams_core.session.state import State

_REMEMBERED = 500  # earlier late labels that count too, since truth may come one item at a time
_SPARE_MISTAKES = 3
_WINDOW = 2_000, 20_000  # the fewest and the most rounds whose loss is estimated


def surplus_mistakes(state: State, labels: Mapping[int, str]) -> set[int]:
    """Of these new labels for played positions, those that are to teach nothing."""
    if not labels:
        return set()
    positions = np.array(sorted(labels))
    codes = [state.coding.code_of(labels[position]) for position in positions.tolist()]
    mistakes = positions[views.rounds_at(state, positions)["prediction"] != codes]
    right_before, wrong_before = _taught_before(state)
    right, spare = right_before + len(positions) - len(mistakes), _SPARE_MISTAKES - wrong_before
    if len(mistakes) <= max(spare, 0):
        return set()
    # A batch that covers its stretch of the stream shows the loss by itself.
    shown = len(mistakes) / max(int(np.ptp(positions)) + 1, 100)
    loss = min(max(_highest_loss(state, int(positions[0])), shown), 0.99)
    room = int(np.clip(spare + right * loss / (1 - loss), 0, len(mistakes)))
    kept = np.linspace(0, len(mistakes) - 1, room).round().astype(int)
    return set(np.delete(mistakes, kept).tolist())


def _taught_before(state: State) -> tuple[int, int]:
    """Of the latest late labels that teach, how many found the prediction right, and wrong."""
    late = (each for each in reversed(state.log.answers.values()) if each.late)
    latest = islice(late, _REMEMBERED)
    taught = [each for each in latest if each.teaches and each.position < state.played]
    if not taught:
        return 0, 0
    predictions = views.rounds_at(state, np.array([each.position for each in taught]))["prediction"]
    wrong = int((predictions != [each.label for each in taught]).sum())
    return len(taught) - wrong, wrong


def _highest_loss(state: State, start: int) -> float:
    """The upper end of the loss's interval since that position, and at most a half."""
    from cams_core.selection.estimates.loss import estimate  # slow to import

    last = int(np.clip(state.played - start, *_WINDOW))
    return float(np.fmin(estimate(outcomes.played_rounds(state, last)).high, 0.5))

"""What a run leaves for estimates and verdicts: all that is known without an unpaid label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from cams_core.strategies.arrays import Codes, Flags, Floats
from cams_core.strategies.base import Feedback, Setup
from cams_core.streams.layout import Layout


@dataclass(frozen=True)
class PlayedRounds:
    """The rounds played so far, and the draws among them."""

    # Per played round:
    prediction: Codes  # NONE where no model answered, which is a sure loss
    risk: Floats  # the strategy's own guess that it is wrong, made before any label of it
    chance: Floats  # that it was drawn as a query, over all passes
    # Per round that was drawn and then answered or skipped (open queries are left out), in order:
    drawn: Codes  # its position
    skipped: Flags
    wrong: Flags  # the played prediction was wrong; False where skipped
    label: Codes  # NONE where skipped, or where the answer was a bare "wrong"


@dataclass(frozen=True)
class Evidence:
    layout: Layout
    setup: Setup
    played_rounds: PlayedRounds
    feedback: Sequence[Feedback]  # every standing answer, those that the user brought too
    items: int  # in the stream, played or not
    rows_at: Callable[[Codes], pa.Table]  # the coded rows at these positions

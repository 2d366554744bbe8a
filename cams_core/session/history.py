"""The played rounds in memory, with today's classes and experts, as arrays that grow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cams_core.session.coding import Coding
from cams_core.session.store import segments
from cams_core.session.store.segments import ROUND, Segment, mark_type
from cams_core.strategies.arrays import Codes, Floats


class _Growing:
    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer = np.empty(0, dtype)
        self.values = self._buffer

    def extend(self, more: NDArray) -> None:
        filled, needed = len(self.values), len(self.values) + len(more)
        if needed > len(self._buffer):
            self._buffer = np.empty(2 * needed, self._buffer.dtype)
            self._buffer[:filled] = self.values
        self._buffer[filled:needed] = more
        self.values = self._buffer[:needed]


class History:
    def __init__(self, table: segments.Table, coding: Coding) -> None:
        self._table, self._coding = table, coding
        self._last_id = 0
        self._rounds = _Growing(ROUND)
        self._marks = _Growing(mark_type(len(coding.layout.experts)))
        self._chance = _Growing(float)
        self.segments: list[Segment] = []  # of every pass, as they were played

    @property
    def rounds(self) -> NDArray[np.void]:
        """Per played round: model, prediction, probability, risk."""
        return self._rounds.values

    @property
    def marks(self) -> NDArray[np.void]:
        """The charts' points (see `mark_type`), with their counts running from round 1."""
        return self._marks.values

    def chance(self, start: int = 0) -> Floats:
        """Per played round from that position, the chance that some pass drew it as a query."""
        return self._chance.values[start:].copy()

    def holding(self, sweep: int, position: int) -> Segment | None:
        """The pass's last segment that starts at or before that position. It needs no `sync`."""
        segment = self._table.holding(sweep, position)
        return segment and self._as_today(segment)

    def insert(self, played: Sequence[Segment]) -> int:
        """Store these segments, and return the last one's id."""
        if self._coding.revision:
            to_stored = self._coding.to_stored
            played = [_predicting(each, to_stored(each.rounds["prediction"])) for each in played]
        return self._table.insert(played)

    def sync(self, last_id: int) -> None:
        for segment_id, stored in (
            self._table.since(self._last_id) if last_id > self._last_id else ()
        ):
            self._last_id, segment = segment_id, self._as_today(stored)
            self.segments.append(segment)
            if segment.run_state.sweep:
                so_far = self._chance.values[segment.run_state.start : segment.stop]
                so_far += (1 - so_far) * segment.rounds["probability"]
                continue
            self._rounds.extend(segment.rounds)
            self._chance.extend(segment.rounds["probability"])
            marks = segment.marks.copy()
            for count in ("judged", "mistakes", "expert_mistakes") if len(self.marks) else ():
                marks[count] += self.marks[count][-1]
            self._marks.extend(marks)

    def _as_today(self, segment: Segment) -> Segment:
        if not self._coding.revision:
            return segment
        # A model that was added later had no weight, and no right answers.
        then, marks = segment.marks, np.zeros(len(segment.marks), self.marks.dtype)
        marks["expert_mistakes"] = then["judged"][:, None]
        for name in ("round", "judged", "mistakes"):
            marks[name] = then[name]
        for name in ("expert_mistakes", "weights"):
            marks[name][:, : segment.experts] = then[name]
        prediction = self._coding.from_stored(segment.rounds["prediction"])
        return replace(_predicting(segment, prediction), marks=marks)


def _predicting(segment: Segment, prediction: Codes) -> Segment:
    rounds = segment.rounds.copy()
    rounds["prediction"] = prediction
    return replace(segment, rounds=rounds)

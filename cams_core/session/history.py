"""The played rounds in memory, as arrays that grow with the store."""

import numpy as np
from numpy.typing import NDArray

from cams_core.session.store import segments
from cams_core.session.store.database import Database
from cams_core.session.store.segments import ROUND, Segment, mark_type
from cams_core.strategies.arrays import Floats


class _Growing:
    def __init__(self, dtype: np.dtype) -> None:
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
    def __init__(self, database: Database, session_id: int, experts: int) -> None:
        self._database, self._id, self._experts = database, session_id, experts
        self._last_id = 0
        self._rounds = _Growing(ROUND)
        self._marks = _Growing(mark_type(experts))
        self.segments: list[Segment] = []  # of every pass, as they were played

    @property
    def rounds(self) -> NDArray[np.void]:
        """Per played round: model, prediction, probability, risk."""
        return self._rounds.values

    @property
    def marks(self) -> NDArray[np.void]:
        """The charts' points (see `mark_type`), with their counts running from round 1."""
        return self._marks.values

    def sync(self) -> None:
        found = segments.since(self._database, self._id, self._experts, self._last_id)
        for segment_id, segment in found:
            self._last_id = segment_id
            self.segments.append(segment)
            if segment.run_state.sweep == 0:
                self._rounds.extend(segment.rounds)
                marks = segment.marks.copy()
                for count in ("judged", "mistakes", "expert_mistakes") if len(self.marks) else ():
                    marks[count] += self.marks[count][-1]
                self._marks.extend(marks)

    def chance(self) -> Floats:
        """Per played round, the chance that some pass drew it as a query."""
        chance = self.rounds["probability"].copy()
        for segment in self.segments:
            if segment.run_state.sweep:
                so_far = chance[segment.run_state.start : segment.stop]
                so_far += (1 - so_far) * segment.rounds["probability"]
        return chance

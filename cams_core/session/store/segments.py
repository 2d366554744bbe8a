"""Played rounds, stored a stretch at a time. They are facts, and are never rewritten."""

import json
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from cams_core.session.store.database import Database
from cams_core.strategies.base import RunState

ROUND = np.dtype([("model", "<i2"), ("prediction", "<i2"), ("probability", "<f8"), ("risk", "<f4")])


def mark_type(experts: int) -> np.dtype[np.void]:
    """A point for the charts. The counts run from the start of the stretch up to `round`."""
    return np.dtype(
        [
            ("round", "<i8"),
            ("judged", "<i8"),  # rounds whose truth came with the stream
            ("mistakes", "<i8"),
            ("expert_mistakes", "<f4", (experts,)),
            ("weights", "<f4", (experts,)),
        ]
    )


@dataclass(frozen=True)
class Segment:
    """Neighbouring rounds, played with no answer between them."""

    run_state: RunState
    after_event: int  # the last event that the strategy knew of
    carry: dict[str, float]  # as it stood after the last round
    rounds: NDArray[np.void]  # of ROUND
    marks: NDArray[np.void]  # of mark_type; none in a further pass

    @property
    def stop(self) -> int:
        return self.run_state.start + len(self.rounds)


def insert(database: Database, session_id: int, segment: Segment) -> None:
    run_state = segment.run_state
    as_dict = {field.name: getattr(run_state, field.name) for field in fields(run_state)}
    with database.write() as db:
        db.execute(
            "INSERT INTO stretches VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                *(
                    session_id,
                    run_state.sweep,
                    run_state.start,
                    len(segment.rounds),
                    segment.after_event,
                ),
                *(json.dumps(as_dict), json.dumps(segment.carry)),
                *(segment.rounds.tobytes(), segment.marks.tobytes()),
            ],
        )


def since(
    database: Database, session_id: int, experts: int, after_id: int
) -> list[tuple[int, Segment]]:
    return _select(database, experts, "id > ? ORDER BY id", [session_id, after_id])


def holding(
    database: Database, session_id: int, experts: int, sweep: int, position: int
) -> Segment | None:
    """The pass's last stretch that starts at or before that position."""
    condition = "sweep = ? AND start <= ? ORDER BY start DESC LIMIT 1"
    found = _select(database, experts, condition, [session_id, sweep, position])
    return found[0][1] if found else None


def _select(
    database: Database, experts: int, condition: str, values: list[int]
) -> list[tuple[int, Segment]]:
    with database.read() as db:
        rows = db.execute(
            "SELECT id, moment, after_event, carry, rounds, marks FROM stretches "
            f"WHERE session_id = ? AND {condition}",
            values,
        ).fetchall()
    mark = mark_type(experts)
    return [
        (
            segment_id,
            Segment(
                RunState(**json.loads(run_state)),
                after_event,
                json.loads(carry),
                np.frombuffer(rounds, ROUND),
                np.frombuffer(marks, mark),
            ),
        )
        for segment_id, run_state, after_event, carry, rounds, marks in rows
    ]

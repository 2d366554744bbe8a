"""Items that arrive after a session has started."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa

from cams_core.errors import ConflictError, InputError
from cams_core.reading.rows import code_rows
from cams_core.session import labels, planning, playing
from cams_core.session.items import write_chunks
from cams_core.session.state import State
from cams_core.store import items as stored

Rows = Sequence[Mapping[str, Any]] | pd.DataFrame


class Decision(TypedDict):
    item_id: str
    model: str | None
    prediction: str | None
    queried: bool


def add(state: State, rows: Rows) -> list[Decision]:
    if not state.settings.live:
        raise InputError("This session takes no more items. Make one with --live (live=True).")
    if not len(rows):
        return []
    known_classes, start = len(state.log.classes), len(state.items)
    stream = code_rows(rows, state.layout, state.items.schema.names)
    table = stream.table
    ids = table["id"].to_pylist()
    if None in ids:
        ids = [str(start + row + 1) if each is None else each for row, each in enumerate(ids)]
        table = table.set_column(table.column_names.index("id"), "id", pa.array(ids, pa.string()))
    if table.schema != state.items.schema:
        table = table.select(state.items.schema.names).cast(state.items.schema)

    positions = stored.positions_of(state.database, state.id, ids)
    fresh = []
    for row, item_id in enumerate(ids):
        if item_id not in positions:
            positions[item_id] = start + len(fresh)
            fresh.append(row)
    for name in stream.layout.classes[known_classes:]:
        labels.class_named(state, name, "")
    if fresh:
        new = table if len(fresh) == len(ids) else table.take(fresh)
        truth = None if stream.truth is None else stream.truth[fresh]
        list(write_chunks(state.database, state.id, start, new, truth))
        stored.insert_ids(state.database, state.id, start, [ids[row] for row in fresh])
        state.items.sync()
    if repeats := sorted(set(range(len(ids))).difference(fresh)):
        first_seen = state.items.take(np.array([positions[ids[row]] for row in repeats]))
        _require_same(table.take(repeats), first_seen, repeats)

    while state.played < len(state.items) and (now := planning.situation(state)):
        playing.commit(state, playing.make_plan(state, now, playing.PIECE, queue=True))
    return _decisions(state, ids, [positions[item_id] for item_id in ids])


def _require_same(sent: pa.Table, first_seen: pa.Table, rows: list[int]) -> None:
    for row, again, first in zip(rows, sent.to_pylist(), first_seen.to_pylist(), strict=True):
        for column, value in again.items():
            both_empty = value != value and first[column] != first[column]
            if value != first[column] and not both_empty:
                raise ConflictError(
                    f"Row {row + 1}: the id {again['id']!r} was sent before with another "
                    f"{column!r}. Give a changed item a new id. Nothing of this batch was stored."
                )


def _decisions(state: State, ids: list[str], positions: list[int]) -> list[Decision]:
    models, classes = (*state.definition.layout.models, None), (*state.log.classes, None)
    played = state.history().rounds[positions]
    followed = zip(played["model"].tolist(), played["prediction"].tolist(), strict=True)
    return [
        Decision(
            item_id=item_id,
            model=models[model],
            prediction=classes[prediction],
            queried=position in state.log.asked_on_arrival,
        )
        for item_id, position, (model, prediction) in zip(ids, positions, followed, strict=True)
    ]

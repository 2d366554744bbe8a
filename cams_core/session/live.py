"""Items that arrive after a session has started."""

from dataclasses import replace
from typing import TypedDict

import numpy as np
import pyarrow as pa

from cams_core.errors import ConflictError, InputError
from cams_core.session import labels, planning, playing, queries
from cams_core.session.inline_media import store_inline_media
from cams_core.session.items import write_chunks
from cams_core.session.state import State
from cams_core.session.store import items as stored
from cams_core.strategies.arrays import NONE, Codes
from cams_core.streams.encode.rows import Rows, code_rows
from cams_core.streams.names import quoted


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
    known_classes, start, schema = len(state.log.classes), len(state.items), state.items.schema
    stream = code_rows(rows, state.layout, schema.names)
    for name in stream.layout.classes[known_classes:]:
        labels.class_named(state, name, "")
    table = store_inline_media(state, stream.table)
    truth = np.full(len(table), NONE, np.int16) if stream.truth is None else stream.truth
    ids, positions, fresh = _place(state, table["id"].to_pylist())
    if table["id"].null_count:
        table = table.set_column(schema.get_field_index("id"), "id", pa.array(ids))
    if table.schema != schema:
        table = table.cast(schema)

    if fresh:
        new = table if len(fresh) == len(ids) else table.take(fresh)
        list(write_chunks(state.database, state.id, start, new, truth[fresh]))
        stored.insert_ids(state.database, state.id, start, [ids[row] for row in fresh])
        state.items.sync()
    if len(fresh) < len(ids):
        _require_same(state, table, truth, positions)
    _play(state)
    return _decisions(state, ids, positions)


def _place(state: State, sent: list[str | None]) -> tuple[list[str], list[int], list[int]]:
    """Each row's id and position, and the rows that are new. The id defaults to the round."""
    start = len(state.items)
    rounds = map(str, range(start + 1, start + len(sent) + 1)) if None in sent else ()
    known = stored.positions_of(state.database, state.id, [*filter(None, sent), *rounds])
    ids: list[str] = []
    fresh: list[int] = []
    for row, given in enumerate(sent):
        item_id = given or str(start + len(fresh) + 1)
        if item_id not in known:
            known[item_id] = start + len(fresh)
            fresh.append(row)
        elif not given:
            raise InputError(
                f"Row {row + 1} has no id, and its number, {item_id}, is another item's id. "
                "Give it an id. Nothing of this batch was stored."
            )
        ids.append(item_id)
    return ids, [known[item_id] for item_id in ids], fresh


def _require_same(state: State, sent: pa.Table, truth: Codes, positions: list[int]) -> None:
    first = state.items.take(np.array(positions))
    truth_at = {each: state.items.truth(each, each + 1)[0] for each in sorted(positions)}
    first_truth = np.array([truth_at[each] for each in positions])
    pairs = {name: (sent[name].to_numpy(), first[name].to_numpy()) for name in sent.column_names}
    for column, (again, before) in {**pairs, "label": (truth, first_truth)}.items():
        changed = (again != before) & (
            (again == again) | (before == before)
        )  # NaN is an empty cell
        if changed.any():
            row = int(changed.argmax())
            raise ConflictError(
                f"Row {row + 1}: the id {quoted(sent['id'][row].as_py())} was sent before with "
                f"another {quoted(column)}. Give a changed item a new id. Nothing of this batch "
                "was stored."
            )


def _play(state: State) -> None:
    # Queued queries would take each unit as it is earned, and leave none for second opinions.
    due = len(queries.second_opinions_due(state))
    while state.played < len(state.items) and (now := planning.plan_inputs(state)):
        now = replace(now, spent=min(now.spent + due, state.budget))
        playing.commit(state, playing.make_plan(state, now, playing.PIECE, queue=True))


def _decisions(state: State, ids: list[str], positions: list[int]) -> list[Decision]:
    models, classes = (*state.definition.layout.models, None), (*state.log.classes, None)
    played = state.history().rounds[positions]
    followed = zip(played["model"].tolist(), played["prediction"].tolist(), strict=True)
    asked = state.log.asked_on_arrival
    return [
        {
            "item_id": item_id,
            "model": models[model],
            "prediction": classes[prediction],
            "queried": position in asked,
        }
        for item_id, position, (model, prediction) in zip(ids, positions, followed, strict=True)
    ]

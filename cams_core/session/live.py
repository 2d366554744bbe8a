"""Items that arrive after a session has started."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa

from cams_core.errors import ConflictError, InputError, Remedy
from cams_core.session import budgeting, labels, planning, playing, views
from cams_core.session.inline_media import store_inline_media
from cams_core.session.plain_rows import PlainRows
from cams_core.session.planning import PlannedRounds
from cams_core.session.state import State
from cams_core.session.store import items as stored
from cams_core.session.store import journal
from cams_core.strategies.arrays import NONE, NOT_RUN, Codes
from cams_core.streams.columns import (
    SOURCE,
    TYPED,
    is_prediction,
    model_of,
    pred_column,
    prob_column,
)
from cams_core.streams.names import listed, name_key, quoted, standard_name
from cams_core.streams.rows import Rows, code_rows

Warn = Callable[[str], object]


class Decision(TypedDict):
    """What was predicted for a live item, and whether a label is asked for."""

    item_id: str
    model: str | None
    prediction: str | None
    queried: bool


def add(state: State, rows: Rows, warn: Warn) -> list[Decision]:
    if not state.settings.live:
        raise InputError("This session takes no more items. Make a live one.", Remedy("live"))
    if not len(rows):
        return []
    known_classes, start, schema = len(state.layout.classes), len(state.items), state.items.schema
    plain = state.memo(
        "plain rows",
        known_classes,
        lambda: PlainRows(state.layout, schema, state.definition.mapping),
    )
    table, truth = plain.code(rows) or _coded(state, rows)
    ids, positions, fresh = _place(state, table["id"].to_pylist())
    table = store_inline_media(state, table, positions)
    if table["id"].null_count:
        table = table.set_column(schema.get_field_index("id"), "id", pa.array(ids))
    if table.schema != schema:
        table = table.cast(schema)

    if fresh:
        state.items.append(table if len(fresh) == len(ids) else table.take(fresh), truth[fresh])
        stored.insert_ids(state.database, state.id, start, [ids[row] for row in fresh])
    if len(fresh) < len(ids):
        _require_same(state, table, truth, positions)
    plans = _play(state)
    warn_of_new_classes(state, known_classes, "items", warn)
    return _decisions(state, ids, positions, plans)


def warn_of_new_classes(state: State, before: int, source: str, warn: Warn) -> None:
    if new := listed(state.layout.classes[before:]):
        warn(f"The {source} name classes that the session did not have: {new}. They are added.")


def _coded(state: State, rows: Rows) -> tuple[pa.Table, Codes]:
    """The rows with the session's columns and codes. Their new classes are added to it."""
    layout, former, columns = state.layout, state.coding.former_names(), state.items.schema.names
    spellings = replace(layout, classes=(*layout.classes, *former))
    former_columns = [
        prob_column(model, old)
        for old, new in former.items()
        for model in layout.models
        if prob_column(model, new) in columns
    ]
    mapping = state.definition.mapping
    stream = code_rows(rows, spellings, [*columns, *former_columns], mapping=mapping)
    new_classes = stream.layout.classes[len(spellings.classes) :]
    labels.refuse_class_numbers(state, new_classes)
    for name in new_classes:
        labels.class_named(state, name, "")
    table, truth = stream.table, stream.truth
    if former:
        table, truth = state.coding.without_former_names(stream)
    if added := layout.models[len(state.definition.layout.models) :]:
        table = _not_run_where_absent(table, rows, added)
    return table, np.full(len(table), NONE, np.int16) if truth is None else truth


def _not_run_where_absent(table: pa.Table, rows: Rows, models: tuple[str, ...]) -> pa.Table:
    """A model is added before the feed can send it, and is not blamed for the items in between."""
    headers = rows.columns if isinstance(rows, pd.DataFrame) else set().union(*rows)
    names = map(standard_name, map(str, headers))
    sent = {name_key(model_of(name)) for name in names if is_prediction(name)}
    for column in (pred_column(model) for model in models if name_key(model) not in sent):
        if (table[column].to_numpy() == NONE).all():
            cells = pa.array(np.full(len(table), NOT_RUN, np.int16))
            table = table.set_column(table.schema.get_field_index(column), column, cells)
    return table


def _place(state: State, sent: list[str | None]) -> tuple[list[str], list[int], list[int]]:
    """Each row's id and position, and the rows that are new. The id defaults to the round."""
    start = len(state.items)
    rounds = map(str, range(start + 1, start + len(sent) + 1)) if None in sent else ()
    known = stored.positions_of(state.database, state.id, [*filter(None, sent), *rounds])
    ids: list[str] = []
    fresh: list[int] = []
    for row, given in enumerate(sent):
        item_id = given or str(start + len(fresh) + 1)
        if "\0" in item_id:
            raise InputError(
                f"Row {row + 1}: the id {quoted(item_id)} holds a NUL character. "
                "Nothing of this batch was stored."
            )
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
    kept = np.array([each not in state.coding.erased for each in positions])
    compared = (name for name in sent.column_names if not name.startswith((TYPED, SOURCE)))
    pairs = {name: (sent[name].to_numpy(), first[name].to_numpy()) for name in compared}
    for column, (again, before) in {**pairs, "label": (truth, first_truth)}.items():
        filled = (again == again) | (before == before)  # NaN is an empty cell
        changed = (again != before) & filled & kept
        if is_prediction(column):
            changed &= before != NOT_RUN
        if changed.any():
            row = int(changed.argmax())
            raise ConflictError(
                f"Row {row + 1}: the id {quoted(sent['id'][row].as_py())} was sent before with "
                f"another {quoted(column)}. Give a changed item a new id. Nothing of this batch "
                "was stored."
            )


def _play(state: State) -> list[PlannedRounds]:
    budgeting.catch_up(state)
    plans = []
    while state.played < len(state.items) and (now := planning.plan_inputs(state)):
        plans.append(playing.make_plan(state, now, playing.PIECE, math.inf))
        playing.commit(state, plans[-1])
    return plans


def _decisions(
    state: State, ids: list[str], positions: list[int], plans: list[PlannedRounds]
) -> list[Decision]:
    models, classes = (*state.layout.models, None), (*state.layout.classes, None)
    if plans and min(positions) >= (start := plans[0].inputs.start):
        rounds = np.concatenate([each.rounds for plan in plans for each in plan.segments])
        played = rounds[np.array(positions) - start]
        asked = {query.position for plan in plans for query in plan.queries}
        asked -= {query.position for query in state.tally.deferred.values()}
    else:  # some were sent before
        played = views.rounds_at(state, np.array(positions))
        asked = journal.queued_on_arrival(state.database, state.id, positions)
    followed = zip(played["model"].tolist(), played["prediction"].tolist(), strict=True)
    return [
        {
            "item_id": item_id,
            "model": models[model],
            "prediction": classes[prediction],
            "queried": position in asked,
        }
        for item_id, position, (model, prediction) in zip(ids, positions, followed, strict=True)
    ]

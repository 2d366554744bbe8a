"""A session's state as tables and summaries. Call these inside `State.reading()`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cams_core.selection import engine
from cams_core.selection.rounds import rounds_frame
from cams_core.session.state import State
from cams_core.session.store import items as stored
from cams_core.session.store.segments import ROUND
from cams_core.strategies.arrays import NONE, Codes, Floats
from cams_core.streams.columns import policy_column, pred_column
from cams_core.streams.layout import as_shown, names_of
from cams_core.streams.stream import Stream


def rounds_at(state: State, positions: Codes) -> NDArray[np.void]:
    """These played rounds, read without loading all the others."""
    found, missing = np.empty(len(positions), ROUND), np.ones(len(positions), bool)
    while missing.any():
        position, segment = positions[missing].max(), state.last_segment(0)
        if segment and position < segment.run_state.start:
            segment = state.segment_at(int(position))
        if segment is None:
            raise state.database.damaged()
        inside = missing & (positions >= segment.run_state.start)
        found[inside] = segment.rounds[positions[inside] - segment.run_state.start]
        missing &= ~inside
    return found


def rounds(state: State, start: int, stop: int) -> pd.DataFrame:
    """The played rounds at the positions from `start` up to `stop`."""
    played = state.history().rounds[start:stop]
    stop = start + len(played)
    queried, label = np.zeros(len(played), bool), np.full(len(played), NONE)
    for query in state.log.queries.values():
        if start <= query.position < stop:
            queried[query.position - start] = True
    for position, answer in state.log.answers.items():
        if start <= position < stop:
            label[position - start] = answer.label
    ids = state.items.table(start, stop)["id"]
    facts = played["model"], played["prediction"], played["probability"]
    frame = rounds_frame(state.layout, ids, *facts, queried, label)
    frame["round"] += start
    return frame


def answers(state: State) -> pd.DataFrame:
    """A row per standing answer, oldest first."""
    log, models = state.log, state.layout.models
    given = list(log.answers.values())
    positions = np.array([answer.position for answer in given], int)
    queries = [answer.query for answer in given]
    prediction = np.array([query.prediction if query else NONE for query in queries], int)
    label = np.array([answer.label for answer in given], int)
    last = [answer.corrected or answer for answer in given]
    return pd.DataFrame(
        {
            "round": positions + 1,
            "item_id": pd.array(state.items.take(positions)["id"].to_pylist(), dtype="str"),
            "label": names_of(label, log.classes),
            "model": names_of(np.array([q.model if q else NONE for q in queries], int), models),
            "prediction": names_of(prediction, log.classes),
            "query_probability": [query.probability if query else np.nan for query in queries],
            "annotator": pd.array([each.annotator for each in last], dtype="str"),
            "labeled_at": pd.to_datetime([each.at for each in last], unit="s", utc=True),
            "known": np.array([query is None for query in queries], bool),
            "corrected": np.array([answer.corrected is not None for answer in given], bool),
        }
    )


def skipped(state: State) -> pd.DataFrame:
    """A row per item that was skipped and has no label, oldest first."""
    log = state.log
    skips = list(log.skipped.values())
    ids = [log.queries[skip.query_id or 0].item_id for skip in skips]
    return pd.DataFrame(
        {
            "round": np.array(list(log.skipped), int) + 1,
            "item_id": pd.array(ids, dtype="str"),
            "annotator": pd.array([skip.annotator for skip in skips], dtype="str"),
            "skipped_at": pd.to_datetime([skip.at for skip in skips], unit="s", utc=True),
        }
    )


def item(state: State, position: int) -> dict[str, Any]:
    """That row by column, with names for codes, None for an empty cell, and no truth."""
    layout, row = state.layout, as_shown(state.items.table(position, position + 1)).to_pylist()[0]
    for model in layout.models:
        row[pred_column(model)] = state.coding.name_of(row[pred_column(model)])
    for policy in set(layout.policies).difference(layout.weighted):
        row[policy_column(policy)] = (*layout.models, None)[row[policy_column(policy)]]
    return {column: None if value != value else value for column, value in row.items()}


def latest_weights(state: State) -> Floats | None:
    """The experts' weights given the answers that came after the last played round, if any did."""
    last = state.last_segment(0)
    if last is None or last.after_event == state.tally.last_event:
        return None
    strategy = state.ready_learner().after(state.tally.lessons)
    now = {"budget": 0, "classes": len(state.layout.classes), "carry": last.carry}
    run_state = replace(last.run_state, start=last.stop - 1, **now)  # type: ignore[arg-type]
    return strategy.decide(state.items.batch(last.stop - 1, last.stop), run_state).expert_weights[0]


def input_rows(state: State) -> Codes:
    """Per position, the item's row in the input."""
    first = state.definition.first_items
    later = np.arange(first, len(state.items))
    return np.concatenate([engine.play_order(state.settings, first), later])


def stream(state: State) -> Stream:
    count = len(state.items)
    table, truth = state.items.table(0, count), state.items.truth(0, count)
    if state.settings.shuffle:
        positions = np.argsort(input_rows(state))
        table, truth = table.take(positions), truth[positions]
    paths = stored.media_paths(state.database, state.id)
    media = {path: partial(_media, state, path) for path in paths}
    known = truth if state.items.has_truth else None
    return Stream(state.layout, table, known, media, mapping=state.definition.mapping)


def _media(state: State, path: str) -> bytes:
    return stored.read_media(state.database, state.id, path) or b""

"""A session's state as tables and summaries. Call these inside `State.reading()`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cams_core.selection import engine
from cams_core.selection.evidence import Evidence, PlayedRounds
from cams_core.selection.rounds import rounds_frame
from cams_core.session import planning
from cams_core.session.log import Answer
from cams_core.session.state import State
from cams_core.session.store import items as stored
from cams_core.strategies.arrays import NONE, Codes, Floats
from cams_core.streams.layout import names_of
from cams_core.streams.stream import Stream


@dataclass(frozen=True)
class Status:
    name: str
    strategy: str
    seed: int
    live: bool
    items: int
    rounds: int
    budget: int
    labels_used: int
    open_queries: int
    skipped: int
    known_labels: int
    finished: bool  # nothing is left to play or to answer; on a live stream, for now


def status(state: State) -> Status:
    log = state.log
    return Status(
        name=state.profile.name,
        strategy=state.settings.strategy,
        seed=state.settings.seed,
        live=state.settings.live,
        items=len(state.items),
        rounds=state.played,
        budget=state.budget,
        labels_used=log.spent,
        open_queries=len(log.open),
        skipped=len(log.skipped),
        known_labels=sum(answer.query is None for answer in log.answers.values()),
        finished=not log.open and planning.plan_inputs(state) is None,
    )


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
    log, models = state.log, state.definition.layout.models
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


def item(state: State, position: int) -> dict[str, Any]:
    """That row by column, with names for codes, None for an empty cell, and no truth."""
    layout, row = state.layout, state.items.table(position, position + 1).to_pylist()[0]
    for model in layout.models:
        row[f"pred_{model}"] = state.log.name_of(row[f"pred_{model}"])
    for policy in set(layout.policies).difference(layout.weighted):
        row[f"policy_{policy}"] = (*layout.models, None)[row[f"policy_{policy}"]]
    return {column: None if value != value else value for column, value in row.items()}


def latest_weights(state: State) -> Floats | None:
    """The experts' weights given the answers that came after the last played round, if any did."""
    last = state.last_segment(0)
    if last is None or last.after_event == state.log.last_event:
        return None
    strategy = state.learner(state.played).after(list(state.log.answers.values()))
    run_state = replace(last.run_state, start=last.stop - 1, budget=0, carry=last.carry)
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
    return Stream(state.layout, table, truth if state.items.has_truth else None, media)


def _media(state: State, path: str) -> bytes:
    return stored.read_media(state.database, state.id, path) or b""


def played_rounds(state: State) -> PlayedRounds:
    log, history = state.log, state.history()
    prediction = history.rounds["prediction"]
    asked = {position for position, answer in log.answers.items() if answer.query}
    drawn = np.array(sorted(asked | log.skipped | _drawn_known(state)), int)
    given = [log.answers.get(position) for position in drawn.tolist()]
    label = np.array([answer.label if answer else NONE for answer in given], int)
    played = prediction[drawn]
    skipped = ~np.array([_judges(*pair) for pair in zip(given, played, strict=True)], bool)
    wrong = ~skipped & ((label != played) | (played == NONE))
    return PlayedRounds(
        prediction, history.rounds["risk"], history.chance(), drawn, skipped, wrong, label
    )


def _judges(answer: Answer | None, prediction: int) -> bool:
    """In a further pass, a bare "wrong" may be about another prediction than the one played."""
    if answer is None or answer.label != NONE:
        return answer is not None
    return answer.query is not None and answer.query.prediction == prediction


def _drawn_known(state: State) -> set[int]:
    """The labels that the user brought and that would otherwise have been asked for."""
    known = np.array(sorted(p for p, a in state.log.answers.items() if a.query is None), int)
    drawn: set[int] = set()
    for segment in state.history().segments if len(known) else ():
        start = segment.run_state.start
        inside = known[slice(*np.searchsorted(known, [start, segment.stop]))]
        if len(inside):
            hits = engine.drawn(segment.run_state, segment.rounds["probability"])
            drawn.update(inside[hits[inside - start]].tolist())
    return drawn


def evidence(state: State) -> Evidence:
    learner = state.learner(state.played)
    feedback = learner.feedback(list(state.log.answers.values()))
    items = state.items
    return Evidence(
        state.layout, learner.setup, played_rounds(state), feedback, len(items), items.take
    )

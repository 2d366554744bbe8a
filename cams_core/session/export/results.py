"""A session as tables: a row per item with what became of it, or a row per round of weights."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from cams_core.selection.router import Router
from cams_core.session.session import Session
from cams_core.strategies.arrays import NONE, Codes
from cams_core.streams.layout import names_of

_CELLS_IN_PART = 1_000_000


class ExportTables:
    """The session as it stood when this was made, so people may go on labeling meanwhile."""

    def __init__(self, session: Session, labeled_only: bool = False) -> None:
        with session.view() as view:
            self.stream, evidence = view.stream(), view.evidence()
            self._positions = np.argsort(view.input_rows())  # per input row
            self._rounds = view.rounds
            self._queried = np.zeros(len(self.stream), bool)
            self._queried[[query.position for query in view.log.queries.values()]] = True
            self._chance = evidence.played_rounds.chance if view.log.further_pass else None
            self._answers = _answers(session)
        self._router = Router.fit(evidence)
        self._rows = np.arange(len(self.stream))
        if labeled_only:
            self._rows = self._rows[np.isin(self._positions, self._answers.index)]

    def __len__(self) -> int:
        return len(self._rows)

    def parts(self) -> Iterator[pd.DataFrame]:
        """In input order."""
        size = _part_rows(self.stream.table.num_columns)
        for start in range(0, max(len(self), 1), size):
            yield self._part(self._rows[start : start + size])

    def _part(self, rows: Codes) -> pd.DataFrame:
        layout, truth, positions = self.stream.layout, self.stream.truth, self._positions[rows]
        table = _rows_of(self.stream.table, rows)
        played = positions < len(self._rounds)
        rounds = self._rounds[positions[played]]

        def where_played(values: np.ndarray, empty: float) -> np.ndarray:
            cells = np.full(len(rows), empty)
            cells[played] = values
            return cells

        final_model, final_prediction = self._final(table)
        answers = self._answers.reindex(positions).reset_index(drop=True)
        added = {
            "round": pd.arrays.IntegerArray(positions + 1, ~played),
            "model": names_of(where_played(rounds["model"], NONE), layout.models),
            "prediction": names_of(where_played(rounds["prediction"], NONE), layout.classes),
            "final_model": names_of(final_model, layout.models),
            "final_prediction": names_of(final_prediction, layout.classes),
            "query_probability": where_played(rounds["probability"], np.nan),
            "queried": pd.arrays.BooleanArray(self._queried[positions], ~played),
            **{name: answers[name] for name in ("label", "annotator", "labeled_at")},
            "source_label": names_of(
                np.full(len(rows), NONE) if truth is None else truth[rows], layout.classes
            ),
        }
        if "ruled_out" in answers:
            added["ruled_out"] = answers["ruled_out"]
        if self._chance is not None:
            added["overall_probability"] = where_played(self._chance[positions[played]], np.nan)
        return pd.concat([layout.to_frame(table), pd.DataFrame(added)], axis=1)

    def _final(self, table: pa.Table) -> tuple[Codes, Codes]:
        if not len(table):
            return np.empty(0, int), np.empty(0, int)
        batch = self.stream.layout.to_batch(table)
        model = self._router.choose(batch)
        return model, batch.vote_of(model)


def weight_parts(session: Session) -> Iterator[pd.DataFrame]:
    """The weights that each round was played with, in the order of play."""
    with session.view() as view:
        weights = session.weights()
        ids = view.items.table(0, len(weights))["id"]
    size = _part_rows(weights.shape[1])
    for start in range(0, max(len(weights), 1), size):
        # The prefix keeps an expert named `round` apart from that column.
        part = weights.iloc[start : start + size].add_prefix("weight_").reset_index()
        part.insert(1, "item_id", pd.array(ids[start : start + size], dtype="str"))
        yield part


def _answers(session: Session) -> pd.DataFrame:
    """Indexed by position. A bare "wrong" has no label, but names the class that it rules out."""
    answers = session.answers()
    answers = answers.set_index(answers["round"].to_numpy() - 1)
    # The unit must not depend on the values, or two exports would differ in their schema.
    answers["labeled_at"] = answers["labeled_at"].dt.as_unit("ms")
    kept = answers[["label", "annotator", "labeled_at"]]
    bare = answers["label"].isna()
    return kept.assign(ruled_out=answers["prediction"].where(bare)) if bare.any() else kept


def _rows_of(table: pa.Table, rows: Codes) -> pa.Table:
    # `take` first joins a table's chunks, so it is given only the stretch that holds the rows.
    return table[rows[0] : rows[-1] + 1].take(rows - rows[0]) if len(rows) else table[:0]


def _part_rows(columns: int) -> int:
    return int(np.clip(_CELLS_IN_PART // columns, 500, 50_000))

"""Streams with many class probabilities or many context columns: storing and exporting them."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed import Row, fastest, ratio
from cams_core import Store, read_stream
from cams_core.export import export
from cams_core.streams.columns import prob_column
from tests.made_streams import make_frame

ITEMS, MODELS = 5_000, 5


def rows() -> Iterator[Row]:
    for what, make, size in (("classes", _probabilities, 100), ("context columns", _context, 500)):
        small, large = (_seconds(make(each)) for each in (size, 10 * size))
        for job in small:
            name = f"{job}, {size:,} to {10 * size:,} {what}"
            yield Row(name, ratio(large[job], small[job]), "≤ 10 ×")


def _probabilities(classes: int) -> pd.DataFrame:
    shares = np.random.default_rng(0).dirichlet(np.full(classes, 0.1), (ITEMS, MODELS))
    names = [prob_column(f"m{m}", f"c{c}") for m in range(MODELS) for c in range(classes)]
    return pd.DataFrame(shares.reshape(ITEMS, -1).astype(np.float32), columns=names)


def _context(columns: int) -> pd.DataFrame:
    numbers = pd.DataFrame(np.random.default_rng(0).random((ITEMS, columns))).add_prefix("x")
    return pd.concat([make_frame(ITEMS), numbers], axis=1)


def _seconds(frame: pd.DataFrame) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        store, out = Store(Path(folder, "cams.db")), Path(folder, "out.parquet")
        storing = fastest(lambda: store.create("s", read_stream(frame)), 1)
        session = store.open("s")
        if query := session.ask():
            session.tell(query, query.prediction)

        def write(rows: str) -> None:
            export(Store(store.path).open("s"), out, rows=rows)

        return {
            "reading and storing": storing,
            "export of all rows": fastest(partial(write, "all"), 1),
            "export of the one labeled row": fastest(partial(write, "labeled"), 1),
        }

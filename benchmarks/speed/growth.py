"""Time and memory of a whole session when the items, models or classes grow tenfold."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed import Row, fastest
from cams_core import Store, read_stream
from tests.streams import make_frame

BASE = {"items": 20_000, "models": 10, "classes": 100}


def rows() -> Iterator[Row]:
    seconds, memory = _cost(**BASE)
    for name, size in BASE.items():
        grown = _cost(**BASE | {name: 10 * size})
        measured = f"time {grown[0] / seconds:.1f} ×, memory {grown[1] / memory:.1f} ×"
        yield Row(f"a whole session, {size:,} to {10 * size:,} {name}", measured, "≤ 10 ×")


def _cost(items: int, models: int, classes: int) -> tuple[float, int]:
    """Memory is the peak that Python and numpy allocate; Arrow's buffers are not traced."""
    run = partial(_session, make_frame(items, np.linspace(0.9, 0.5, models), classes))
    seconds = fastest(run, 2)
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def _session(frame: pd.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        session = Store(Path(folder) / "cams.db").create("s", read_stream(frame))
        while query := session.ask():
            session.tell(query, frame["label"].iat[query.round - 1])

"""Time and memory of a whole session when the items, models or classes grow tenfold."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed import Row, fastest, made_up_stream, ratio
from cams_core import Store, read_stream
from tests.made_streams import answer, make_frame, truth_of

BASE = {"items": 20_000, "models": 10, "classes": 100}


def rows() -> Iterator[Row]:
    seconds, memory = _cost(**BASE)
    for name, size in BASE.items():
        grown = _cost(**BASE | {name: 10 * size})
        measured = f"time {grown[0] / seconds:.1f} ×, memory {grown[1] / memory:.1f} ×"
        yield Row(f"a whole session, {size:,} to {10 * size:,} {name}", measured, "≤ 10 ×")
    yield _late_label()


def _late_label() -> Row:
    stream, seconds = made_up_stream(20_000), []
    truth = truth_of(stream)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "cams.db")
        session = store.create("s", stream, budget=5500)
        with store.database.held_open():
            for _ in range(50):
                seconds.append(fastest(partial(answer, session, truth, 100), 1) / 100)
    return Row("`ask` and `tell`, labels 4,901–5,000 to 101–200", ratio(seconds[-1], seconds[1]))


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

"""The speed figures. Each is a ratio to a baseline that is measured in the same run."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cams_core import read_stream
from cams_core.streams.stream import Stream
from tests.made_streams import make_frame


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""


def ratio(seconds: float, baseline: float) -> str:
    return f"{seconds / baseline:.2f} × ({1000 * seconds:,.0f} ms against {1000 * baseline:,.0f})"


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    """Seconds. Noise only ever adds time, so the least of a few runs is the fairest."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def made_up_stream(items: int, models: int = 10, classes: int = 5) -> Stream:
    return read_stream(make_frame(items, np.linspace(0.9, 0.5, models), classes))

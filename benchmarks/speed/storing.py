"""Getting items into the store: from a large file, and live over HTTP."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import live_rate, new_session
from benchmarks.speed import Row, ratio


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        file, store = Path(name) / "stream.csv", Path(name) / "cams.db"
        new_session.write_file(file, items=1_000_000, models=20, classes=10, text=False)
        ours, plain = (
            new_session.measure(job, file, store) for job in ("cams new", "pandas.read_csv")
        )
    yield Row(
        "`cams new`, 1,000,000 × 20 from CSV, to `pandas.read_csv`",
        f"{ratio(ours['work'], plain['work'])}; {ours['mib']:,.0f} MiB",
        "≤ 2 ×; ≤ 2 GiB",
    )
    rates = live_rate.items_per_second()
    yield Row(
        "live items in batches of 100, to a bare route",
        f"{rates['cams'] / rates['bare']:.2f} of its rate "
        f"({rates['cams']:,.0f} a second against {rates['bare']:,.0f})",
        "≥ 0.5",
    )

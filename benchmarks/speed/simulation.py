"""`simulate` against a plain round-by-round numpy loop."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.plain_loop import plain_loop
from benchmarks.speed import Row, fastest
from cams_core import read_stream, simulate


def rows(covtype: Path) -> Iterator[Row]:
    stream = read_stream(covtype)
    plain = fastest(lambda: plain_loop(stream, 2000))
    for strategy, budget, target in [("cams", 2000, "≥ 20 ×"), ("cams-plus", 400, "≥ 1 ×")]:
        seconds = fastest(lambda: simulate(stream, strategy, budget))  # noqa: B023 (called at once)
        yield Row(
            f"`simulate`, `{strategy}`, covtype, budget {budget:,}",
            f"{plain / seconds:.1f} × as fast ({seconds:.2f} s against {plain:.2f})",
            target,
        )

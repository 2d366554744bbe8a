"""Adding, answering and reopening in a live session, at full size against a tenth of it.

python -m benchmarks.long_session [--items 1000000] [--strategy S] [--keep FOLDER]
"""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean

import click
import pandas as pd

from cams_core import Store, read_stream
from cams_core.selection.settings import DEFAULT_STRATEGY
from tests.made_streams import make_frame

ACCURACIES = (0.9, 0.85, 0.8, 0.8, 0.75, 0.7, 0.7, 0.65, 0.6, 0.5)
RATE = 5  # labels per 1,000 items
BUILDING_BATCH, BATCH = 2000, 100
TURNS, BATCHES_IN_TURN = 32, 8  # about 140 answers, so that checkpoints count at their true share


class Fed:
    """A live session, with the truth of its items at hand."""

    def __init__(self, path: Path) -> None:
        self.store = Store(path)
        self.session = self.store.open("live")
        self.items = self.session.status().items
        self._frame = _frame()

    def rows(self, count: int) -> pd.DataFrame:
        start, self.items = self.items, self.items + count
        positions = pd.RangeIndex(start, start + count)
        rows = self._frame.iloc[positions % len(self._frame)].drop(columns="label")
        return rows.assign(id=[f"i{position}" for position in positions])

    def answer(self) -> bool:
        if query := self.session.ask():
            self.session.tell(query, self._frame["label"].iat[(query.round - 1) % len(self._frame)])
        return query is not None


def build(path: Path, items: int, strategy: str) -> None:
    header = read_stream(_frame()[:0].drop(columns="label"), [f"c{n}" for n in range(5)], live=True)
    Store(path).create("live", header, strategy, live=True, rate=RATE)
    fed = Fed(path)
    with fed.store.database.held_open():
        while fed.items < items:
            fed.session.add(fed.rows(BUILDING_BATCH))
            while fed.answer():
                pass


def take_turn(fed: Fed, seconds: dict[str, list[float]]) -> None:
    def timed(name: str, work: Callable[[], object]) -> object:
        started, result = time.process_time(), work()
        seconds[name].append(time.process_time() - started)
        return result

    with fed.store.database.held_open():
        for _ in range(BATCHES_IN_TURN):
            timed("add a batch", partial(fed.session.add, fed.rows(BATCH).to_dict("records")))
        while fed.session.status().open_queries:
            timed("ask and tell", fed.answer)
    rows = fed.rows(BATCH).to_dict("records")
    timed("reopen and ask", lambda: Store(fed.store.path).open("live").ask())
    timed("reopen and add", lambda: Store(fed.store.path).open("live").add(rows))


def _frame() -> pd.DataFrame:
    return make_frame(50_000, ACCURACIES, classes=5)


@click.command(help=__doc__)
@click.option("--items", default=1_000_000)
@click.option("--strategy", default=DEFAULT_STRATEGY)
@click.option("--keep", type=click.Path(path_type=Path), help="Keep the built stores here.")
def main(items: int, strategy: str, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sessions = []
        for size in (items // 10, items):
            built = (keep or Path(folder)) / f"{strategy}-{size}.db"
            if not built.exists():
                build(built, size, strategy)
            fed = Fed(Path(shutil.copy(built, Path(folder, f"{size}.db"))))
            click.echo(repr(fed.session))
            take_turn(fed, defaultdict(list))  # to warm up
            sessions.append((fed, defaultdict[str, list[float]](list)))
        for _ in range(TURNS):  # by turns, so that both meet the same noise
            for fed, seconds in sessions:
                take_turn(fed, seconds)
    (_, small), (_, large) = sessions
    for name in small:
        before, after = 1000 * mean(small[name]), 1000 * mean(large[name])
        click.echo(f"{name}: {before:.1f} ms, then {after:.1f} ms of CPU; {after / before:.2f} ×")


if __name__ == "__main__":
    main()

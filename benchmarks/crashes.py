"""`kill -9` at random moments: is a label or a batch lost once it has been acknowledged?

python -m benchmarks.crashes [--kills 100]
"""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import click

from benchmarks.team import Told, answers_in, processes
from cams_core import Store, read_stream
from cams_core.session.store.backup import back_up
from tests.made_streams import make_frame

BATCH = 20
# A process is killed up to so many seconds after one of its first acknowledgements.
LATEST_KILL, FIRST_ACKNOWLEDGEMENTS = 0.1, 10


def work(path: Path, seed: int, acknowledge: Connection) -> None:
    """Sends each answer, and each new count of items, once the store has returned."""
    session, dice = Store(path).open("crashes"), random.Random(seed)
    while True:
        if dice.random() < 0.05:
            session.undo()
        if query := session.ask():
            label = dice.choice(["c0", "c1", "c2"])
            session.tell(query, label)
            acknowledge.send((query.id, query.opening, query.annotator, label))
        else:
            rows = make_frame(BATCH, seed=dice.getrandbits(32)).drop(columns="id")
            acknowledge.send(int(session.add(rows)[-1]["item_id"]))


def run(path: Path, kills: int, seed: int = 0) -> Counter[str]:
    stream = read_stream(make_frame(BATCH))
    Store(path).create("crashes", stream, "cams", live=True, rate=250).add(make_frame(BATCH))
    dice, counts, items = random.Random(seed), Counter[str](), 0
    told: set[Told] = set()
    lost: set[Told] = set()
    for _ in range(kills):
        for acknowledged in _one_life(path, dice):
            if isinstance(acknowledged, int):
                items = acknowledged
            else:
                told.add(acknowledged)
        session = Store(path).open("crashes")
        status, stored = session.status(), answers_in(session)
        lost |= told.difference(stored)
        counts["batches lost"] += status.items < items
        counts["half batches"] += bool(status.items % BATCH or status.rounds != status.items)
        counts["over budget"] += status.labels_used + status.open_queries > status.budget
        back_up(Store(path).database, path.with_suffix(".copy"), replace=True)  # checks each page
    counts["labels lost"] = len(lost)
    counts["labels doubled"] = len(stored) - len({answer[:2] for answer in stored})
    counts["labels acknowledged"] = len(told)
    counts["stored, but killed before saying so"] = len(set(stored) - told)
    return counts


def _one_life(path: Path, dice: random.Random) -> Iterator[Told | int]:
    ours, theirs = processes().Pipe(duplex=False)
    process = processes().Process(target=work, args=(path, dice.getrandbits(32), theirs))
    process.start()
    theirs.close()
    try:
        for _ in range(dice.randint(1, FIRST_ACKNOWLEDGEMENTS)):
            yield ours.recv()
        time.sleep(dice.uniform(0, LATEST_KILL))
    finally:
        process.kill()
        process.join()
    if process.exitcode != -9:
        raise RuntimeError(f"The worker ended by itself, with status {process.exitcode}.")
    with ours, suppress(EOFError):
        while True:
            yield ours.recv()


FAULTS = ("labels lost", "labels doubled", "batches lost", "half batches", "over budget")


@click.command(help=__doc__)
@click.option("--kills", default=100)
@click.option("--seed", default=0)
def main(kills: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        counts = run(Path(folder, "cams.db"), kills, seed)
    for name, count in counts.items():
        click.echo(f"{name}: {count:,}")
    if any(counts[name] for name in FAULTS):
        raise SystemExit("FAILED")


if __name__ == "__main__":
    main()

"""How often a live session raises a false alarm, and how soon it raises a true one.

    python -m benchmarks.alarms FOLDER [--shuffles N]

FOLDER holds streams as Parquet files with a full `label` column. Every run is a real session with
20 labels per 1,000 items, fed in batches of 100, whose queries are answered after each batch.
"""

import tempfile
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd

from cams_core import InputWarning, Store, read_stream, simulate
from cams_core.selection.drift.votes import VoteMonitor
from cams_core.strategies.arrays import Flags

RATE, BATCH, LONGEST = 20, 100, 20_000
BEFORE_JUMP, AFTER_JUMP = 5_000, 1_500
USUAL_LOSS, JUMP = 0.05, 0.39  # the share of the labels that then move to another class
BEFORE_FAULT, AFTER_FAULT = 1_000, 300
FAULTS = ("silent", "constant", "changed")


def run(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """The alarms, and whether each round was predicted wrongly."""
    frame = frame.assign(id=np.arange(len(frame)).astype(str))
    classes = read_stream(frame).classes
    truth, items = frame["label"].astype(str).to_numpy(), frame.drop(columns="label")
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder, "cams.db"))
        first = read_stream(items[:BATCH], classes=classes)
        session = store.create("live", first, live=True, rate=RATE, seed=seed)
        with store.database.held_open():
            for start in range(BATCH, len(items), BATCH):
                session.add(items[start : start + BATCH])
                while query := session.ask():
                    session.tell(query, truth[int(query.item_id)])
            return session.alarms(), session.rounds()["prediction"] != truth


def with_jump(frame: pd.DataFrame, erred: Flags, random: np.random.Generator) -> pd.DataFrame:
    """The votes stay as they are. The loss is about 5% at first, and then about 40%.

    The items on which a simulation `erred` are drawn less often, so that they make up 5%.
    """
    chance = np.where(erred, USUAL_LOSS / erred.sum(), (1 - USUAL_LOSS) / (~erred).sum())
    frame = frame.iloc[random.choice(len(frame), BEFORE_JUMP + AFTER_JUMP, p=chance)]
    codes, classes = pd.factorize(frame["label"])
    other = (codes + random.integers(1, len(classes), len(frame))) % len(classes)
    turned = (np.arange(len(frame)) >= BEFORE_JUMP) & (random.random(len(frame)) < JUMP)
    return frame.assign(label=classes[np.where(turned, other, codes)])


def usual_mistakes(frame: pd.DataFrame) -> Flags:
    return simulate(read_stream(frame), budget=100).mistakes.astype(bool)


def fault_is_named(frame: pd.DataFrame, fault: str, random: np.random.Generator) -> bool:
    """Whether the vote monitor names the best model within AFTER_FAULT items of its fault."""
    stream = read_stream(
        frame.sample(BEFORE_FAULT + AFTER_FAULT, replace=True, random_state=random)
    )
    items = stream.layout.to_batch(stream.table)
    assert stream.truth is not None
    model = int((items.votes == stream.truth[:, None]).sum(axis=0).argmax())
    votes = items.votes[BEFORE_FAULT:, model]
    usual = np.bincount(votes[votes >= 0]).argmax()
    changed = (votes + 1) % len(stream.classes)
    votes[:] = changed if fault == "changed" else usual if fault == "constant" else -1
    found = VoteMonitor.at(0, len(stream.models)).watch(items)
    return any(model in change.models and change.position >= BEFORE_FAULT for change in found)


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--shuffles", default=3)
def main(folder: Path, shuffles: int) -> None:
    warnings.simplefilter("ignore", InputWarning)
    rows: list[dict[str, object]] = []
    for path in sorted(folder.glob("*.parquet")):
        frame = pd.read_parquet(path).drop(columns="id", errors="ignore")
        if path.stem.endswith("_in_time_order") or len(frame) < BEFORE_FAULT:
            continue
        frame = frame.sample(min(len(frame), LONGEST), random_state=0)
        erred = usual_mistakes(frame)
        # With one seed for all streams, the same rounds would be asked about in each.
        for seed in range(len(rows), len(rows) + shuffles):
            random = np.random.default_rng(seed)
            steady, _ = run(frame.sample(frac=1, random_state=random), seed)
            alarms, wrong = run(with_jump(frame, erred, random), seed)
            rose = alarms["round"][alarms["kind"] == "loss_rose"]
            rows.append(
                {
                    "stream": path.stem,
                    "false alarm": len(steady) > 0,
                    "loss before": wrong[:BEFORE_JUMP].mean(),
                    "loss after": wrong[BEFORE_JUMP:].mean(),
                    "jump flagged": (rose > BEFORE_JUMP).any(),
                    **{fault: fault_is_named(frame, fault, random) for fault in FAULTS},
                }
            )
            click.echo(rows[-1], err=True)
    table = pd.DataFrame(rows).set_index("stream").astype(float)
    click.echo(table.groupby("stream").mean().round(2).to_string())
    click.echo(f"\nAll {len(table)} runs:\n{table.mean().round(3).to_string()}")


if __name__ == "__main__":
    main()

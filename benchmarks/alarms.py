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

from cams_core import InputWarning, Store, read_stream
from cams_core.selection.drift.votes import VoteMonitor

RATE, BATCH, LONGEST = 20, 100, 20_000
BEFORE_JUMP, AFTER_JUMP, JUMP = 5_000, 1_500, 0.37  # which turns a loss of 5% into 40%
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


def with_jump(frame: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """The votes stay as they are. First the plurality errs on 5% of the items, and then on 40%."""
    frame = frame.sample(BEFORE_JUMP + AFTER_JUMP, replace=True, random_state=random)
    plurality = frame.filter(regex="^pred_").mode(axis=1)[0]
    wrong = plurality != frame["label"]
    # The stream's own mistakes are thinned to 5%, so that they still fall on its hard items.
    label = frame["label"].where(random.random(len(frame)) < 0.05 / wrong.mean(), plurality)
    codes, classes = pd.factorize(label)
    other = (codes + random.integers(1, len(classes), len(frame))) % len(classes)
    turned = (np.arange(len(frame)) >= BEFORE_JUMP) & (random.random(len(frame)) < JUMP)
    return frame.assign(label=classes[np.where(turned & (label == plurality), other, codes)])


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
    rows = []
    for path in sorted(folder.glob("*.parquet")):
        frame = pd.read_parquet(path).drop(columns="id", errors="ignore")
        if path.stem.endswith("_in_time_order") or len(frame) < BEFORE_FAULT:
            continue
        for seed in range(shuffles):
            random = np.random.default_rng(seed)
            steady, _ = run(frame.sample(min(len(frame), LONGEST), random_state=random), seed)
            alarms, wrong = run(with_jump(frame, random), seed)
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

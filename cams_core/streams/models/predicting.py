"""`cams predict`: from a file of items to a file that reads as a stream."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from cams_core.errors import InputError
from cams_core.streams.encode.classes import listed_classes
from cams_core.streams.load import embedded
from cams_core.streams.models.calling import CallOptions, Tally
from cams_core.streams.models.checkpoint import Checkpoint
from cams_core.streams.models.loading import load_model
from cams_core.streams.models.running import apply_models, title_of
from cams_core.streams.preview import ENOUGH
from cams_core.streams.read import ItemTable, read_items
from cams_core.streams.write import excel, tables
from cams_core.streams.write.bundle import write_bundle
from cams_core.streams.write.delimited import needs_guard
from cams_core.streams.write.files import checked_target, replacing


def predict(
    sources: Sequence[Path],
    out: Path,
    addresses: Mapping[str, Mapping[str, str]],
    *,
    reading: Mapping[str, Any],
    classes: str | None,
    fresh: bool,
    call_options: CallOptions,
    warn: Callable[[str], object],
) -> list[Tally]:
    """`addresses` maps "model" and "policy" each to names and where to load them from.

    The checkpoint is removed only once the file is written and no call is left to try again.
    """
    format = tables.format_of(out, (*tables.FORMATS, "zip"))
    checked_target(out, sources)
    items = read_items(list(sources), **reading)
    if format == "xlsx":
        excel.require_fit(pa.Table.from_pandas(items.frame))
    for message in (*items.warnings, *_parted_from_media(items, sources, out, format)):
        warn(message)
    choices = listed_classes(classes) if classes else ()
    loaded = {
        role: {name: load_model(address, choices) for name, address in named.items()}
        for role, named in addresses.items()
    }
    versions = {
        title_of(role, name): f"{address} {choices}" if address.startswith("hf:") else address
        for role, named in addresses.items()
        for name, address in named.items()
    }
    tallies: dict[str, Tally] = {}

    def watch(tally: Tally) -> None:
        tallies[tally.title] = tally
        call_options.watch(tally)

    path = checkpoint_path(out)
    if fresh:
        path.unlink(missing_ok=True)
    with Checkpoint(path, versions) as checkpoint:
        watched = replace(call_options, checkpoint=checkpoint, watch=watch)
        frame = apply_models(items.frame, loaded["model"], loaded["policy"], items.media, watched)
    if all(tally.failed == tally.items for tally in tallies.values()):
        raise InputError(" ".join([*frame.attrs["warnings"], f"{out} was not written."]))
    for message in frame.attrs.pop("warnings"):
        warn(message)
    for name in loaded["model"]:
        answers = frame[f"pred_{name.strip()}"].value_counts()
        if len(answers) == 1 and answers.sum() >= ENOUGH:
            warn(f"The model {name!r} always says {answers.index[0]!r}. Check what it is given.")
    frame.attrs.clear()  # Parquet would store them
    _write(frame, items, out, format)
    if not any(tally.failed for tally in tallies.values()):
        path.unlink(missing_ok=True)
    return list(tallies.values())


def checkpoint_path(out: Path) -> Path:
    """The same for every format, so that a run which Excel cannot hold is not lost."""
    return out.with_name(f"{Path(out.name.removesuffix('.gz')).stem}.cams-progress")


def _write(frame: pd.DataFrame, items: ItemTable, out: Path, format: str) -> None:
    delimited = format.startswith(("csv", "tsv", "zip"))
    if delimited and needs_guard(pa.Table.from_pandas(frame, preserve_index=False)):
        # This column tells the reader to take the guarding apostrophes off again.
        frame = frame.assign(cams_escaped=pd.array([None] * len(frame), dtype="str"))
    with replacing(out) as file:
        if format == "zip":
            write_bundle([frame], items.media, file)
        else:
            tables.write_parts(frame, file, format)


def _parted_from_media(
    items: ItemTable, sources: Sequence[Path], out: Path, format: str
) -> list[str]:
    homes = {
        path.resolve() if path.is_dir() else path.resolve().parent
        for path in sources
        if path.suffix.lower() != ".zip"
    }
    on_disk = not any(path.startswith(embedded.FOLDER) for path in items.media)
    if not items.media or format == "zip" or (on_disk and out.resolve().parent in homes):
        return []
    return [
        f"The items' pictures or sound clips will not be found from {out}. End it in .zip to pack "
        f"them with it{', or write it into their own folder' * on_disk}."
    ]

"""The ways to read: a stream, its items alone, a long file in parts, and labels."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cams_core.errors import InputError, InputWarning, Message
from cams_core.streams import remedies
from cams_core.streams.encode.classes import Classes, ClassMap, listed_classes
from cams_core.streams.encode.coding import code_stream, ids_of
from cams_core.streams.encode.media import Reader, find_media
from cams_core.streams.encode.numbers import context_numbers
from cams_core.streams.load.files import find_files
from cams_core.streams.load.formats import parts_of
from cams_core.streams.load.formats.parquet import table_of_frame
from cams_core.streams.load.options import ReadOptions
from cams_core.streams.load.sources import Loaded, Progress, Source, load
from cams_core.streams.names import SHOWN, class_key, class_name, has_role, listed, quoted
from cams_core.streams.preview import model_warnings
from cams_core.streams.reshape.headers import sounds_like_id, sounds_like_truth
from cams_core.streams.reshape.joining import check_ids
from cams_core.streams.reshape.pipelines import unpack_outputs
from cams_core.streams.reshape.roles import (
    ColumnMap,
    check_mapping,
    has_predictions,
    kept_as_context,
    name_columns,
    row_numbers,
)
from cams_core.streams.reshape.shapes import widen
from cams_core.streams.stream import Stream
from cams_core.streams.table import TEXT, Named, row_count, take_rows


@dataclass(frozen=True)
class ItemTable:
    frame: pd.DataFrame  # with standard column names, and always an id
    media: Mapping[str, Reader]
    warnings: tuple[Message, ...]


def read_stream(
    source: Source | Sequence[Source],
    classes: Sequence[Any] | None = None,
    *,
    columns: ColumnMap | None = None,
    class_map: ClassMap | None = None,
    drop_unlisted: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    models: Mapping[str, Any] | None = None,
    policies: Mapping[str, Any] | None = None,
    live: bool = False,
    progress: Progress | None = None,
) -> Stream:
    """Reads files, folders, zips or DataFrames, in any of the shapes of docs/input.md.

    `columns` maps a header to a standard name, to "context", or to None to leave it out.
    `class_map` maps `CLASS` or `MODEL:CLASS` to a class, or to None for no answer. An answer that
    is not among `classes` is refused, or with `drop_unlisted` counts as none. `models` and
    `policies` are run on the items. A `live` stream may have no items yet.

    Raises InputError, which names the place and the cause. Doubts are in `Stream.warnings`.
    """
    stream = build_stream(
        load(source, encoding, sheet, progress),
        classes,
        columns=columns,
        class_map=class_map,
        drop_unlisted=drop_unlisted,
        models=models,
        policies=policies,
        live=live,
    )
    for message in stream.warnings:
        warnings.warn(message, InputWarning, stacklevel=2)
    return stream


def build_stream(
    loaded: Loaded,
    classes: Sequence[Any] | None = None,
    *,
    columns: ColumnMap | None = None,
    class_map: ClassMap | None = None,
    drop_unlisted: bool = False,
    models: Mapping[str, Any] | None = None,
    policies: Mapping[str, Any] | None = None,
    live: bool = False,
) -> Stream:
    """`read_stream` on tables that are loaded already, so that a page can try another mapping."""
    known = () if classes is None else listed_classes(classes)
    if drop_unlisted and not known:
        raise InputError("To drop unlisted answers, list the classes.", remedies.CLASSES)
    notes: list[str] = []
    named = _wide(loaded, columns or {}, notes)
    if not row_count(named) and not (live and known):
        raise InputError(
            f"{loaded.source} has no items. Add rows below the header, or start a live session "
            "and list its classes.",
            remedies.LIVE,
            remedies.CLASSES,
        )
    media = find_media(named, loaded.folders, notes)
    if models or policies:
        named = named | _outputs(named, models or {}, policies or {}, media, notes)
    coder = Classes(known, class_map, "drop" if drop_unlisted else "refuse" if known else "add")
    stream = code_stream(named, loaded.source, coder, kept_as_context(columns or {}), notes)
    if not stream.classes:
        raise InputError(f"{loaded.source}: no model gives any answer. Fill the pred_ columns.")
    if coder.unused and len(stream):
        notes.append(f"No cell holds {listed(coder.unused.values())}, so its mapping did nothing.")
    if coder.dropped:
        notes.append(
            f"{coder.dropped.total():,} answers are not among the classes and count as none, "
            f"such as {listed((text for text, _ in coder.dropped.most_common(3)), 3)}."
        )
    return replace(stream, media=media, warnings=_messages([*model_warnings(stream), *notes]))


def _messages(notes: list[str]) -> tuple[Message, ...]:
    return tuple(map(Message, dict.fromkeys(notes)))


def _wide(loaded: Loaded, columns: ColumnMap, notes: list[str]) -> Named:
    check_mapping([table for _, table in loaded.tables], columns)
    files = []
    for path, table in loaded.tables:
        notes.extend(table.notes)
        if named := name_columns(table, columns, notes):
            files.append((path, named))
    return widen(files, notes) if files else {}


def _outputs(
    named: Named,
    models: Mapping[str, Any],
    policies: Mapping[str, Any],
    media: Mapping[str, Reader],
    notes: list[str],
) -> Named:
    from cams_core.streams.models import apply_models

    frame = _frame(named)
    applied = apply_models(frame.copy(), models, policies, media=media)
    notes.extend(applied.attrs.get("warnings", ()))
    ran = {f"pred_{name}" for name in models} | {f"policy_{name}" for name in policies}
    added = applied[[name for name in applied if name not in frame or name in ran]]
    return unpack_outputs(name_columns(table_of_frame(added, "the models' outputs"), {}, []))


def _frame(named: Named) -> pd.DataFrame:
    """Context becomes numbers where it is numbers; ids and classes stay as they were written."""
    arrays = {"id": ids_of(named)}
    for name, column in named.items():
        if name == "id":
            continue
        arrays[name] = column.cells
        if name == "text":
            arrays[name] = column.text()
        elif not has_role(name) and column.cells.type == TEXT:
            values = context_numbers(column, [])
            if values is not None:
                arrays[name] = values if (values % 1).any() else values.astype(np.int64)
    frame: pd.DataFrame = pa.table(arrays).to_pandas()
    frame.attrs["headers"] = {name: named[name].header for name in SHOWN if name in named}
    return frame


def read_items(
    source: Source | Sequence[Source],
    *,
    columns: ColumnMap | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> ItemTable:
    """Items that need have no predictions yet."""
    loaded, notes = load(source, encoding, sheet), list[str]()
    named = _wide(loaded, columns or {}, notes)
    if not row_count(named):
        raise InputError(f"{loaded.source} has no items. Add rows below the header.")
    return ItemTable(_frame(named), find_media(named, loaded.folders, notes), _messages(notes))


def read_parts(
    path: str | os.PathLike[str],
    *,
    rows: int = 100_000,
    columns: ColumnMap | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[pd.DataFrame]:
    """A file's items in order, at most `rows` at a time, under standard column names.

    A wide CSV, JSON Lines or Parquet file is never in memory as a whole. Its cells stay as the
    file has them, for `code_rows`, and its ids are not checked for repeats.
    """
    done = 0
    for named in _wide_parts(path, columns or {}, ReadOptions(encoding, sheet, streaming=True)):
        count = row_count(named)
        arrays = {"id": row_numbers(count, done + 1)}
        arrays |= {name: c.text() if name == "id" else c.cells for name, c in named.items()}
        table = pa.table(arrays)
        for start in range(0, count, rows):
            yield table[start : start + rows].to_pandas()
        done += count


def _wide_parts(
    path: str | os.PathLike[str], columns: ColumnMap, options: ReadOptions
) -> Iterator[Named]:
    files = find_files([path]).tables
    if len(files) == 1 and files[0].suffix != ".npz":
        parts = parts_of(files[0], options)
        first = next(parts)
        check_mapping([first], columns)
        named = name_columns(first, columns, [])
        if has_predictions(named):
            yield named
            # Whether an unnamed column is an index is decided once, by the first part.
            kept = {column.header: name for name, column in named.items()}
            fixed = {column.header: kept.get(column.header) for column in first.columns}
            yield from (name_columns(part, {**columns, **fixed}, []) for part in parts)
            return
    yield _wide(load(path, options.encoding, options.sheet), columns, [])


def read_labels(
    source: Source, *, encoding: str | None = None, class_map: ClassMap | None = None
) -> dict[str, str]:
    """Item id → class, from a table with `id` and `label`. Of an export, the person's labels."""
    loaded = load(source, encoding)
    named = name_columns(loaded.tables[0][1], {}, [])
    if "id" not in named and len(ids_like := list(filter(sounds_like_id, named))) == 1:
        named["id"] = named.pop(ids_like[0])
    rest = [name for name in named if not has_role(name)]
    likely = rest if len(named) == 2 else list(filter(sounds_like_truth, rest))
    name = "label" if "label" in named else likely[0] if len(likely) == 1 else None
    # Only an array has a label for every item, in the items' order.
    by_position = name is not None and named[name].locations.unit == "item"
    if len(loaded.tables) > 1 or name is None or not ("id" in named or by_position):
        raise InputError(
            f"{loaded.source} must be one table with the columns id and label. "
            f"It has {listed(column.header for column in named.values()) or 'none'}."
        )
    ids = named[name].with_cells(row_numbers(row_count(named))) if by_position else named["id"]
    given = take_rows({"id": ids, "label": named[name]}, np.flatnonzero(named[name].filled()))
    if given["id"].cells.null_count:
        check_ids(given["id"])
    coder, labels = Classes(class_map=class_map), dict[str, str]()
    pairs = zip(given["id"].text().to_pylist(), given["label"].text().to_pylist(), strict=True)
    for row, (item, text) in enumerate(pairs):
        label = class_name(coder.renamed("label", text))
        if label and class_key(labels.setdefault(item, label)) != class_key(label):
            raise given["label"].error(
                row,
                f"the id {quoted(item)} is {quoted(label)} here, but {quoted(labels[item])} "
                "further up. Keep one label for each item.",
            )
    return labels

"""Loads everything that the user gave into raw tables. This is the slow step of reading."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, TypeAlias

import pandas as pd

from cams_core.errors import InputError
from cams_core.streams import limits
from cams_core.streams.load.files import File, find_files, open_zip
from cams_core.streams.load.folders import DiskFolder, ListedFolder, media_paths
from cams_core.streams.load.formats import table_of
from cams_core.streams.load.formats.parquet import table_of_frame
from cams_core.streams.load.formats.records import table_of_records
from cams_core.streams.load.gathering import (
    Tables,
    belongs,
    names_models,
    with_headers_settled,
    with_shards_stacked,
)
from cams_core.streams.load.options import ReadOptions
from cams_core.streams.mapping import InputMapping
from cams_core.streams.media import Folder, Reader, media_kind
from cams_core.streams.names import listed
from cams_core.streams.table import RowLocations, Table

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | IO[Any]
Progress = Callable[[int, int], None]  # the bytes read, and the bytes in all


@dataclass(frozen=True)
class Loaded:
    """The raw tables, and the places where their pictures and sound clips may be."""

    tables: Tables
    folders: list[Folder]
    options: ReadOptions
    notes: list[str]
    given: Any  # the sources themselves, whose types an estimator may need

    @property
    def source(self) -> str:
        """What a message calls the input as a whole."""
        first, *more = (table.locations.source for _, table in self.tables)
        return f"{first} (with {len(more)} more)" if more else first


def load(
    source: Source | Sequence[Source],
    encoding: str | None = None,
    sheet: str | None = None,
    progress: Progress | None = None,
    mapping: InputMapping | None = None,
) -> Loaded:
    """Every table among the sources. A list of dicts is one table."""
    options = ReadOptions(encoding or None, sheet or None, usual=mapping or InputMapping())
    if isinstance(source, list | tuple) and source and isinstance(source[0], Mapping):
        return Loaded(
            [("model_1", table_of_rows(source))],
            [DiskFolder(Path(), searched=False)],
            options,
            [],
            source,
        )
    sources = list(source) if isinstance(source, list | tuple) else [source]
    frames = [each for each in sources if isinstance(each, pd.DataFrame)]
    found = find_files([each for each in sources if not isinstance(each, pd.DataFrame)])
    files = [member for file in found.tables for member in _arrays_in(file)]
    embedded: dict[str, Reader] = {}
    tables: Tables = []
    for n, frame in enumerate(frames, 1):
        title = f"table {n}" if len(frames) > 1 else "the table"
        tables.append((f"model_{n}", table_of_frame(frame, title, readers=embedded)))
    notes: list[str] = []
    total, done = sum(file.size for file in files), 0

    def advance(before: int, position: int) -> None:
        if progress:
            progress(min(before + position, total), total)

    def read(files: list[File]) -> Iterator[tuple[str, Table]]:
        nonlocal done
        for file in files:
            try:
                own = replace(options, advance=partial(advance, done), embedded=embedded)
                table = table_of(file, own)
            except InputError as error:
                if not file.found or file.suffix != ".txt":
                    raise
                notes.append(error.message.after("A text file was passed over: "))
                continue
            if file.found and (file.suffix == ".txt" or table.locations.unit == "entry"):
                doubtful.add(table)
            yield f"{file.name.rpartition('/')[0]}/{file.stem}", table
            done += file.size
            advance(done, 0)

    doubtful: set[Table] = set()
    tables += read(files)
    passed = [file.name for file in found.others]
    if len(passed) <= limits.MAX_MODELS and not any(names_models(table) for _, table in tables):
        tables += read([member for file in found.others for member in _arrays_in(file)])
        passed = []
    settled = with_headers_settled(tables)
    kept = []
    for (_, raw), (path, table) in zip(tables, settled, strict=True):
        if raw not in doubtful or belongs(table, [t for _, t in settled if t is not table]):
            kept.append((path, table))
        else:
            passed.append(table.locations.source)
    if not kept and tables and tables[0][1].locations.unit == "entry" and len(tables) == 1:
        kept, passed = settled, []
    if passed:
        notes.append(
            f"These files were passed over, as they do not seem to be needed: "
            f"{listed(PurePosixPath(name).name for name in passed)}. To have one read, give it "
            "by itself, beside the others."
        )
    folders: list[Folder] = [ListedFolder(embedded)] if embedded else []
    folders += found.folders + ([DiskFolder(Path(), searched=False)] if frames else [])
    tables = with_shards_stacked(kept) or [("", _table_of_media(folders, sources))]
    return Loaded(tables, folders, options, notes, source)


def table_of_rows(rows: Any, source: str = "the items", first: int = 1) -> Table:
    """A DataFrame or a list of dicts. Messages count the rows from `first`."""
    if isinstance(rows, pd.DataFrame):
        return table_of_frame(rows, source, first)
    if not isinstance(rows, list | tuple):
        raise InputError("The items must be a list, with one object for each item.")
    locations = RowLocations.counted(source, "row", len(rows), first)
    for index, row in enumerate(rows):
        if type(row) is not dict and not isinstance(row, Mapping):
            raise InputError(
                f"{locations.at(index)}: an item must be an object of columns and cells."
            )
    return table_of_records(rows, locations)


def _arrays_in(file: File) -> list[File]:
    if file.suffix == ".npz":
        return list(open_zip(file, limits.UNPACKED_BYTES).values())
    return [file]


def _table_of_media(folders: list[Folder], sources: list[Any]) -> Table:
    """Pictures or sound clips with no table are items that no model has seen yet."""
    name = str(getattr(sources[0], "name", sources[0])) if sources else "The input"
    records = [{"id": path, str(media_kind(path)): path} for path in media_paths(folders)]
    if not records:
        raise InputError(
            f"{name} holds no table. Give a CSV, TSV, Excel, Parquet, JSON, JSON Lines or .npy "
            "file, or a folder or zip with one in it."
        )
    return table_of_records(records, RowLocations.counted(name, "file", len(records)))

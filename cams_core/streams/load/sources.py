"""Loads everything that the user gave into raw tables. This is the slow step of reading."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd

from cams_core.errors import InputError
from cams_core.streams import limits
from cams_core.streams.encode.media import (
    DiskFolder,
    Folder,
    ListedFolder,
    Reader,
    media_kind,
    media_paths,
)
from cams_core.streams.load.files import File, find_files, open_zip
from cams_core.streams.load.formats import table_of
from cams_core.streams.load.formats.parquet import table_of_frame
from cams_core.streams.load.formats.records import table_of_records
from cams_core.streams.load.options import ReadOptions
from cams_core.streams.table import RowLocations, Table

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | IO[Any]
Progress = Callable[[int, int], None]  # the bytes read, and the bytes in all


@dataclass(frozen=True)
class Loaded:
    tables: list[tuple[str, Table]]  # each with its file's path, less the suffix
    folders: list[Folder]

    @property
    def source(self) -> str:
        first, *more = (table.locations.source for _, table in self.tables)
        return f"{first} (with {len(more)} more)" if more else first


def load(
    source: Source | Sequence[Source],
    encoding: str | None = None,
    sheet: str | None = None,
    progress: Progress | None = None,
) -> Loaded:
    sources = list(source) if isinstance(source, list | tuple) else [source]
    frames = [each for each in sources if isinstance(each, pd.DataFrame)]
    found = find_files([each for each in sources if not isinstance(each, pd.DataFrame)])
    files = [member for file in found.tables for member in _arrays_in(file)]
    embedded: dict[str, Reader] = {}
    tables = []
    for n, frame in enumerate(frames, 1):
        title = f"table {n}" if len(frames) > 1 else "the table"
        tables.append((f"model_{n}", table_of_frame(frame, title, readers=embedded)))
    total, done = sum(file.size for file in files), 0

    def advance(before: int, position: int) -> None:
        if progress:
            progress(before + position, total)

    for file in files:
        table = table_of(
            file, ReadOptions(encoding, sheet, partial(advance, done), embedded=embedded)
        )
        tables.append((f"{file.name.rpartition('/')[0]}/{file.stem}", table))
        done += file.size
        advance(done, 0)
    folders: list[Folder] = [ListedFolder(embedded)] if embedded else []
    folders += found.folders + ([DiskFolder(Path())] if frames else [])
    return Loaded(tables or [("", _table_of_media(folders, sources))], folders)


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
            "file, or a folder or zip with one at its top."
        )
    return table_of_records(records, RowLocations.counted(name, "file", len(records)))

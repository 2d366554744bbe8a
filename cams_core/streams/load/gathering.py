"""What only the files together can tell: which lack a header, are parts of one, or are no table."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cams_core.streams.columns import is_prediction
from cams_core.streams.headers import is_usual_header
from cams_core.streams.ids import is_unique
from cams_core.streams.load.files import File
from cams_core.streams.names import class_key, name_key, standard_name
from cams_core.streams.numbers import MISSING
from cams_core.streams.table import TEXT, Column, Table, as_texts, concatenated, same_type

Tables = list[tuple[str, Table]]  # each with its file's path, less the suffix

SAMPLE = 1_000
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")
_ABOUT = re.compile(r"(dataset_)?(meta|info|config|manifest|state)|results_\d", re.IGNORECASE)
_SHARD = re.compile(r"[-_.]\d+-of-\d+$|(?<![a-z])(part|shard|chunk)[-_.]?\d+(-[\w.-]+)?$")


def names_models(table: Table) -> bool:
    """Whether the table has predictions under the standard names."""
    return any(is_prediction(standard_name(header)) for header in table.headers)


def _sample(column: Column) -> list[str]:
    return as_texts(column.cells[:SAMPLE].drop_null()).to_pylist()


def lacks_header(table: Table, others: tuple[Table, ...] = ()) -> bool:
    """Whether what was taken for the header looks like one more row."""
    headers = [header.strip() for header in table.headers]
    if not table.headed or not len(table) or any(map(is_usual_header, headers)):
        return False
    below = [_sample(column) for column in table.columns[:50]]
    numeric = [bool(cells) and all(map(_NUMBER.fullmatch, cells)) for cells in below]
    given = ("" if header.casefold() in MISSING else header for header in headers)
    pairs = list(zip(given, numeric, strict=False))
    if any(numbers and header and not _NUMBER.fullmatch(header) for header, numbers in pairs):
        return False
    named = [header for header in headers if header]
    if named == list(map(str, range(len(named)))):  # as pandas heads the columns of an array
        return headers == named and all(cell.isdigit() for cells in below for cell in cells)
    if len(headers) == 1 and (len(headers[0].split()) > 3 or headers[0].startswith("__label__")):
        return True
    for other in others:  # a rare class, or an id, may be in another file only
        if other is not table and len(headers) in (1, len(other.columns)):
            for index, column in enumerate(other.columns[:50]):
                below[index % len(headers)] += _sample(column)
    # Files that were joined end to end repeat all their headers in one row.
    again = [class_key(h) in set(map(class_key, b)) for h, b in zip(headers, below, strict=False)]
    repeated = len(headers) > 1 and any(list(row) == headers for row in zip(*below, strict=False))
    if any(again):
        return not (repeated and any(len(set(cells)) > len(cells) / 2 > 5 for cells in below))
    # A later column may well be headed by a year or a threshold, above numbers of another sort.
    return any(
        header
        and numbers
        and (index == 0 or not (header.isdigit() or all(map(str.isdigit, cells))))
        for index, ((header, numbers), cells) in enumerate(zip(pairs, below, strict=True))
    )


def with_header_as_row(table: Table) -> Table:
    """The columns are then named `column 1`, `column 2` and so on."""
    numbers = table.locations.numbers
    locations = replace(table.locations, numbers=np.concatenate([[numbers[0] - 1], numbers]))
    columns = [
        Column(
            f"column {number}",
            pa.concat_arrays(same_type([pa.array([column.header or None], TEXT), column.stored])),
            locations,
        )
        for number, column in enumerate(table.columns, 1)
        if column.header or column.filled().any()
    ]
    note = f"{locations.source} has no header, so its first line was read as an item."
    return replace(
        table, columns=columns, locations=locations, notes=[*table.notes, note], headed=False
    )


def with_headers_settled(tables: Tables, named: Collection[str]) -> Tables:
    """Gives the first row back to each table that has no header, unless it is `named`."""
    keys = set(map(name_key, named))
    first = tuple(table for _, table in tables[:20])
    lacking = [lacks_header(table, first) for _, table in tables]
    sizes = [len(table) + lacks for (_, table), lacks in zip(tables, lacking, strict=True)]
    for index, (_, table) in enumerate(tables):
        # A lone column that is one item short of all the other files.
        if table.headed and len(table.columns) == 1 and not is_usual_header(table.headers[0]):
            lacking[index] |= {*sizes[:index], *sizes[index + 1 :]} == {len(table) + 1} and len(
                table
            ) > 0
    return [
        (
            path,
            with_header_as_row(table)
            if lacks and keys.isdisjoint(map(name_key, table.headers))
            else table,
        )
        for (path, table), lacks in zip(tables, lacking, strict=True)
    ]


def with_shards_stacked(tables: Tables) -> Tables:
    """`train-00000-of-00002` and `train-00001-of-00002` become `train`."""
    groups: dict[object, tuple[str, list[Table]]] = {}
    for index, (path, table) in enumerate(tables):
        whole = _SHARD.sub("", path)
        key = (whole, frozenset(table.headers)) if whole != path else index
        groups.setdefault(key, (path, []))[1].append(table)
    return [
        (path, parts[0])
        if len(parts) == 1
        else (_SHARD.sub("", path).rstrip("/-_."), concatenated(parts))
        for path, parts in groups.values()
    ]


def is_doubtful(file: File, table: Table | None = None) -> bool:
    """Whether a file in a folder may be no table at all: any text file, and some JSON files."""
    by_name = file.suffix == ".txt" or (file.suffix == ".json" and _ABOUT.match(file.stem))
    return file.found and bool(by_name or (table is not None and table.locations.unit == "entry"))


def belongs(table: Table, others: list[Table]) -> bool:
    """Whether a doubtful file is about the items, unlike a README."""
    if not len(table) or not table.columns:
        return False
    pairs = table.locations.unit == "entry" and table.headers == ["id", "label"]
    if names_models(table) or (
        not others
        and not pairs
        and min(len(table), len(table.columns)) > 1
        and any(map(is_usual_header, table.headers))
    ):
        return True
    if not pairs and any(len(other) == len(table) > 1 for other in others):
        return True
    keys = table.columns[0].text()[:SAMPLE]
    columns = (column for other in others for column in other.columns[:50] if is_unique(column))
    return any(pc.any(pc.is_in(keys, column.text())).as_py() for column in columns)

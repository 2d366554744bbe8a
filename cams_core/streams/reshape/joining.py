"""Joins tables on their ids. A column that several of them have must agree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cams_core.strategies.arrays import NONE, Codes
from cams_core.streams import limits, remedies
from cams_core.streams.ids import check_ids
from cams_core.streams.names import class_key, has_role, quoted
from cams_core.streams.reshape.matching import check_lengths, shared_key
from cams_core.streams.table import Column, Named, row_count, same_type, take_rows


def join(tables: Sequence[Named], notes: list[str], key: str = "id") -> Named:
    """Items keep the order in which they first appear."""
    if len(tables) == 1:
        return tables[0]
    if all(key in table for table in tables):
        return _merge(_aligned(tables, key), notes)
    if shared := shared_key(tables):
        return _merge(_aligned(tables, shared), notes)
    check_lengths(tables)
    return _merge(tables, notes)


def _aligned(tables: Sequence[Named], key: str) -> list[Named]:
    for table in tables:
        check_ids(table[key])
    ids = pa.concat_arrays([table[key].text() for table in tables]).dictionary_encode()
    items = len(ids.dictionary)
    limits.check_shape("The joined table", items, len({name for t in tables for name in t}))
    ends = np.cumsum([row_count(table) for table in tables])
    aligned = []
    for table, positions in zip(tables, np.split(ids.indices.to_numpy(), ends[:-1]), strict=True):
        if len(positions) == items and (positions == np.arange(items)).all():
            aligned.append(table)
        elif len(positions):
            rows: Codes = np.full(items, NONE)
            rows[positions] = np.arange(len(positions))
            aligned.append(take_rows(table, rows))
    return aligned


def _merge(tables: Sequence[Named], notes: list[str]) -> Named:
    merged: Named = {}
    names: dict[str, str] = {}
    varying = set()
    for table in tables:
        for spelling, column in table.items():
            name = names.setdefault(spelling.casefold(), spelling)
            if name not in merged:
                merged[name] = column
            elif (row := _first_conflict(name, merged[name], column)) is None:
                merged[name] = _filled_from(merged[name], column)
            elif has_role(name):
                first = merged[name]
                raise column.error(
                    row,
                    f"{quoted(str(column.cells[row]))} contradicts "
                    f"{quoted(str(first.cells[row]))} ({first.locations.at(row)}) "
                    "for the same item. "
                    "Make them agree, or leave the column out.",
                    remedies.IGNORE,
                )
            else:
                varying.add(name)
    for name in sorted(varying):
        notes.append(f"{merged.pop(name).title} differs between an item's rows and is left out.")
    return merged


def _first_conflict(name: str, first: Column, second: Column) -> int | None:
    ours, theirs = same_type([first.cells, second.cells])
    rows = np.flatnonzero(np.asarray(pc.not_equal(ours, theirs).fill_null(False)))
    for row in map(int, rows):
        if name == "id" or class_key(str(ours[row])) != class_key(str(theirs[row])):
            return row
    return None


def _filled_from(first: Column, second: Column) -> Column:
    if not first.stored.null_count:
        return first
    cells = pc.coalesce(*same_type([first.cells, second.cells]))
    locations = first.locations
    numbers = np.where(first.filled(), locations.numbers, second.locations.numbers)
    if second.locations.source != locations.source and not locations.source.endswith(
        " or another file"
    ):
        locations = replace(locations, source=f"{locations.source} or another file")
    return Column(first.header, cells, replace(locations, numbers=numbers), first.nested)

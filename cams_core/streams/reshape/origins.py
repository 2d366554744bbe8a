"""Traces the columns of the wide table back to those of the user's files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from cams_core.strategies.arrays import NONE
from cams_core.streams.columns import PRED, split_prefix
from cams_core.streams.headers import ANSWER, sounds_like_id, words
from cams_core.streams.ids import is_unique
from cams_core.streams.names import added_columns, name_key, standard_name
from cams_core.streams.table import Column, Named, Table, row_count

Origin = tuple[Column, str | None]  # a row per item, and its name in the wide table if it is there


def own_columns(tables: Sequence[Table], wide: Named) -> list[Origin]:
    """The user's own table: their one file with a row per item, else their files joined."""
    if not wide or all(table.locations.unit == "item" for table in tables):  # arrays
        return []
    parts = list({id(column.locations): column.locations for column in wide.values()}.values())
    same_rows = all(np.array_equal(part.numbers, parts[0].numbers) for part in parts[1:])
    if len(tables) == 1 and same_rows:
        return _of_one_table(tables[0], wide)
    headers = {column.header for column in wide.values()}
    # A header such as `prediction` does not say which model a column is of.
    joined: list[Origin] = [
        (replace(column, header=name) if split_prefix(name)[0] else column, name)
        for name, column in wide.items()
    ]
    return joined + [(c, None) for table in tables for c in _left_out(table, wide, headers)]


def _of_one_table(table: Table, wide: Named) -> list[Origin]:
    locations = next(iter(wide.values())).locations
    if row_count(wide) < len(table):  # such as a row of totals
        table = table.take(np.searchsorted(table.locations.numbers, locations.numbers))
    names = {column.header: name for name, column in reversed(wide.items())}
    added = added_columns(table.headers)
    return [
        (column, names.get(column.header))
        for column in table.columns
        if added.get(name_key(column.header), "label") == "label"
    ]


def _left_out(table: Table, wide: Named, headers: set[str]) -> list[Column]:
    """The columns that the wide table lacks, if the file has its ids."""
    ids = next((c for c in table.columns if "id" in wide and c.header == wide["id"].header), None)
    lacking = [column for column in table.columns if column.header not in headers]
    if not lacking or ids is None or not is_unique(ids):
        return []
    headers.update(column.header for column in lacking)
    rows = pc.index_in(wide["id"].text(), ids.text()).fill_null(NONE).to_numpy()
    return [column.take(rows, wide["id"].locations) for column in lacking]


def found_roles(origins: Sequence[Origin]) -> dict[str, str]:
    """Header → standard name, for an id or a lone model that was recognised with no mapping."""
    return {
        column.header: name
        for column, name in origins
        if name is not None
        and (name == "id" or name.startswith(PRED))
        and (sounds_like_id(column.header) or ANSWER.fullmatch(words(column.header)))
        and standard_name(column.header) != name
    }

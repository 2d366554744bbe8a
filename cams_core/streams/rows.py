"""Reads further rows for a stream whose models and columns are settled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from cams_core.strategies.arrays import NONE
from cams_core.streams.columns import SOURCE, prob_column
from cams_core.streams.encode.classes import Classes
from cams_core.streams.encode.further import code_further
from cams_core.streams.layout import Layout
from cams_core.streams.load.sources import table_of_rows
from cams_core.streams.mapping import InputMapping
from cams_core.streams.names import name_key
from cams_core.streams.reshape.nesting import flattened
from cams_core.streams.reshape.pipelines import unpack_outputs, with_both_classes
from cams_core.streams.reshape.roles import name_columns
from cams_core.streams.stream import Stream
from cams_core.streams.table import Table

Rows: TypeAlias = Sequence[Mapping[str, Any]] | pd.DataFrame

# In the `attrs` of a frame from `read_parts`, which has standard names by then: whether its file
# had them too.
WAS_STANDARD = "was_standard"


def code_rows(
    rows: Rows,
    layout: Layout,
    columns: Sequence[str],
    source: str = "the items",
    first: int = 1,
    *,
    mapping: InputMapping | None = None,
) -> Stream:
    """A Stream whose table has exactly these columns. No file is read.

    Each row may be in the standard layout, or in the one that `mapping` remembers. New classes are
    appended to the layout's. An absent id stays null, and ids may repeat. Context that the stream
    does not have is passed over. Messages count the rows from `first`.
    """
    table, mapping = table_of_rows(rows, source, first), mapping or InputMapping()
    if isinstance(rows, pd.DataFrame):
        return _coded(table, layout, columns, mapping, rows.attrs.get(WAS_STANDARD))
    if not (rivals := mapping.rivals(table.headers)):
        return _coded(table, layout, columns, mapping)
    groups: dict[frozenset[str], list[int]] = {}
    for index, row in enumerate(rows):
        groups.setdefault(rivals.difference(row), []).append(index)
    tables, truths = [], []
    for absent, indices in groups.items():
        group = table.take(np.array(indices))
        group = replace(group, columns=[c for c in group.columns if c.header not in absent])
        part = _coded(group, layout, columns, mapping)
        layout = part.layout
        tables.append(part.table)
        truths.append(np.full(len(part), NONE, np.int16) if part.truth is None else part.truth)
    back = np.argsort(np.concatenate(list(groups.values())))
    truth = np.concatenate(truths)[back]
    return Stream(layout, pa.concat_tables(tables).take(back), truth if truth.max() >= 0 else None)


def _coded(
    table: Table,
    layout: Layout,
    columns: Sequence[str],
    mapping: InputMapping,
    was_standard: bool | None = None,
) -> Stream:
    """Rows that are all in one layout."""
    standard, roles = was_standard, {}
    if standard is None:
        standard, roles = mapping.is_standard(table.headers), mapping.columns_for(table.headers)
    flat = flattened(table, [*roles, *layout.categories])
    named = unpack_outputs(name_columns(flat, roles, []))
    # One row cannot show whether 0.5 is a class or a probability, but the stream's columns can.
    two = layout.classes if len(layout.classes) == 2 else ()
    binary = [m for m in layout.models if two and prob_column(m, two[1]) in columns]
    named = with_both_classes(named, [], binary) if binary else named
    if standard:
        mapping = mapping.for_standard_classes(layout.classes)
    else:
        given = {name_key(column.header): column for column in table.columns}
        cells = (given.get(name_key(own.header)) for own in mapping.table)
        named |= {f"{SOURCE}{i}": column for i, column in enumerate(cells) if column is not None}
    unlisted = "drop" if mapping.drop_unlisted else "add"
    classes = Classes(layout.classes, mapping.class_map, unlisted, bool(mapping.classes))
    return code_further(named, table.locations, layout, columns, classes)

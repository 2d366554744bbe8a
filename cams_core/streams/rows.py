"""Reads further rows for a stream whose models and columns are settled."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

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
    classes: Classes | None = None,
    *,
    mapping: InputMapping | None = None,
) -> Stream:
    """A Stream whose table has exactly these columns. No file is read.

    The rows may be in the standard layout, or in the one that `mapping` remembers. New classes are
    appended to the layout's. An absent id stays null, and ids may repeat. Context that the stream
    does not have is passed over. Messages count the rows from `first`.
    """
    table, mapping = table_of_rows(rows, source, first), mapping or InputMapping()
    headers = [column.header for column in table.columns]
    if isinstance(rows, pd.DataFrame) and WAS_STANDARD in rows.attrs:
        standard, roles = rows.attrs[WAS_STANDARD], {}
    else:
        standard, roles = mapping.is_standard(headers), mapping.columns_for(headers)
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
    classes = classes or Classes(layout.classes, mapping.class_map, unlisted, bool(mapping.classes))
    return code_further(named, table.locations, layout, columns, classes)

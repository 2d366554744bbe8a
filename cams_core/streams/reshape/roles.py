"""Gives each column of a file its standard name, by its header or by the user's mapping."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cams_core.errors import InputError
from cams_core.streams import limits, remedies
from cams_core.streams.columns import is_prediction
from cams_core.streams.mapping import CONTEXT, ColumnMap
from cams_core.streams.media import EMBEDDED, media_kind
from cams_core.streams.names import (
    added_columns,
    has_role,
    listed,
    name_key,
    quoted,
    standard_name,
)
from cams_core.streams.table import TEXT, Column, Named, Table

_UNNAMED = re.compile(r"(unnamed: \d+(\.\d+)?)?", re.IGNORECASE)


def check_mapping(tables: Sequence[Table], mapping: ColumnMap) -> None:
    """Refuses a mapping that names a column which no table has."""
    headers = {name_key(c.header): c.header for table in tables for c in table.columns}
    for header in mapping:
        if name_key(header) not in headers:
            sources = ", ".join(table.locations.source for table in tables[:3])
            raise InputError(
                f"There is no column {quoted(header)} in {sources}. "
                f"The columns are {listed(headers.values(), 30)}."
            )


def is_unnamed(name: str) -> bool:
    """An empty header, or what pandas writes for one."""
    return bool(_UNNAMED.fullmatch(name.strip()))


def context_name(header: str) -> str:
    """The name of a column that the user keeps as context."""
    name = standard_name(header)
    return f"context_{name}" if has_role(name) else name


def kept_as_context(mapping: ColumnMap) -> set[str]:
    """The names of the columns that the user keeps as context, in lower case."""
    return {context_name(name).casefold() for name, role in mapping.items() if role == CONTEXT}


def name_columns(table: Table, mapping: ColumnMap, notes: list[str]) -> Named:
    """The columns by their standard names, less those that are left out."""
    wanted = {name_key(header): role for header, role in mapping.items()}
    headers = [standard_name(column.header) for column in table.columns]
    wanted = _export_roles(headers, wanted) | wanted
    present = (wanted.get(name_key(column.header)) for column in table.columns)
    taken = {standard_name(role) for role in present if role and role != CONTEXT}
    named: Named = {}
    seen: Named = {}
    texts: list[Column] = []  # after the first
    for index, (column, header) in enumerate(zip(table.columns, headers, strict=True)):
        name: str | None = header
        if name_key(column.header) in wanted:
            role = wanted[name_key(column.header)]
            name = role and (context_name(header) if role == CONTEXT else standard_name(role))
        elif is_unnamed(header):
            name = _name_unnamed(column, index, "id" in headers or "id" in taken, notes)
        elif not has_role(header) and (kind := _embedded_kind(column)):
            name = header if kind in (*headers, *taken, *named) else kind
        elif header in taken:  # the user gave its role to another column
            name = None if header == "label" else f"context_{header}"
        if name is None:
            continue
        if name == "text" and name in named and name_key(column.header) in wanted:
            texts.append(column)
            continue
        if (twin := seen.setdefault(name.casefold(), column)) is not column:
            raise InputError(
                f"{table.locations.source}: the columns {quoted(twin.header)} and "
                f"{quoted(column.header)} would both be {quoted(name)}. Rename or remove one."
            )
        _check_length(column)
        named[name] = column
    return named | {"text": _joined_texts([named["text"], *texts])} if texts else named


def _export_roles(headers: list[str], wanted: ColumnMap) -> dict[str, str | None]:
    """Of the columns that an export added, only the labels are read."""
    added = added_columns(headers)
    roles: dict[str, str | None] = {
        key: None for key in added if key not in ("label", "source_label")
    }
    ours = next((key for key, name in added.items() if name == "label"), "label")
    if ours != "label" and "label" not in (wanted.get(name_key(h)) for h in headers):
        roles |= {ours: "label", "label": None if "source_label" in headers else "source_label"}
    return roles


def _joined_texts(columns: list[Column]) -> Column:
    """Each under its header, as a pair of sentences needs."""
    blank, gap = pa.scalar("", TEXT), pa.scalar("\n\n", TEXT)
    parts = [
        pc.binary_join_element_wise(
            pa.scalar(f"{c.header.strip()}: ", TEXT), c.text().fill_null(""), blank
        )
        for c in columns
    ]
    return Column(
        " + ".join(c.header for c in columns),
        pc.binary_join_element_wise(*parts, gap),
        columns[0].locations,
    )


def _embedded_kind(column: Column) -> str | None:
    first = str(next(iter(column.values[:100].drop_null()), ""))
    return media_kind(first) if first.startswith(EMBEDDED) else None


def _name_unnamed(column: Column, index: int, has_id: bool, notes: list[str]) -> str | None:
    """An empty column and the index that pandas or R wrote are left out."""
    if column.cells.null_count == len(column):
        return None
    texts = column.distinct[0]
    is_index = len(texts) == len(column) and (index == 0 or column.header != "")
    if not is_index:
        return f"column {index + 1}"
    if has_id or index or texts == list(map(str, range(len(texts)))):
        return None
    notes.append(
        f"{column.locations.source}: the first column has no name, and was taken as the id."
    )
    return "id"


def _check_length(column: Column) -> None:
    if len(column.header) > limits.HEADER_CHARACTERS:
        raise column.header_error(
            f"this name is longer than the limit of {limits.HEADER_CHARACTERS:,} characters. "
            "Check that the file has a header."
        )
    if column.values.type == TEXT and column.values.nbytes > limits.CELL_BYTES:
        lengths = pc.binary_length(column.cells)
        if (pc.max(lengths).as_py() or 0) > limits.CELL_BYTES:
            raise column.error(
                int(np.argmax(lengths.fill_null(0).to_numpy())),
                f"this cell is longer than the limit of {limits.CELL_BYTES:,} bytes. "
                "Shorten it, or leave the column out.",
                remedies.IGNORE,
            )


def has_predictions(named: Named) -> bool:
    """Whether any column is a named model's."""
    return any(map(is_prediction, named))

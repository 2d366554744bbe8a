"""The ids of items: whether a column can serve as one, and what stands in for it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cams_core.errors import InputError
from cams_core.streams.names import quoted
from cams_core.streams.table import TEXT, Column, Named, row_count


def ids_of(named: Named) -> pa.Array:
    """The checked ids as text, or the rows' numbers if there are none."""
    if "id" not in named or not named["id"].filled().any():
        return row_numbers(row_count(named))
    check_ids(named["id"])
    return named["id"].text()


def row_numbers(count: int, first: int = 1) -> pa.Array:
    """The ids of items that have none."""
    return pa.array(np.arange(first, first + count)).cast(TEXT)


def is_unique(column: Column) -> bool:
    """Whether every row has a value of its own."""
    if column.stored.null_count or len(column.values) < len(column):
        return False
    return _ascending(column.cells) or len(column.cells.unique()) == len(column)


def check_ids(ids: Column) -> None:
    """Refuses an empty or a repeated id, and names its rows."""
    if ids.cells.null_count:
        raise ids.error(
            int(ids.filled().argmin()),
            "this row has no id. Give it one, or remove the row if it is no item.",
        )
    if not is_unique(ids):
        texts, indices = ids.distinct
        # Up to the first repeat, the rows' indices count 0, 1, 2, ...
        again = int((indices != np.arange(len(ids))).argmax())
        first, unit, numbers = indices[again], ids.locations.unit, ids.locations.numbers
        raise InputError(
            f"{ids.title}: the id {quoted(texts[first])} is on {unit} {numbers[first]} and again "
            f"on {unit} {numbers[again]}. Give each item its own id, or remove one of the rows."
        )


def _ascending(ids: pa.Array) -> bool:
    """Most ids count upward, which proves them distinct ten times sooner than hashing does."""
    if ids.type != TEXT:
        return False
    growth = np.diff(pc.binary_length(ids).to_numpy())
    later = np.asarray(pc.greater(ids[1:], ids[:-1]))
    return bool(((growth > 0) | ((growth == 0) & later)).all())

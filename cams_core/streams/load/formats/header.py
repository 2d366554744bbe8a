"""Finds the header among the first rows of a sheet, below any titles and export details."""

from collections.abc import Sequence
from statistics import median_low

from cams_core.errors import InputError
from cams_core.streams.columns import is_prediction
from cams_core.streams.names import standard_name

HEAD_ROWS = 50
FULL = 0.75  # a header has at least this share of the cells that the rows below it have

Row = Sequence[str | None]


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]


def is_standard(row: Row) -> bool:
    """Whether the row is a header with the standard names."""
    names = {standard_name(cell) for cell in _filled(row)}
    return sum(is_prediction(name) or name in ("id", "prediction") for name in names) >= 2


def find_header(rows: Sequence[Row], source: str, notes: list[str]) -> int:
    """The header's index among the rows."""
    counts = {index: count for index, row in enumerate(rows) if (count := len(_filled(row)))}
    if not counts:
        raise InputError(
            f"{source} is empty, at least in its first {HEAD_ROWS} rows. Start it with a header."
        )
    if (standard := next((i for i in counts if is_standard(rows[i])), None)) is not None:
        return standard
    usual = median_low(list(counts.values())[len(counts) // 2 :])
    # The column that pandas writes its index to has no name.
    header = next(i for i, count in counts.items() if count + (not rows[i][0]) >= FULL * usual)
    if header != min(counts):
        notes.append(
            f"{source}: the header was taken from row {header + 1}, and the rows above it are "
            "left out as a title."
        )
    return header

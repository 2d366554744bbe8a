"""Workbooks whose text cells are typed as text, so that none is a formula, a link or a number."""

import math
import tempfile
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from cams_core.errors import InputError
from cams_core.streams.write.delimited import is_text

MAX_ROWS = 1_048_575  # under the header
MAX_COLUMNS = 16_384
MAX_CELL = 32_767  # UTF-16 units
_EXACT_DIGITS = 15
_REMEDY = "Write a .csv, .jsonl or .parquet file instead."


def require_room(rows: int, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"An Excel sheet holds {MAX_ROWS:,} rows, and this has more. {_REMEDY}")
    if columns > MAX_COLUMNS:
        raise InputError(
            f"An Excel sheet holds {MAX_COLUMNS:,} columns, and this has {columns:,}. {_REMEDY}"
        )


def require_fit(items: pa.Table) -> None:
    """Refuses at once, and by id, what `write_excel` would refuse on reaching it."""
    require_room(len(items), items.num_columns)
    for name, column in zip(items.column_names, items.columns, strict=True):
        if is_text(column):
            long = pc.greater(pc.binary_length(column), MAX_CELL).fill_null(False)
            for row in np.flatnonzero(long).tolist():
                place = f"The {name[:80]!r} of item {str(items['id'][row])[:80]!r}"
                _require_short(column[row].as_py(), place)


def _require_short(text: str, place: str) -> None:
    if len(text.encode("utf-16-le")) // 2 > MAX_CELL:
        raise InputError(
            f"{place} is longer than the {MAX_CELL:,} characters that an Excel cell holds. "
            f"{_REMEDY}"
        )


def write_excel(parts: Iterable[pa.Table], file: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(file, options)
        sheet = book.add_worksheet("cams")
        try:
            _fill(sheet, parts)
        except BaseException:
            sheet.row_data_fh.close()  # closing the book would first pack all that was written
            raise
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _fill(sheet: Any, parts: Iterable[pa.Table]) -> None:
    sheet.freeze_panes(1, 0)
    row = 0
    for index, part in enumerate(parts):
        require_room(row + len(part), part.num_columns)
        names = part.column_names
        if index == 0:
            for column, name in enumerate(names):
                sheet.set_column(column, column, 60 if name == "text" else min(len(name) + 6, 40))
                _write_text(sheet, 0, column, name, name)
        for values in zip(*(column.to_pylist() for column in part.columns), strict=True):
            row += 1
            for column, value in enumerate(values):
                if value is None:
                    continue
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif _is_excel_number(value):
                    sheet.write_number(row, column, value)
                else:
                    _write_text(sheet, row, column, str(value), names[column])


def _is_excel_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < 10**_EXACT_DIGITS


def _write_text(sheet: Any, row: int, column: int, text: str, name: str) -> None:
    if len(text) > MAX_CELL // 2:
        _require_short(text, f"The {name[:80]!r} of row {row + 1:,}")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a string into the sheet as XML. In pieces, it is escaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)

"""Parquet files and DataFrames, whose columns have types."""

import io
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cams_core.reading import limits
from cams_core.reading.files import File, unreadable
from cams_core.reading.formats.how import How
from cams_core.reading.names import quoted
from cams_core.reading.table import Column, Places, Table, column_of_array, column_of_values

PART_ROWS = 2**17


def read(file: File, how: How) -> Iterator[Table]:
    with file.open() as (stream, _):
        try:
            if not isinstance(stream, io.BufferedReader):  # seeking in an archive is slow
                stream = io.BytesIO(file.read(limits.UNPACKED_BYTES))
            yield from _parts(pq.ParquetFile(stream), file, how)
        except (pa.ArrowException, UnicodeError) as error:
            raise unreadable(f"The Parquet file {file.name}", error) from None


def _parts(parquet: pq.ParquetFile, file: File, how: How) -> Iterator[Table]:
    schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
    if not how.streaming:
        limits.check_shape(file.name, rows, len(schema))
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    how.check_size(file.name, sum(group.total_byte_size for group in groups))
    kept = [field.name for field in schema if "binary" not in str(field.type)]
    notes = [
        f"{file.name}: the column {quoted(name)} holds raw bytes and is left out. "
        "Give pictures and sound clips as files, with their paths in the table."
        for name in schema.names
        if name not in kept
    ]
    batches = parquet.iter_batches(PART_ROWS, columns=kept if notes else None)
    done = size = 0
    for batch in batches if rows else [schema.empty_table().select(kept)]:
        batch.validate(full=True)  # damage can leave text that is not UTF-8
        size += batch.nbytes
        how.check_size(file.name, size)
        places = Places.counted(file.name, "record", len(batch), done + 1)
        columns = [
            column_of_array(name, cells, places)
            for name, cells in zip(batch.schema.names, batch.columns, strict=True)
            if not name.startswith("__index_level_")
        ]
        yield Table(columns, places, [] if done else notes)
        done += len(batch)
        how.advance(file.size * done // max(rows, 1))


def table_of_frame(frame: pd.DataFrame, source: str = "the table", first: int = 1) -> Table:
    limits.check_shape(source, *frame.shape)
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    places = Places.counted(source, "row", len(frame), first)
    return Table([_column(str(name), series, places) for name, series in frame.items()], places)


def _column(header: str, series: pd.Series, places: Places) -> Column:
    if series.dtype != object:
        try:
            return column_of_array(header, pa.array(series, from_pandas=True), places)
        except (pa.ArrowException, TypeError):
            pass  # such as categories of mixed types
    values = series.astype(object).where(series.notna(), None)
    return column_of_values(header, values.tolist(), places)

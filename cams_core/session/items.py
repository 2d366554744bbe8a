"""A session's items by position, read from the store only where they are needed."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa

from cams_core.session.store import items as stored
from cams_core.session.store.database import Database
from cams_core.strategies.arrays import NONE, Codes
from cams_core.strategies.batch import Batch
from cams_core.streams.layout import Layout

_CHUNK_ROWS = 4096
_CHUNK_BYTES = 4_000_000
_CACHED_CHUNKS = 8


def write_chunks(
    database: Database, session_id: int, start: int, table: pa.Table, truth: Codes | None
) -> Iterator[int]:
    """Yields the number of rows written so far. An empty table still records the columns."""
    table = table.replace_schema_metadata()
    rows = int(np.clip(_CHUNK_BYTES * len(table) // max(table.nbytes, 1), 1, _CHUNK_ROWS))
    for offset in range(0, max(len(table), 1), rows):
        part = slice(offset, offset + rows)
        known = None if truth is None or (truth[part] == NONE).all() else truth[part]
        # A chunk of no rows must not take the place of the first real one.
        position = start + offset if len(table) else -1
        stored.insert_chunk(database, session_id, position, table[part].combine_chunks(), known)
        yield min(offset + rows, len(table))


class StoredItems:
    def __init__(self, database: Database, session_id: int, layout: Layout) -> None:
        self._database, self._id, self._layout = database, session_id, layout
        self._starts: list[int] = []
        self._count = 0
        self._chunk = lru_cache(_CACHED_CHUNKS)(self._read_chunk)
        self._chunk_batch = lru_cache(_CACHED_CHUNKS)(self._code_chunk)
        self._schema: pa.Schema | None = None
        self.has_truth = False

    def __len__(self) -> int:
        return self._count

    def sync(self) -> None:
        for start, count, has_truth in stored.chunk_index(self._database, self._id, self._count):
            self._starts.append(start)
            self._count = start + count
            self.has_truth |= bool(has_truth)

    @property
    def schema(self) -> pa.Schema:
        if self._schema is None:
            self._schema = self._chunk(0 if self._starts else -1)[0].schema
        return self._schema

    def batch(self, start: int, stop: int) -> Batch:
        parts = [self._chunk_batch(chunk)[rows] for chunk, rows in self._ranges(start, stop)]
        return parts[0] if len(parts) == 1 else Batch.join(parts)

    def id_at(self, position: int) -> str:
        chunk, rows = next(self._ranges(position, position + 1))
        return str(self._chunk(chunk)[0]["id"][rows.start].as_py())

    def table(self, start: int, stop: int) -> pa.Table:
        with self._database.read():
            return self._joined([self._chunk(c)[0][rows] for c, rows in self._ranges(start, stop)])

    def truth(self, start: int, stop: int) -> Codes:
        """The stream's own `label` column. It never goes to a strategy."""
        truth = np.full(stop - start, NONE, np.int16)
        for chunk, rows in self._ranges(start, stop) if self.has_truth else ():
            if (known := self._chunk(chunk)[1]) is not None:
                truth[chunk + rows.start - start : chunk + rows.stop - start] = known[rows]
        return truth

    def take(self, positions: Codes) -> pa.Table:
        """The coded rows at these positions, in the order given."""
        order = np.argsort(positions, kind="stable")
        ordered = np.asarray(positions)[order]
        starts = np.array(self._starts, int)
        chunks = starts[np.searchsorted(starts, ordered, side="right") - 1]
        with self._database.read():
            parts = [
                self._chunk(int(chunk))[0].take(ordered[first : first + count] - chunk)
                for chunk, first, count in zip(
                    *np.unique(chunks, return_index=True, return_counts=True), strict=True
                )
            ]
        return self._joined(parts).take(np.argsort(order))

    def batch_at(self, positions: Codes) -> Batch:
        if len(positions) == 1:
            return self.batch(int(positions[0]), int(positions[0]) + 1)
        return self._layout.to_batch(self.take(positions))

    def _joined(self, parts: list[pa.Table]) -> pa.Table:
        return pa.concat_tables(parts) if parts else self.schema.empty_table()

    def _ranges(self, start: int, stop: int) -> Iterator[tuple[int, slice]]:
        index = bisect_right(self._starts, start) - 1
        while start < stop:
            chunk = self._starts[index]
            index += 1
            end = min(stop, self._starts[index] if index < len(self._starts) else stop)
            yield chunk, slice(start - chunk, end - chunk)
            start = end

    def _read_chunk(self, start: int) -> tuple[pa.Table, Codes | None]:
        return stored.read_chunk(self._database, self._id, start)

    def _code_chunk(self, start: int) -> Batch:
        return self._layout.to_batch(self._chunk(start)[0])

"""Pictures and sound that live items bring as `data:` URIs. A path is never read from disk."""

import base64
import hashlib
import re
from collections.abc import Sequence

import pyarrow as pa

from cams_core.errors import InputError
from cams_core.session.state import State
from cams_core.session.store import items as stored
from cams_core.streams.media import SUFFIXES

_START = re.compile(r"data:\w+/(?:x-)?(?P<format>\w+)(?:;[^,;]+)*;base64,")
_SUFFIX_OF = {"mpeg": "mp3", "mp4": "m4a", "wave": "wav"}


def store_inline_media(state: State, table: pa.Table, positions: Sequence[int]) -> pa.Table:
    """Each such cell becomes the path of a stored file, named by its content.

    An item that was erased and is sent again does not bring its file back.
    """
    for kind in (kind for kind in SUFFIXES if kind in table.column_names):
        cells = table[kind].to_pylist()
        for row, cell in enumerate(cells):
            if cell and cell.startswith("data:") and positions[row] not in state.coding.erased:
                cells[row], content = _decoded(cell, kind, row)
                if stored.read_media(state.database, state.id, cells[row]) is None:
                    stored.insert_media(state.database, state.id, [(cells[row], content)])
        paths = pa.array(cells, table[kind].type)
        table = table.set_column(table.schema.get_field_index(kind), kind, paths)
    return table


def _decoded(uri: str, kind: str, row: int) -> tuple[str, bytes]:
    found = _START.match(uri)
    suffix = f".{_SUFFIX_OF.get(found['format'], found['format'])}" if found else ""
    try:
        content = base64.b64decode(uri.partition(",")[2], validate=True)
    except ValueError:
        content = b""
    if suffix not in SUFFIXES[kind] or not content:
        raise InputError(
            f"Row {row + 1}, column {kind!r}: this is not a file in base64. It should look like "
            f"data:{kind}/{SUFFIXES[kind][0][1:]};base64,…. Nothing of this batch was stored."
        )
    return f"live/{hashlib.sha256(content).hexdigest()[:32]}{suffix}", content

"""Pictures and sound clips that a table holds as bytes, as Hugging Face datasets do."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from cams_core.streams import limits
from cams_core.streams.media import EMBEDDED, Reader, media_kind
from cams_core.streams.table import Column, RowLocations, column_of_values

FOLDER = EMBEDDED
_SOUNDS = {b"RIFF": ".wav", b"fLaC": ".flac", b"OggS": ".ogg", b"ID3": ".mp3"}


def is_file(value: Any) -> bool:
    """Whether a cell holds a file's bytes."""
    return isinstance(value, bytes) or (isinstance(value, dict) and set(value) == {"bytes", "path"})


def column_of_files(
    header: str, values: Sequence[Any], locations: RowLocations, readers: dict[str, Reader]
) -> Column:
    """Each file gets a path, and goes into `readers`. Any other bytes are taken as UTF-8 text."""
    cells = []
    for row, value in enumerate(values):
        content, cell = (value["bytes"], value["path"]) if _is_pair(value) else (value, None)
        if not isinstance(content, bytes):
            cell = cell or content
        elif suffix := _suffix(content, cell or ""):
            limits.check_size(locations.at(row), len(content), limits.MEDIA_BYTES)
            cell = f"{FOLDER}{hashlib.sha256(content).hexdigest()[:32]}{suffix}"
            readers[cell] = partial(bytes, content)
        else:
            cell = content.decode(errors="backslashreplace")
        cells.append(cell)
    return column_of_values(header, cells, locations)


def _is_pair(value: Any) -> bool:
    return isinstance(value, dict) and is_file(value)


def _suffix(content: bytes, path: str) -> str | None:
    from PIL import Image

    if media_kind(path):
        return PurePosixPath(path.strip()).suffix.lower()
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        suffix = f".{Image.open(io.BytesIO(content)).format}".lower()
        return suffix if media_kind(suffix) else None
    return next((suffix for start, suffix in _SOUNDS.items() if content.startswith(start)), None)

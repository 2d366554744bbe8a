"""Leads the paths in a table to pictures and sound clips, inside the stream's own folder only."""

import os
import posixpath
import stat
import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from natsort import natsorted

from cams_core.errors import InputError
from cams_core.streams import limits
from cams_core.streams.media import Folder, Reader, media_kind


class DiskFolder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def find(self, path: str) -> Reader | None:
        if path.startswith("//"):  # on Windows, even a look at this would contact another machine
            return None
        try:
            file = (self.root / path).resolve()  # follows `..` and links
            if not file.is_relative_to(self.root):
                return None
            status = file.stat()
        except (OSError, ValueError, RuntimeError):
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        limits.check_size(path, status.st_size, limits.MEDIA_BYTES)
        return partial(_read, file)

    def paths(self) -> list[str]:
        return [
            (Path(folder) / name).relative_to(self.root).as_posix()
            for folder, _, names in os.walk(self.root)
            for name in names
        ]


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check the file.") from None


class ListedFolder:
    """The files of a zip, seen from the folder `base`; or uploads, which are `flat`."""

    def __init__(self, readers: Mapping[str, Reader], base: str = "", flat: bool = False) -> None:
        self.readers, self.base, self.flat = readers, base, flat
        self.folded = {_folded(name): reader for name, reader in readers.items()}

    def find(self, path: str) -> Reader | None:
        path = posixpath.basename(path) if self.flat else posixpath.join(self.base, path)
        path = posixpath.normpath(path)
        return self.readers.get(path) or self.folded.get(_folded(path))

    def paths(self) -> list[str]:
        return list(self.readers)


def _folded(path: str) -> str:
    # Windows and macOS find a file whatever the case and the form of its accents.
    return unicodedata.normalize("NFC", path).casefold()


def media_paths(folders: Sequence[Folder]) -> list[str]:
    paths = {path for folder in folders for path in folder.paths()}
    return natsorted(p for p in paths if media_kind(p) and posixpath.basename(p)[0] != ".")

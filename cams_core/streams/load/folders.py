"""Leads the paths in a table to pictures and sound clips, inside the stream's own folder only."""

import os
import posixpath
import stat
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from natsort import natsorted

from cams_core.errors import InputError
from cams_core.streams import limits
from cams_core.streams.media import Folder, Reader, folded_path, media_kind

MOST_LOOKED_AT = 200_000  # files in a folder that the user did not name


class DiskFolder:
    """A folder that the user has `given`, or that a table lies in."""

    def __init__(self, root: Path, given: bool = False, searched: bool = True) -> None:
        self.root, self.given, self._searched = root.resolve(), given, searched

    def find(self, path: str) -> Reader | None:
        """See Folder."""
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

    open = find

    def paths(self) -> list[str]:
        """See Folder."""
        paths: list[str] = []
        for folder, folders, names in os.walk(self.root) if self._searched else ():
            folders[:] = [name for name in folders if not name.startswith(".")]
            start = Path(folder).relative_to(self.root).as_posix()
            paths += names if start == "." else [f"{start}/{name}" for name in names]
            if len(paths) > MOST_LOOKED_AT and not self.given:
                return []  # a part of them could make the wrong file seem the only match
        return paths


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check the file.") from None


class ListedFolder:
    """The files of a zip, seen from the folder `base`, or uploads."""

    given = True

    def __init__(self, readers: Mapping[str, Reader], base: str = "") -> None:
        self.readers, self.base = readers, base
        self.folded = {folded_path(name): reader for name, reader in readers.items()}

    def find(self, path: str) -> Reader | None:
        """See Folder."""
        path = posixpath.normpath(posixpath.join(self.base, path))
        return self.readers.get(path) or self.folded.get(folded_path(path))

    def open(self, listed: str) -> Reader | None:
        """See Folder."""
        return self.readers[listed]

    def paths(self) -> list[str]:
        """See Folder."""
        return list(self.readers)


def media_paths(folders: Sequence[Folder]) -> list[str]:
    """Those of all pictures and sound clips, in natural order."""
    paths = {path for folder in folders for path in folder.paths()}
    return natsorted(p for p in paths if media_kind(p) and posixpath.basename(p)[0] != ".")

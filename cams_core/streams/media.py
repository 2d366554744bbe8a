"""The kinds of pictures and sound clips, and what a place that holds them offers."""

import unicodedata
from collections.abc import Callable
from typing import Protocol

Reader = Callable[[], bytes]

EMBEDDED = "embedded/"  # starts the path of a file that a table held as bytes
SUFFIXES = {
    "image": (".png", ".jpg", ".jpeg", ".jfif", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif"),
    "audio": (".wav", ".mp3", ".ogg", ".oga", ".opus", ".flac", ".m4a", ".aac", ".webm"),
}


def media_kind(path: str) -> str | None:
    """Either `image` or `audio`, by the suffix."""
    path = path.strip().lower()
    return next((kind for kind, suffixes in SUFFIXES.items() if path.endswith(suffixes)), None)


def folded_path(path: str) -> str:
    """Windows and macOS find a file whatever the case and the form of its accents."""
    return unicodedata.normalize("NFC", path).casefold()


class Folder(Protocol):
    """A place that holds files. No path leads out of it."""

    given: bool  # the user named it, or uploaded its files

    def find(self, path: str) -> Reader | None:
        """The file at this path, as the table would spell it."""

    def paths(self) -> list[str]:
        """All its files."""

    def open(self, path: str, /) -> Reader | None:
        """The file at one of `paths`."""

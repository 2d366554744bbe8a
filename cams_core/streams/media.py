"""The kinds of pictures and sound clips, and what a place that holds them offers."""

from collections.abc import Callable
from typing import Protocol

Reader = Callable[[], bytes]

EMBEDDED = "embedded/"  # starts the path of a file that a table held as bytes
SUFFIXES = {
    "image": (".png", ".jpg", ".jpeg", ".jfif", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif"),
    "audio": (".wav", ".mp3", ".ogg", ".oga", ".opus", ".flac", ".m4a", ".aac", ".webm"),
}


def media_kind(path: str) -> str | None:
    path = path.strip().lower()
    return next((kind for kind, suffixes in SUFFIXES.items() if path.endswith(suffixes)), None)


class Folder(Protocol):
    def find(self, path: str) -> Reader | None: ...

    def paths(self) -> list[str]: ...

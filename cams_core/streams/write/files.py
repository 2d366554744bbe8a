"""Writes a file whole or not at all, and never over the store or an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from cams_core.errors import InputError

_SQLITE_HEADER = b"SQLite format 3\0"


def checked_target(path: str | Path, inputs: Iterable[str | Path] = ()) -> Path:
    """The file that `path` leads to. Call it before long work, so that a refusal comes early."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise InputError(f"The folder of {path} does not exist. Make it, or name another file.")
    if not target.exists():
        return target
    if not target.is_file():
        raise InputError(f"{path} is not a file. Name a file to write.")
    if any(Path(each).exists() and target.samefile(each) for each in inputs):
        raise InputError(f"{path} is also being read, and would be lost. Name another file.")
    with target.open("rb") as file:
        if file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
            raise InputError(f"{path} is a database, and would be lost. Name another file.")
    return target


@contextmanager
def replacing(path: str | Path, inputs: Iterable[str | Path] = ()) -> Iterator[IO[bytes]]:
    """A draft that takes the place of `path` when the block ends well."""
    target = checked_target(path, inputs)
    draft = target.with_name(f".cams-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path} was not written: {error.strerror or error}. Check that its folder is "
            "writable and has room, and that no other program has the file open."
        ) from error
    finally:
        draft.unlink(missing_ok=True)

"""Keeps each answer on disk as it comes, so that none is paid for twice."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from cams_core.errors import InputError

_FINISHED, _FORGOTTEN = "finished", "forgotten"


class KeptAnswers:
    """One model's answers, by a hash of what it was shown of the item.

    The file is only ever appended to, and several models can share it. A line is a JSON list of a
    hash of the model's `identity`, the item's hash and the answer. In place of an item, "finished"
    notes the version of the code that gave all the answers, and "forgotten" drops those so far.
    With no path the answers are kept in memory alone.
    """

    def __init__(self, path: Path | None = None, identity: str = "") -> None:
        self.answers: dict[int, Any] = {}
        self.finished_version: str | None = None
        self._path, self._key = path, hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._line_is_open = False  # the last line was cut short by a crash
        if path is not None:
            self._load(path)

    def add(self, answers: dict[int, Any]) -> None:
        """They are in the file when this returns."""
        self.answers.update(answers)
        self._append(answers)

    def finish(self, version: str) -> None:
        """Notes that this version of the model's code has answered every item."""
        if version != self.finished_version:
            self.finished_version = version
            self._append({_FINISHED: version})

    def forget(self) -> None:
        """Drops this model's answers, and no other's."""
        if self.answers:
            self.answers, self.finished_version = {}, None
            self._append({_FORGOTTEN: None})

    def _load(self, path: Path) -> None:
        start = f'["{self._key}"'.encode()
        existed = path.exists()
        try:
            with path.open("a+b") as file:  # so that a file that cannot be written fails now
                file.seek(0)
                if file.read(2) not in (b"", b'["', b"\n[", b"\n\n", b"["):
                    raise InputError(f"{path} is not a file of kept answers. Name another file.")
                file.seek(0)
                for line in file:
                    self._line_is_open = not line.endswith(b"\n")
                    if line.startswith(start):
                        with suppress(ValueError, TypeError):
                            self._replay(*json.loads(line)[1:])
        except OSError as error:
            raise InputError(f"The answers cannot be kept in {path}: {error.strerror}.") from None
        if not existed:
            path.unlink()

    def _replay(self, item: int | str, value: Any) -> None:
        if item == _FINISHED:
            self.finished_version = value
        elif item == _FORGOTTEN:
            self.answers, self.finished_version = {}, None
        else:
            self.answers[int(item)] = value

    def _append(self, entries: dict[Any, Any]) -> None:
        if self._path is None or not entries:
            return
        lines = "".join(f"{json.dumps([self._key, *entry])}\n" for entry in entries.items())
        with self._path.open("ab") as file:
            file.write(b"\n" * self._line_is_open + lines.encode())
        self._line_is_open = False

"""Keeps each answer on disk as it comes, so that an interrupted run pays for none twice."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import pandas as pd


class Checkpoint:
    """A line per answer: who gave it, a hash of all that they were shown, and the answer.

    So an item that was edited since, or a name that now stands for another model, is asked again.
    """

    def __init__(self, path: Path, addresses: Mapping[str, str]) -> None:
        self._keys = {
            title: f"{zlib.crc32(f'{title} {address}'.encode()):08x}"
            for title, address in addresses.items()
        }
        self._kept: dict[str, dict[int, Any]] = defaultdict(dict)
        self._path, self._file = path, path.open("a+b")
        self._file.seek(0)
        for line in self._file:
            with suppress(ValueError, TypeError):  # a line that was cut short
                key, item, answer = json.loads(line)
                self._kept[key][item] = answer
        self._is_empty = not self._kept
        self._file.write(b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if self._is_empty:
            self._path.unlink(missing_ok=True)

    def answers(self, title: str) -> Mapping[int, Any]:
        """By the item's hash."""
        return self._kept[self._keys[title]]

    def keep(self, title: str, answers: Iterable[tuple[int, Any]]) -> None:
        lines = (json.dumps([self._keys[title], item, answer]) for item, answer in answers)
        if self._file.write("".join(f"{line}\n" for line in lines).encode()):
            self._is_empty = False
            self._file.flush()


def item_hashes(frame: pd.DataFrame) -> list[int]:
    return pd.util.hash_pandas_object(frame, index=False).tolist()

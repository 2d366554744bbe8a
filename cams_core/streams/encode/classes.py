"""Collects the classes of a stream, folds their spellings into one, and gives each a code."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from natsort import natsort_keygen

from cams_core.errors import InputError, Message
from cams_core.strategies.arrays import NONE, Codes
from cams_core.streams import limits, remedies
from cams_core.streams.mapping import ClassMap as ClassMap
from cams_core.streams.names import class_key, class_name, listed, quoted
from cams_core.streams.table import Column, as_text

SAMPLE = 50_000
_natural = natsort_keygen()


def _order(name: str) -> tuple[object, ...]:
    """Numbers by their value, then words in natural order."""
    try:
        return (0, float(name)) if name[-1].isdigit() else (1, _natural(name.casefold()))
    except ValueError:
        return (1, _natural(name.casefold()))


@lru_cache(maxsize=16)
def _codes_of(names: tuple[str, ...]) -> dict[str, int]:
    return {class_key(name): code for code, name in enumerate(names)}


def listed_classes(classes: Sequence[object]) -> tuple[str, ...]:
    if isinstance(classes, str):
        classes = next(csv.reader([classes], skipinitialspace=True), [])
    names = tuple((as_text(name) or "").strip() for name in classes)
    if "" in names or len(_codes_of(names)) < len(names) or len(names) > limits.MAX_CLASSES:
        raise InputError(
            f"The classes {listed(names)} must be at most {limits.MAX_CLASSES:,} different "
            "names, none empty. Letter case does not make two classes differ."
        )
    return names


class Classes:
    """First `see` every column, then `settle`, then `code` them."""

    def __init__(
        self,
        known: tuple[str, ...] = (),
        class_map: ClassMap | None = None,
        unlisted: str = "add",  # or "refuse", or "drop"
    ) -> None:
        self.names = known
        self.codes = _codes_of(known)
        self.unlisted = unlisted
        pairs = [(as_text(old) or "", as_text(new)) for old, new in (class_map or {}).items()]
        self.renames = {class_key(old): (new or "").strip() for old, new in pairs}
        self.unused = {class_key(old): old for old, _ in pairs}
        self.dropped: Counter[str] = Counter()
        self._spellings: dict[str, Counter[str]] = {}

    def renamed(self, owner: str, text: str) -> str:
        if self.renames:
            for key in (class_key(f"{owner}:{class_name(text)}"), class_key(text)):
                if key in self.renames:
                    self.unused.pop(key, None)
                    return self.renames[key]
        return text

    def see_column(self, owner: str, column: Column) -> None:
        texts, indices = column.distinct
        if not self.renames and all(class_key(text) in self.codes for text in texts):
            return
        # The counts only choose among spellings, so a sample of the rows will do.
        sample = indices[:: len(indices) // SAMPLE + 1] if self.unlisted == "add" else indices
        counts = np.bincount(sample + 1, minlength=len(texts) + 1)[1:]
        for index, (text, count) in enumerate(zip(texts, counts.tolist(), strict=True)):
            if problem := self.see(owner, text, count):
                raise column.error(column.first_row(index), problem)

    def see(self, owner: str, text: str, count: int = 1) -> str | None:
        """Gives the problem, if this class cannot be taken."""
        text = self.renamed(owner, text)
        key = class_key(text)
        if not key or key in self.codes:
            return None
        if self.unlisted == "drop":
            self.dropped[text] += count
            return None
        if self.unlisted == "refuse":
            return Message(
                f"{quoted(text)} is not one of the classes {listed(self.names)}. Add it to them, "
                "map it to one, or count such answers as none.",
                remedies.MAP_CLASS,
                remedies.DROP_UNLISTED,
            )
        self._spellings.setdefault(key, Counter())[class_name(text)] += count
        if len(self.names) + len(self._spellings) > limits.MAX_CLASSES:
            return Message(
                f"with {quoted(text)} there are more than {limits.MAX_CLASSES:,} classes, which "
                "is the limit. If this is free text, list the classes to have them read from it.",
                remedies.CLASSES,
            )
        return None

    def settle(self) -> None:
        """New classes follow the known ones, each in its commonest spelling."""
        if self._spellings:
            new = (spellings.most_common(1)[0][0] for spellings in self._spellings.values())
            self.names = (*self.names, *sorted(new, key=_order))
            self.codes = _codes_of(self.names)

    def code(self, owner: str, text: str) -> int:
        return self.codes.get(class_key(self.renamed(owner, text)), NONE)

    def code_column(self, owner: str, column: Column) -> Codes:
        texts, indices = column.distinct
        return code_table(self.code(owner, text) for text in texts).take(indices)


def code_table(codes: Iterable[int]) -> Codes:
    """Indexed by a column's `distinct` indices, it gives the column's codes."""
    return np.array([*codes, NONE], np.int16)

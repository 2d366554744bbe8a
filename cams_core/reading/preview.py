"""What a user should see of a stream before a session is made of it."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from cams_core.reading.names import listed, quoted
from cams_core.strategies.arrays import NONE, Codes
from cams_core.stream import Stream

ENOUGH = 10  # answers, before one class alone or many different ones mean anything
LONG_ANSWER = 60  # characters
_COUNTS: WeakKeyDictionary[Stream, Codes] = WeakKeyDictionary()  # a page asks at every rerun


def class_counts(stream: Stream) -> Codes:
    """models × classes: how often each model names each class."""
    if stream not in _COUNTS:
        size = len(stream.classes) + 1
        rows = [np.bincount(votes + 1, minlength=size)[1:] for votes in _votes(stream)]
        _COUNTS[stream] = np.array(rows)
    return _COUNTS[stream]


def _votes(stream: Stream) -> list[Codes]:
    return [stream.table[f"pred_{model}"].to_numpy() for model in stream.models]


@dataclass(frozen=True)
class Preview:
    items: pd.DataFrame  # the first few
    models: pd.DataFrame  # model, answers, classes
    classes: pd.DataFrame  # class, predictions and, with truth, labels
    disagreement: float  # the share of items on which two models name different classes
    labeled: int


def preview(stream: Stream, shown: int = 20) -> Preview:
    counts = class_counts(stream)
    low = np.full(len(stream), np.iinfo(np.uint16).max, np.uint16)
    high = np.full(len(stream), NONE, np.int16)
    for votes in _votes(stream):
        np.minimum(low, votes.view(np.uint16), out=low)  # unsigned, NONE is the largest
        np.maximum(high, votes, out=high)
    classes = pd.DataFrame({"class": stream.classes, "predictions": counts.sum(axis=0)})
    truth, labeled = stream.truth, 0
    if truth is not None:
        classes["labels"] = np.bincount(truth + 1, minlength=len(classes) + 1)[1:]
        labeled = int(classes["labels"].sum())
    head = Stream(stream.layout, stream.table[:shown], None if truth is None else truth[:shown])
    models = pd.DataFrame(
        {"model": stream.models, "answers": counts.sum(axis=1), "classes": (counts > 0).sum(axis=1)}
    )
    disagreement = float((low < high).sum() / max(len(stream), 1))
    return Preview(head.to_frame(), models, classes, disagreement, labeled)


def strangers(counts: Codes) -> list[int]:
    """The models that answer, but share no class with the largest group of models that do share."""
    named = counts > 0
    groups: list[tuple[list[int], np.ndarray]] = []
    for model in map(int, np.flatnonzero(named.any(axis=1))):
        joined = [group for group in groups if (group[1] & named[model]).any()]
        groups = [group for group in groups if not (group[1] & named[model]).any()]
        members = [member for group in joined for member in group[0]]
        classes = np.logical_or.reduce([named[model], *(group[1] for group in joined)])
        groups.append(([*members, model], classes))
    groups.sort(key=lambda group: (-len(group[0]), min(group[0])))
    return sorted(model for members, _ in groups[1:] for model in members)


def model_warnings(stream: Stream) -> list[str]:
    if not len(stream):
        return []
    counts, models, classes = class_counts(stream), stream.models, stream.classes
    lengths = np.array([len(name) for name in classes])
    apart = strangers(counts)
    others = [m for m in range(len(models)) if m not in apart and counts[m].any()]
    usual = _commonest(counts[others].sum(axis=0), classes)
    warnings, constant, lone = [], [], counts.sum(axis=0) == 1
    for index, (model, row) in enumerate(zip(models, counts, strict=True)):
        answers, own = int(row.sum()), _commonest(row, classes)
        rare = int(row[lone].sum())
        if not answers:
            warnings.append(f"The model {quoted(model)} gives no answer at all. Check its column.")
        elif (answers >= ENOUGH and rare > answers / 4) or row @ lengths > LONG_ANSWER * answers:
            warnings.append(
                f"The model {quoted(model)} seems to give free text, not classes: {len(own):,} "
                f"different answers, such as {quoted(own[-1])}. Map them (--map-class), or list "
                "the classes (--classes) and count other answers as none (--drop-unlisted)."
            )
        elif index in apart:
            warnings.append(
                f"The models {listed((models[m] for m in others), 3)} and {quoted(model)} have no "
                f"class in common: {quoted(model)} says {listed(own, 4)}, not {listed(usual, 4)}. "
                "Map each of its names to the class that it means (--map-class OLD=NEW)."
            )
        elif len(own) == 1 and answers >= ENOUGH:
            constant.append(f"{quoted(model)} always says {quoted(own[0])}")
    if constant:
        more = f", and {len(constant) - 3} more are constant" if len(constant) > 3 else ""
        warnings.append(
            f"A constant model tells nothing about an item: {', '.join(constant[:3])}{more}. "
            "Check that the right column was read."
        )
    if stream.truth is not None and counts.any():
        labels = np.bincount(stream.truth + 1, minlength=len(classes) + 1)[1:]
        if not labels @ counts.sum(axis=0):
            warnings.append(
                f"The labels and the models have no class in common: the labels are "
                f"{listed(_commonest(labels, classes), 4)}, and the models say {listed(usual, 4)}. "
                "Map one set of names to the other (--map-class OLD=NEW)."
            )
    return warnings


def _commonest(counts: Codes, classes: list[str]) -> list[str]:
    return [classes[code] for code in np.argsort(-counts, kind="stable")[: (counts > 0).sum()]]

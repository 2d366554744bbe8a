"""Notices a context column that gives the answer away."""

import re

import numpy as np

from cams_core.reading.names import class_key
from cams_core.reading.table import Column
from cams_core.strategies.arrays import NONE, Codes

_TRUTH = re.compile(
    r"(.* )?(gold|golden|truth|groundtruth|gt|oracle|labels?|y true|ytrue|y test|y val)( .*)?"
    r"|(true|correct|actual|human|expected|reference) (class|answer|category|value|y|sentiment)"
)
# These also name honest context, such as the target of an opinion.
_MAYBE_TRUTH = re.compile(
    r"(targets?|class|answers?)( (id|index|idx|key|name|text))?"
    r"|y|actual|true|expected|reference|outcome"
)
# Whether a model was right tells the truth as well.
_VERDICT = re.compile(r"(.* )?(in)?correct( .*)?")
_OWNERS = ("human", "correct", "manual", "known", "test", "val", "dev", "train", "my", "item")
_FLAGS = ("yes", "no", "true", "false", "y", "n")
SAMPLE = 2_000
ENOUGH = 20  # rows, before a match says more than chance


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def sounds_like_truth(name: str) -> bool:
    return bool(_TRUTH.fullmatch(words(name)) or _MAYBE_TRUTH.fullmatch(words(name)))


def is_plain_truth(name: str) -> bool:
    """`gold` and `gold_label`, but not `bert_label`."""
    rest = re.sub(r"\blabels?\b", "", words(name)).strip()
    return sounds_like_truth(name) and (not rest or rest in _OWNERS or sounds_like_truth(rest))


def gives_truth_away(
    name: str, column: Column, classes: dict[str, int], votes: list[Codes], truth: Codes | None
) -> str | None:
    """Why the column seems to hold the truth, or None. `classes` has each class key's code."""
    rows = np.flatnonzero(column.filled())
    rows = rows[:: len(rows) // SAMPLE + 1]
    if not len(rows):
        return None
    texts, indices = column.take(rows, column.places).distinct
    keys = [class_key(text) for text in texts]
    few = len(set(keys)) <= max(2 * len(classes), len(classes) + 5)
    codes = np.array([classes.get(key, NONE) for key in keys])[indices]
    holds_classes = (codes != NONE).mean() >= 0.8
    if _VERDICT.fullmatch(words(name)) and len(texts) <= 2:
        return "by its name"
    if _TRUTH.fullmatch(words(name)) and (few or holds_classes):
        return "by its name"
    if _MAYBE_TRUTH.fullmatch(words(name)) and (holds_classes or len(texts) <= len(classes)):
        return "by its name"
    if len(texts) < 2:
        return None
    if holds_classes:
        # A flag of 0 and 1, or yes and no, is made of classes by chance.
        if not all(key in _FLAGS or key.lstrip("-").isdigit() for key in keys):
            return "since it holds the classes"
        answers = votes if truth is None else [truth, *votes]
        if len(rows) >= ENOUGH and max(_kappa(codes, each[rows]) for each in answers) > 0.5:
            return "since it holds the classes"
    if truth is not None and (known := truth[rows] != NONE).sum() >= max(ENOUGH, 4 * len(texts)):
        pairs = set(zip(indices[known], truth[rows][known], strict=True))
        if 1 < len(pairs) == len(set(indices[known])) == len(set(truth[rows][known])):
            return "since it matches the label column one to one"
    return None


def _kappa(ours: Codes, theirs: Codes) -> float:
    """Cohen's agreement beyond chance."""
    size = int(max(ours.max(), theirs.max())) + 2
    shares = [np.bincount(codes + 1, minlength=size) / len(codes) for codes in (ours, theirs)]
    chance = float(shares[0] @ shares[1])
    return (float((ours == theirs).mean()) - chance) / max(1 - chance, 1e-9)

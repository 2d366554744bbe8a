"""The one parser of structured outputs, such as `[{"label": "good", "score": 0.9}]`."""

import ast
import json
import math
import warnings
from collections.abc import Mapping
from enum import Enum
from numbers import Real
from typing import Any

import pandas as pd

from cams_core.streams.table import as_text

Scores = dict[str, Any]  # a class (or "" for no answer) → its score as it was given, or None


def scores_of(output: Any) -> Scores | None:
    """The classes that an output names, with their scores. None if its form is not known.

    The reply of a text generator gives its text, for `extract_class` to read.
    """
    match output := plain(output):
        case None | str() | Real():
            return {as_text(output) or "": None}
        case (
            {"choices": [{"message": {"content": text}} | {"text": text}, *_]}
            | {"message": {"content": text}}
            | {"generated_text": [*_, {"content": text}] | text}
        ):
            return _named([(text, None)])
        case {"label": label}:
            return _named([(label, _score(output))])
        case {"labels": [*labels], "scores": [*scores]}:  # a zero-shot pipeline
            return _named(list(zip(labels, scores, strict=False)))
        case Mapping() if all(isinstance(plain(each), Real | None) for each in output.values()):
            is_flags = any(isinstance(each, bool) for each in output.values())
            return None if is_flags else _named(list(output.items()))
        case [only]:  # a batch of one
            return scores_of(only)
        case [label, score] if isinstance(output, tuple):
            return _named([(label, score)])
        case [*top] if all(isinstance(each, Mapping) and "label" in each for each in top):
            pairs = [(each["label"], _score(each)) for each in top]
            return None if any(score is None for _, score in pairs) else _named(pairs)
        case [*vector] if all(type(p) is float for p in vector) and abs(sum(vector) - 1) < 0.02:
            return _named(list(enumerate(vector)))
    return None


def scores_in_cell(text: str) -> Scores | None:
    """`scores_of` an output that was saved as text. None for a class such as `[UNK]` or `[0]`."""
    match output := literal(text) if text.startswith(("[", "{")) else None:
        case None | [Real()]:
            return None
    try:
        return scores_of(output)
    except RecursionError:
        return None


def top_class(scores: Scores) -> tuple[str, Any]:
    """The class with the highest score, and that score."""
    return max(scores.items(), key=lambda pair: _rank(pair[1]))


def literal(text: str) -> Any:
    """The value that the text spells in JSON or in Python, or None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):  # of unknown escapes, such as \d
                return ast.literal_eval(text)  # as pandas writes a dict to CSV
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None


def plain(output: Any) -> Any:
    """Arrays, tensors, enum members and pydantic models as Python's own types."""
    if output is pd.NA:
        return None
    if isinstance(output, Enum):
        return plain(output.value)
    if isinstance(output, pd.Series) and output.index.inferred_type == "string":
        return output.to_dict()
    if hasattr(output, "model_dump"):
        return output.model_dump()
    return output.tolist() if hasattr(output, "tolist") else output


def _named(pairs: list[tuple[Any, Any]]) -> Scores | None:
    pairs = [(plain(label), plain(score)) for label, score in pairs]
    if not pairs or not all(isinstance(label, str | Real | None) for label, _ in pairs):
        return None
    return {as_text(label) or "": score for label, score in pairs}


def _score(output: Mapping[str, Any]) -> Any:
    return output.get("score", output.get("confidence"))


def _rank(score: Any) -> float:
    try:
        return float(score) if score == score else -math.inf
    except (TypeError, ValueError, OverflowError):
        return -math.inf

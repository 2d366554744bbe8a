"""Reads what a model or a policy returned for one item."""

import math
from collections.abc import Mapping, Sequence
from enum import Enum
from numbers import Real
from typing import Any

import pandas as pd

from cams_core.streams.names import listed, name_key
from cams_core.streams.table import as_text

Prediction = tuple[str | None, float | None]  # the class, and the confidence in it
Advice = str | dict[str, float] | None  # a model, or a weight for some models


def prediction_of(output: Any) -> Prediction:
    """Raises ValueError for an output that names no class, which counts as a failed call."""
    output = _plain(output)
    match output:
        case {"label": label}:
            return _class(label), _confidence(output.get("score", output.get("confidence")))
        case {"labels": [label, *_], "scores": [score, *_]}:  # a zero-shot pipeline
            return _class(label), _confidence(score)
        case Mapping() if output:
            chances = {name: _confidence(chance) or 0.0 for name, chance in output.items()}
            best = max(chances, key=chances.__getitem__)
            return _class(best), chances[best]
        case [Mapping(), *_]:  # a pipeline's top classes
            return max(map(prediction_of, output), key=lambda each: each[1] or 0.0)
        case [label, confidence] if isinstance(output, tuple):
            return _class(label), _confidence(confidence)
        case [label]:  # an estimator's answer for one row
            return _class(label), None
    return _class(output), None


def advice_of(output: Any, models: Sequence[str]) -> Advice:
    output = _plain(output)
    if isinstance(output, list | tuple):
        if len(output) != len(models):
            raise ValueError(f"it gave {len(output)} weights for the models {listed(models)}")
        output = dict(zip(models, output, strict=True))
    if not isinstance(output, Mapping):
        name = _class(output)
        return None if name is None else _model(name, models)
    if not all(
        isinstance(weight, Real) and 0 <= float(weight) < math.inf for weight in output.values()
    ):
        raise ValueError("a weight must be a number, and not negative")
    return {_model(str(name), models): float(weight) for name, weight in output.items()}


def _plain(output: Any) -> Any:
    """Arrays, tensors and their scalars as Python's own types."""
    if isinstance(output, pd.Series) and output.index.inferred_type == "string":
        return output.to_dict()
    return output.tolist() if hasattr(output, "tolist") else output


def _class(output: Any) -> str | None:
    output = _plain(output.value if isinstance(output, Enum) else output)
    if output is None or output is pd.NA:
        return None
    if not isinstance(output, str | Real):
        raise ValueError(f"it returned a {type(output).__name__}, which is not a class")
    return (as_text(output) or "").strip() or None


def _confidence(output: Any) -> float | None:
    output = _plain(output)
    if output is None or output != output:
        return None
    # Single precision can leave a probability a little above 1.
    if not isinstance(output, Real) or not 0 <= float(output) <= 1 + 1e-4:
        raise ValueError(f"a confidence must be from 0 to 1, not {str(output)[:40]!r}")
    return min(float(output), 1.0)


def _model(name: str, models: Sequence[str]) -> str:
    if name in models:
        return name
    for model in models:
        if name_key(model) == name_key(name):
            return model
    raise ValueError(f"there is no model {name[:60]!r}; the models are {listed(models)}")

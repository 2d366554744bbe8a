"""Gives callables, estimators and pipelines one way to be called: on a list of rows."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cams_core.errors import InputError
from cams_core.streams.models import hub
from cams_core.streams.models.inputs import Inputs
from cams_core.streams.names import SHOWN, has_role, listed, name_key
from cams_core.streams.reshape.headers import sounds_like_text

_LISTS = {"texts": "text", "images": "image", "clips": "audio"}
_FRAMES = ("frame", "df")
_ROWS = ("items", "rows", "records")
_BATCHES = ("batch", "inputs", "xs", "X", "sentences", "docs", "documents", "prompts", "examples")
_TELLING = (*SHOWN, "item", "row", *_LISTS, *_ROWS, *_FRAMES)
_MISFIT = re.compile(
    r"(string|list) indices must be|'(str|list|Item|DataFrame)' object has no attr"
)


@dataclass(frozen=True)
class Caller:
    call: Callable[[list[int]], Iterable[Any]]  # an output for each of those rows
    batch_size: int  # unless the user gives one; 1 where a call takes a single item
    given: str  # what it is called with, in words


def caller_of(model: Any, inputs: Inputs, title: str, scored: bool) -> Caller:
    """With `scored`, an estimator that has probabilities gives its confidence too."""
    owner = getattr(model, "__self__", None)
    if hasattr(owner, "fit") and getattr(model, "__name__", "") in ("predict", "predict_proba"):
        model = owner
    if kind := hub.kind_taken(model):
        inputs.require(kind, title)
        return _on_contents(partial(hub.run, model), inputs, kind, 16)
    if inspect.isclass(model) or inspect.iscoroutinefunction(model):
        what = "a class. Give an instance" if inspect.isclass(model) else "async. Give a plain def"
        raise InputError(f"The {title} is {what}.")
    if hasattr(model, "predict"):
        if not hasattr(model, "fit") and _first_parameter(model.predict) in _TELLING:
            return _of_function(model.predict, inputs, title)
        return _of_estimator(model, inputs, title, scored and _gives_probabilities(model))
    if callable(model):
        return _of_function(model, inputs, title)
    raise InputError(
        f"The {title} is a {type(model).__name__}. Give a function or a fitted estimator."
    )


def _of_function(function: Callable[[Any], Any], inputs: Inputs, title: str) -> Caller:
    """The name of its first parameter says what it wants, or at least what to offer first."""
    wants = _first_parameter(function)
    if wants in SHOWN or wants in _LISTS:
        inputs.require(_LISTS.get(wants, wants), title)
    kind = wants if wants in SHOWN else _LISTS.get(wants, inputs.kind)
    frame = Caller(lambda rows: function(inputs.frame.iloc[rows]), 32, "a DataFrame of items")
    dicts = Caller(lambda rows: function(list(map(inputs.item, rows))), 32, "a list of dicts")
    item = Caller(lambda rows: [function(inputs.item(rows[0]))], 1, "one item as a dict")
    contents = [_on_contents(function, inputs, kind, 32)] if kind else []
    given = (
        f"one item's {kind} (name its parameter `item` for all the columns, `texts` for a batch)"
    )
    content = (
        [Caller(lambda rows: [function(inputs.content(kind, rows[0]))], 1, given)] if kind else []
    )
    if wants in _LISTS:
        return contents[0]
    if wants in SHOWN:
        return content[0]
    if wants in _FRAMES:
        return frame
    if wants in _ROWS:
        return _first_that_fits([dicts, frame, *contents])
    if wants == "X" and not kind:
        features = inputs.frame[[name for name in inputs.frame if not has_role(name)]]
        return Caller(lambda rows: function(features.iloc[rows]), 32, "a DataFrame of the context")
    if wants in _BATCHES:
        return _first_that_fits([*contents, dicts, frame])
    if wants in ("item", "row"):
        return _first_that_fits([item, *content])
    if not kind and (column := _text_column(inputs.frame, wants)):
        cell = Caller(
            lambda rows: [function(inputs.item(rows[0])[column] or "")], 1, f"its {column}"
        )
        return _first_that_fits([cell, item])
    return _first_that_fits([*content, item])


def _first_parameter(function: Callable[..., Any]) -> str:
    try:
        return next(iter(inspect.signature(function).parameters), "")
    except (TypeError, ValueError):  # some builtins have no signature
        return ""


def _text_column(frame: pd.DataFrame, wanted: str) -> str | None:
    texts = [name for name in frame if frame[name].dtype == "str"]
    return wanted if wanted in texts else next(filter(sounds_like_text, texts), None)


def _first_that_fits(offers: list[Caller]) -> Caller:
    """Until a call has worked, one that trips over its argument's type is made the next way."""

    def call(rows: list[int]) -> Any:
        misfits = []
        for offer in offers[:]:
            try:
                outputs = offer.call(rows)
            except (TypeError, AttributeError) as error:
                if not _MISFIT.match(str(error)):
                    raise
                misfits.append(error)
            else:
                offers[:] = [offer]
                return outputs
        raise misfits[0]

    return replace(offers[0], call=call)


def _on_contents(function: Callable[[Any], Any], inputs: Inputs, kind: str, size: int) -> Caller:
    def call(rows: list[int]) -> Any:
        return function([inputs.content(kind, row) for row in rows])

    return Caller(call, size, f"a list with each item's {kind}")


def _of_estimator(estimator: Any, inputs: Inputs, title: str, scored: bool) -> Caller:
    def predict(features: Any) -> Any:
        classes = estimator.predict(features)
        if not scored:
            return classes
        columns = pd.Index(estimator.classes_).get_indexer(np.ravel(classes))
        chances = np.asarray(estimator.predict_proba(features))
        return zip(classes, chances[np.arange(len(columns)), columns], strict=True)

    if (features := _features(estimator, inputs, title)) is not None:
        rows_of = features.iloc if isinstance(features, pd.DataFrame) else features
        return Caller(lambda rows: predict(rows_of[rows]), 1024, "the items' features")
    return _on_contents(predict, inputs, str(inputs.kind), 1024 if inputs.kind == "text" else 32)


def _gives_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") and hasattr(estimator, "classes_")


def _features(estimator: Any, inputs: Inputs, title: str) -> pd.DataFrame | np.ndarray | None:
    """The columns that it was fitted on. None for one that was fitted on texts."""
    frame = inputs.frame
    context = frame[[name for name in frame if not has_role(name)]]
    if (names := getattr(estimator, "feature_names_in_", None)) is not None:
        # A column whose name has a role here is kept as `context_<name>`.
        columns = {name_key(name).removeprefix("context_"): name for name in context}
        columns |= {name_key(name): name for name in frame}
        if missing := [name for name in names if name_key(name) not in columns]:
            raise InputError(
                f"The {title} was fitted on columns that the items lack: {listed(missing)}. "
                f"They have {listed(frame.columns, 20)}. Add or rename those columns."
            )
        return frame[[columns[name_key(name)] for name in names]].set_axis(list(names), axis=1)
    if (count := getattr(estimator, "n_features_in_", None)) is None:
        if not inputs.kind and hasattr(estimator, "get_params"):
            # Given a DataFrame, a vectorizer would classify the names of its columns.
            inputs.require("text", title)
        return None if inputs.kind else context
    numbers = context.select_dtypes(["number", "bool"])
    if numbers.shape[1] != count:
        raise InputError(
            f"The {title} was fitted on {count:,} unnamed features, and the items have "
            f"{numbers.shape[1]:,} numeric columns. Fit it on a DataFrame, leave the other columns "
            "out (--ignore), or wrap it in a function that prepares its input."
        )
    return numbers.to_numpy(float)

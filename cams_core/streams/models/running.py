"""Adds the columns of models and policies to a table of items."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cams_core.errors import InputError
from cams_core.streams.models.callers import caller_of
from cams_core.streams.models.calling import CallOptions, Calls
from cams_core.streams.models.inputs import Inputs, Media
from cams_core.streams.models.outputs import Advice, advice_of, prediction_of
from cams_core.streams.names import is_prediction, name_key


def apply_models(
    frame: pd.DataFrame,
    models: Mapping[str, Any] | None = None,
    policies: Mapping[str, Any] | None = None,
    media: Media | None = None,
    call_options: CallOptions | None = None,
) -> pd.DataFrame:
    """The frame with `pred_`, `conf_` and `policy_` columns. Policies see the predictions too.

    A call that fails leaves its cell empty, and `attrs["warnings"]` says how many did.
    """
    models, policies, media = _by_name("model", models), _by_name("policy", policies), media or {}
    _require_new("model", models, _models_in(frame))
    advised = [name[7:].partition("__")[0] for name in frame if name.startswith("policy_")]
    _require_new("policy", policies, advised)
    warnings: list[str] = []

    def answers(title: str, expert: Any, inputs: Inputs, read: Callable[[Any], Any]) -> list[Any]:
        caller = caller_of(expert, inputs, title, scored=read is prediction_of)
        calls = Calls(title, caller, inputs, read, call_options or CallOptions())
        calls.run()
        if (tally := calls.tally).failed:
            hint = f" It is given {caller.given}." if tally.failed == tally.items else ""
            warnings.append(
                f"The {title} failed on {tally.failed:,} of {tally.items:,} items, which count as "
                f"no answer. The first: {tally.first_failure.rstrip('.')}.{hint}"
            )
        return calls.answers

    inputs = Inputs(frame, media)
    for name, model in models.items():  # so that no call is paid for before a refusal
        caller_of(model, inputs, title_of("model", name), scored=True)
    for name, policy in policies.items():
        if not hasattr(policy, "predict"):  # an estimator may need the predictions as features
            caller_of(policy, inputs, title_of("policy", name), scored=False)
    for name, model in models.items():
        predictions = answers(title_of("model", name), model, inputs, prediction_of)
        frame = frame.assign(**_model_columns(name, predictions))
    if policies:
        inputs, names = Inputs(frame, media), _models_in(frame)
        for name, policy in policies.items():
            advice = answers(
                title_of("policy", name), policy, inputs, partial(advice_of, models=names)
            )
            frame = frame.assign(**_policy_columns(name, advice, names))
    frame = frame.copy(deep=False)
    frame.attrs["warnings"] = warnings
    return frame


def title_of(role: str, name: str) -> str:
    return f"{role} {name!r}"


def _by_name(role: str, experts: Mapping[str, Any] | None) -> dict[str, Any]:
    if experts is not None and not isinstance(experts, Mapping):
        raise InputError(f"Give each {role} a name, in a dict such as {{'mine': my_{role}}}.")
    _require_new(role, [str(name) for name in experts or {}], [])
    return {str(name).strip(): expert for name, expert in (experts or {}).items()}


def _require_new(role: str, names: Sequence[str] | Mapping[str, Any], there: Sequence[str]) -> None:
    taken = {name_key(name) for name in there}
    for name in names:
        if not name.strip():
            raise InputError(f"A {role}'s name cannot be empty.")
        if name_key(name) in taken:
            raise InputError(
                f"There is a {role} {name!r} already, and letter case makes no difference. "
                "Give the new one another name."
            )
        taken.add(name_key(name))


def _models_in(frame: pd.DataFrame) -> list[str]:
    columns = filter(is_prediction, frame.columns)
    names = (c[5:] if c.startswith("pred_") else c[5:].rpartition("__")[0] for c in columns)
    return list(dict.fromkeys(names))


def _model_columns(name: str, predictions: list[Any]) -> dict[str, Any]:
    confidence = np.array([each and each[1] for each in predictions], float)
    columns = {f"pred_{name}": pd.array([each and each[0] for each in predictions], dtype="str")}
    return columns if np.isnan(confidence).all() else columns | {f"conf_{name}": confidence}


def _policy_columns(name: str, advice: list[Advice], models: list[str]) -> dict[str, Any]:
    if not any(isinstance(each, dict) for each in advice):
        return {f"policy_{name}": pd.array(advice, dtype="str")}
    weights = [{each: 1.0} if isinstance(each, str) else each or {} for each in advice]
    return {f"policy_{name}__{m}": np.array([each.get(m, 0.0) for each in weights]) for m in models}

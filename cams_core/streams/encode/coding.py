"""Codes a wide table as a new Stream."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from cams_core.errors import InputError, Message
from cams_core.strategies.arrays import NONE, Codes
from cams_core.streams import limits, remedies
from cams_core.streams.columns import TYPED, pred_column
from cams_core.streams.encode.classes import Classes
from cams_core.streams.encode.experts import Experts, sort_experts
from cams_core.streams.encode.truth import gives_truth_away
from cams_core.streams.ids import ids_of
from cams_core.streams.layout import Layout
from cams_core.streams.names import SHOWN, has_role
from cams_core.streams.numbers import context_numbers, is_written_plainly
from cams_core.streams.stream import Stream
from cams_core.streams.table import Named, row_count


def code_experts(
    experts: Experts, named: Named, classes: Classes
) -> tuple[dict[str, Any], Codes | None]:
    """The coded columns of the models and policies, and the coded truth."""
    rows = row_count(named)
    for model in experts.models.values():
        model.show_classes(classes)
    labels = [named[name] for name in ("label", "source_label") if name in named]
    for column in labels:
        classes.see_labels(column)
    classes.settle()
    columns: dict[str, Any] = {}
    for model in experts.models.values():
        columns |= model.coded(classes, rows)
    models = [model.name for model in experts.models.values()]
    for policy in experts.policies.values():
        columns |= policy.coded(models, rows)
    truth = None
    for column in labels:  # in an export, the person's labels fill the gaps of the input's truth
        codes = classes.code_column("label", column)
        truth = codes if truth is None else np.where(codes == NONE, truth, codes)
    return columns, truth


def code_stream(
    named: Named, source: str, classes: Classes, trusted: Collection[str], notes: list[str]
) -> Stream:
    """`trusted` are the columns that the user marked as context, in lower case."""
    experts = sort_experts(named)
    _check_models(experts, named, source)
    notes.extend(
        Message(
            f"{column.title} belongs to no model and is left out. Name it conf_MODEL or "
            "prob_MODEL__CLASS, or mark it as context.",
            remedies.AS_CONTEXT,
        )
        for column in experts.strays
    )
    columns = {"id": ids_of(named)} | {name: named[name].text() for name in SHOWN if name in named}
    coded, truth = code_experts(experts, named, classes)
    if truth is not None and (truth == NONE).all():
        truth = None
    models = tuple(model.name for model in experts.models.values())
    votes = [coded[pred_column(model)] for model in models]
    numbers, categories = [], []
    for name, column in named.items():
        if has_role(name):
            continue
        if name.casefold() not in trusted and (
            doubt := gives_truth_away(name, column, classes.codes, votes, truth)
        ):
            verdict, fate = (
                ("may", "but is kept") if doubt.kept else ("seems to", "so it is left out")
            )
            notes.append(
                Message(
                    f"{column.title} {verdict} hold the truth or a model's answers "
                    f"({doubt.reason}), {fate}. Mark it as the label, as a model, or as context "
                    "that is always kept.",
                    remedies.AS_LABEL,
                    remedies.AS_MODEL,
                    remedies.AS_CONTEXT,
                )
            )
            if not doubt.kept:
                continue
        if (values := context_numbers(column, notes)) is not None:
            columns[name] = values
            numbers.append(name)
            if not is_written_plainly(column, values):
                columns[TYPED + name] = column.text()
        else:
            columns[name] = column.text()
            categories.append(name)
    _note_silence(votes, named, notes)
    policies = experts.policies.values()
    layout = Layout(
        models,
        classes.names,
        tuple(policy.name for policy in policies),
        tuple(policy.name for policy in policies if policy.weights),
        tuple(numbers),
        tuple(categories),
    )
    return Stream(layout, pa.table(columns | coded), truth)


def _check_models(experts: Experts, named: Named, source: str) -> None:
    names = [model.name for model in experts.models.values()]
    if len(names) > limits.MAX_MODELS:
        raise InputError(
            f"{source} has {len(names):,} models, and the limit is {limits.MAX_MODELS:,}. "
            "Leave some out, or check that each row is an item and each column a model."
        )
    for model in experts.models.values():
        if model.prediction is None and len(model.probabilities) == 1:
            raise next(iter(model.probabilities.values())).header_error(
                "one class's probability does not say what the model predicts. "
                f"Add the other classes' columns, or pred_{model.name}."
            )


def _note_silence(votes: list[Codes], named: Named, notes: list[str]) -> None:
    silent = votes[0] == NONE
    for each in votes[1:]:
        if not silent.any():
            return
        silent &= each == NONE
    if silent.any():
        column = named.get("id", next(iter(named.values())))
        notes.append(
            f"No model answers {int(silent.sum()):,} of the items, first at "
            f"{column.locations.at(int(np.argmax(silent)))}. Remove such rows if they are no items."
        )

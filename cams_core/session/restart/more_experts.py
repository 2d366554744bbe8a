"""Adds the models and policies in more files to a stream that is coded already."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cams_core.errors import InputError
from cams_core.strategies.arrays import NONE
from cams_core.streams import remedies
from cams_core.streams.encode.classes import code_table
from cams_core.streams.load.sources import Source, load
from cams_core.streams.names import class_key, listed, name_key
from cams_core.streams.read import build_stream
from cams_core.streams.stream import Stream

Warn = Callable[[str], object]


def with_more_experts(
    stream: Stream, add: Source | Sequence[Source], reading: Mapping[str, Any], warn: Warn
) -> Stream:
    """Only the new columns are taken from the files, so the items stay exactly as they were."""
    layout, joined = stream.layout, _read_beside(stream, add, dict(reading))
    models = joined.layout.models[len(layout.models) :]
    taken = {name_key(name) for name in layout.policies}
    policies = tuple(name for name in joined.policies if name_key(name) not in taken)
    if not models and not policies:
        raise InputError(
            f"The added file has no model besides the session's own, {listed(layout.models)}. "
            "Give it an id column and a column pred_NAME, or map one.",
            remedies.AS_MODEL,
        )
    table, classes = joined.table[: len(stream)], list(layout.classes)
    columns = dict(zip(stream.table.column_names, stream.table.columns, strict=True))
    for model in models:
        columns |= _model_columns(table, model, joined.classes, classes, warn)
        columns |= {f"policy_{name}__{model}": np.zeros(len(stream)) for name in layout.weighted}
    weighted = tuple(name for name in policies if name in joined.layout.weighted)
    for name in policies:
        suffixes = [f"__{model}" for model in joined.models] if name in weighted else [""]
        columns |= {f"policy_{name}{end}": table[f"policy_{name}{end}"] for end in suffixes}
    if len(joined) > len(stream):
        warn(
            f"{len(joined) - len(stream):,} added row(s) are left out, since the session has no "
            f"such id: {listed(joined.table['id'][len(stream) :][:3].to_pylist())}."
        )
    for message in joined.warnings:
        warn(message)
    grown = replace(
        layout,
        models=(*layout.models, *models),
        classes=tuple(classes),
        policies=(*layout.policies, *policies),
        weighted=(*layout.weighted, *weighted),
    )
    return replace(stream, layout=grown, table=pa.table(columns))


def _read_beside(stream: Stream, add: Source | Sequence[Source], reading: dict[str, Any]) -> Stream:
    """The session's predictions joined with the files. Its items and its models come first."""
    own = ["id", *(f"pred_{model}" for model in stream.models)]
    frame = replace(stream.layout, policies=()).to_frame(stream.table.select(own))
    sources = list(add) if isinstance(add, list | tuple) else [add]
    loaded = load([frame, *sources], reading.pop("encoding", None), reading.pop("sheet", None))
    if reading.get("drop_unlisted") and not reading.get("classes"):
        reading["classes"] = stream.classes
    return build_stream(loaded, **reading)


def _model_columns(
    table: pa.Table, model: str, coded_with: list[str], classes: list[str], warn: Warn
) -> dict[str, Any]:
    """Recoded to `classes`, to which it appends those that only this model predicts."""
    votes = table[f"pred_{model}"].to_numpy()
    silent = int((votes == NONE).sum())
    if silent == len(votes):
        raise InputError(
            f"The added model {model!r} answers none of the session's items. Check that the ids "
            f"are spelled as in the session, such as {listed(table['id'][:3].to_pylist())}."
        )
    if silent:
        warn(f"The added model {model!r} gives no answer for {silent:,} of {len(votes):,} items.")
    columns: dict[str, Any] = {}
    codes = {class_key(name): code for code, name in enumerate(classes)}
    names, voted = set(table.column_names), set(np.unique(votes).tolist())
    for code, name in enumerate(coded_with):
        scored = f"prob_{model}__{name}" in names
        if class_key(name) not in codes and (scored or code in voted):
            codes[class_key(name)] = len(classes)
            classes.append(name)
        if scored:
            spelling = classes[codes[class_key(name)]]
            columns[f"prob_{model}__{spelling}"] = table[f"prob_{model}__{name}"]
    recoded = code_table(codes.get(class_key(name), NONE) for name in coded_with)[votes]
    confidence = {name: table[name] for name in names & {f"conf_{model}"}}
    return {f"pred_{model}": recoded} | confidence | columns

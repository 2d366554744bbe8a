"""Codes further rows for a stream whose models and columns are settled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from cams_core.errors import InputError
from cams_core.strategies.arrays import NONE, Floats
from cams_core.streams.encode.classes import Classes
from cams_core.streams.encode.coding import code_experts
from cams_core.streams.encode.experts import Experts, sort_experts
from cams_core.streams.encode.numbers import finite, parse_numbers
from cams_core.streams.layout import Layout
from cams_core.streams.load.formats.parquet import table_of_frame
from cams_core.streams.load.formats.records import table_of_records
from cams_core.streams.names import SHOWN, listed, name_key, quoted
from cams_core.streams.reshape.pipelines import unpack_outputs
from cams_core.streams.reshape.roles import has_predictions, name_columns
from cams_core.streams.stream import Stream
from cams_core.streams.table import TEXT, Column, RowLocations, Table

Rows: TypeAlias = Sequence[Mapping[str, Any]] | pd.DataFrame


def code_rows(
    rows: Rows,
    layout: Layout,
    columns: Sequence[str],
    source: str = "the items",
    first: int = 1,
    classes: Classes | None = None,
) -> Stream:
    """A Stream whose table has exactly these columns. No file is read.

    New classes are appended to its layout's. An absent id stays null, and ids may repeat. Context
    that the stream does not have is passed over. Messages count the rows from `first`.
    """
    table = _table(rows, source, first)
    named = unpack_outputs(name_columns(table, {}, []))
    experts = sort_experts(named, layout.models)
    _keep_known(experts, layout)
    if len(table) and not has_predictions(named):
        raise InputError(
            f"{table.locations.at(0)}: there is no prediction. "
            f"Give {listed(f'pred_{model}' for model in layout.models)}."
        )
    classes = classes or Classes(layout.classes)
    coded, truth = code_experts(experts, named, classes)
    context = {name_key(name): column for name, column in named.items()}
    texts = {"id", *SHOWN, *layout.categories}
    coded_names = {f"pred_{model}" for model in layout.models}
    coded_names |= {f"policy_{name}" for name in layout.policies if name not in layout.weighted}
    arrays = []
    for name in columns:
        cells: Any = coded.get(name)
        if cells is not None:
            arrays.append(pa.array(cells))
            continue
        given = context.get(name_key(name), context.get(name_key(name).removeprefix("context_")))
        if name in texts:
            cells = pa.nulls(len(table), TEXT) if given is None else given.text()
        elif name in coded_names:
            cells = pa.array(np.full(len(table), NONE, np.int16))
        elif name in layout.numbers and given is not None:
            cells = pa.array(_numbers(given))
        else:
            cells = pa.array(np.full(len(table), np.nan))
        arrays.append(cells)
    if classes.names != layout.classes:
        layout = replace(layout, classes=classes.names)
    return Stream(layout, pa.Table.from_arrays(arrays, list(columns)), truth)


def _table(rows: Rows, source: str, first: int) -> Table:
    if isinstance(rows, pd.DataFrame):
        return table_of_frame(rows, source, first)
    if not isinstance(rows, list | tuple):
        raise InputError("The items must be a list, with one object for each item.")
    locations = RowLocations.counted(source, "row", len(rows), first)
    for index, row in enumerate(rows):
        if type(row) is not dict and not isinstance(row, Mapping):
            raise InputError(
                f"{locations.at(index)}: an item must be an object of columns and cells."
            )
    return table_of_records(rows, locations)


def _keep_known(experts: Experts, layout: Layout) -> None:
    """Refuses a new model, passes over a new policy, and gives the others their spelling."""
    for model in list(experts.models.values())[len(layout.models) :]:
        column = model.prediction or next(iter(model.probabilities.values()), None)
        if column:
            raise _first_cell_error(
                column,
                f"there is no model {quoted(model.name)}. The models are "
                f"{listed(layout.models, 20)}; a further one needs a new session.",
            )
    policies = {name_key(name): name for name in layout.policies}
    for key, policy in list(experts.policies.items()):
        if key not in policies:
            del experts.policies[key]
            continue
        policy.name = policies[key]
        if (policy.name in layout.weighted) != bool(policy.weights):
            column = policy.picks or next(iter(policy.weights.values()), None)
            form = "a weight per model" if policy.name in layout.weighted else "a model's name"
            if column:
                raise _first_cell_error(column, f"this policy advises with {form}. Give that.")


def _first_cell_error(column: Column, problem: str) -> InputError:
    return column.error(int(column.filled().argmax()), problem)


def _numbers(column: Column) -> Floats:
    parsed = parse_numbers(column)
    if parsed.bad:
        raise column.error(
            parsed.first_bad,
            f"{quoted(str(column.cells[parsed.first_bad]))} is not a number, as this column's "
            "other cells are. Give a number or nothing.",
        )
    return finite(parsed.values)

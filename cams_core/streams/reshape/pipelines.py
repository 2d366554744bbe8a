"""Opens cells that hold a model's whole output, such as `[{"label": "good", "score": 0.9}]`."""

from typing import Any

import pyarrow as pa

from cams_core.streams import limits
from cams_core.streams.columns import (
    PRED,
    PROB,
    SEPARATOR,
    conf_column,
    pred_column,
    prob_column,
    split_prefix,
)
from cams_core.streams.extraction import literal, scores_in_cell, top_class
from cams_core.streams.names import name_key, quoted
from cams_core.streams.table import TEXT, Column, Named, as_text


def unpack_outputs(named: Named) -> Named:
    """Each such `pred_` column gives its top class, a `conf_` and, with several scores, `prob_`."""
    unpacked: Named = {}
    given = set(map(name_key, named))
    for name, column in named.items():
        prefix, model = split_prefix(name)
        is_vector = prefix == PROB and SEPARATOR not in model
        made = _unpack(model, column) if prefix == PRED or is_vector else {}
        if not made:
            unpacked[name] = column
        for new, cells in made.items():
            if new == name or name_key(new) not in given:
                unpacked[new] = cells
    return unpacked


def _unpack(model: str, column: Column) -> Named:
    if column.values.type != TEXT:
        return {}
    texts, indices = column.distinct
    if not any(text[0] in "[{" for text in texts):
        return {}
    outputs = list(map(scores_in_cell, texts))
    for index, text in enumerate(texts if column.nested else ()):
        if outputs[index] is None and text[0] == "[" and literal(text):
            raise column.error(
                column.first_row(index),
                f"{quoted(text)} is not one class. Give a class, or a label with its score.",
            )
    if not any(outputs):
        return {}
    scores = [output or {text: None} for text, output in zip(texts, outputs, strict=True)]
    rows = pa.array(indices, mask=indices < 0)

    def spread(values: list[Any], kind: pa.DataType = TEXT) -> Column:
        return column.with_cells(pa.array(values, kind).take(rows))

    def spread_scores(values: list[Any]) -> Column:
        if all(value is None or type(value) is float for value in values):
            return spread(values, pa.float64())
        return spread([as_text(value) for value in values])

    tops = [top_class(each)[0] for each in scores]
    named = {pred_column(model): spread([top or None for top in tops])}
    confidences = [each[top] for each, top in zip(scores, tops, strict=True)]
    if any(confidence is not None for confidence in confidences):
        named[conf_column(model)] = spread_scores(confidences)
    if any(len(each) > 1 for each in scores):
        classes = dict.fromkeys(name for each in scores for name in each if name)
        limits.check_shape(column.title, len(column), len(classes))
        for name in classes:
            named[prob_column(model, name)] = spread_scores([each.get(name) for each in scores])
    return named

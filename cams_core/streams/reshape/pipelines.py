"""Opens cells that hold a model's whole output, such as `[{"label": "good", "score": 0.9}]`."""

import ast
import json
import math
from typing import Any

import pyarrow as pa

from cams_core.streams import limits
from cams_core.streams.names import name_key, quoted
from cams_core.streams.table import TEXT, Column, Named, as_text

Scores = dict[str, Any]  # a class → its score, or None


def unpack_outputs(named: Named) -> Named:
    """Each such `pred_` column gives its top class, a `conf_` and, with several scores, `prob_`."""
    unpacked: Named = {}
    given = set(map(name_key, named))
    for name, column in named.items():
        is_vector = name.startswith("prob_") and "__" not in name
        made = _unpack(name[5:], column) if name.startswith("pred_") or is_vector else {}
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
    outputs = [_scores(text) if text[0] in "[{" else None for text in texts]
    for index, text in enumerate(texts if column.nested else ()):
        if outputs[index] is None and text[0] in "[{" and _literal(text) is not None:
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

    tops = [max(each.items(), key=lambda pair: _rank(pair[1]))[0] for each in scores]
    named = {f"pred_{model}": spread([top or None for top in tops])}
    confidences = [each[top] for each, top in zip(scores, tops, strict=True)]
    if any(confidence is not None for confidence in confidences):
        named[f"conf_{model}"] = spread_scores(confidences)
    if any(len(each) > 1 for each in scores):
        classes = dict.fromkeys(name for each in scores for name in each if name)
        limits.check_shape(column.title, len(column), len(classes))
        for name in classes:
            named[f"prob_{model}__{name}"] = spread_scores([each.get(name) for each in scores])
    return named


def _rank(score: Any) -> float:
    try:
        return float(score) if score == score else -math.inf
    except (TypeError, ValueError, OverflowError):
        return -math.inf


def _literal(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        try:
            return ast.literal_eval(text)  # as pandas writes a dict to CSV
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None


def _scores(text: str) -> Scores | None:
    """None if the text is no model's output, as with the classes `[UNK]` and `[0, 5]`."""
    output = _literal(text)
    while isinstance(output, list) and len(output) == 1 and isinstance(output[0], list | dict):
        output = output[0]
    if isinstance(output, dict):
        labels, scores = output.get("labels"), output.get("scores")
        if isinstance(labels, list) and isinstance(scores, list):
            return dict(zip(map(_name, labels), scores, strict=False)) or None
        if "label" not in output:
            by_class = all(type(score) in (int, float) for score in output.values())
            return {_name(name): output[name] for name in output} or None if by_class else None
        output = [output]
    if not isinstance(output, list) or not output:
        return None
    if all(isinstance(each, dict) and "label" in each for each in output):
        if len(output) > 1 and not all("score" in each for each in output):
            return None
        return {_name(each["label"]): each.get("score", each.get("confidence")) for each in output}
    if len(output) == 1 and isinstance(output[0], str):
        return {_name(output[0]): None}
    if all(type(each) is float for each in output) and abs(sum(output) - 1) < 0.02:
        return {str(code): score for code, score in enumerate(output)}
    return None


def _name(label: Any) -> str:
    return as_text(label) or ""

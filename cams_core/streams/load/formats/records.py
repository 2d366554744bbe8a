"""JSON and JSON Lines, in the arrangements that pandas, transformers and scripts write."""

import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from cams_core.errors import InputError
from cams_core.streams import limits
from cams_core.streams.columns import pred_column
from cams_core.streams.headers import ANSWER, sounds_like_id, words
from cams_core.streams.load.files import File
from cams_core.streams.load.formats.text import Text, open_text
from cams_core.streams.load.formats.tools import flat_row, of_one_question, tool_of
from cams_core.streams.load.options import ReadOptions
from cams_core.streams.names import has_role, standard_name
from cams_core.streams.table import RowLocations, Table, as_text, column_of_values, with_class_names

BLOCK = 2**22
_ANSWERS = re.compile(rf"{ANSWER.pattern}|labels|outputs")
_DECODER = json.JSONDecoder(strict=False)


def read(file: File, options: ReadOptions) -> Iterator[Table]:
    """A document whole, and lines in parts."""
    with open_text(file, options) as text:
        block = text.block(BLOCK, limits.DOCUMENT_BYTES)  # a document may be one line
        if not block.strip():
            raise InputError(f"{file.name} is empty. Save or export it again.")
        if _has_a_value_per_line(block):
            yield from _lines(block, text)
            return
        blocks = [block]
        while block := text.stream.read(BLOCK):
            blocks.append(block)
            limits.check_size(file.name, sum(map(len, blocks)), limits.DOCUMENT_BYTES)
    document = _parse("".join(blocks), file.name, 1)
    records = _records(document, file.name)
    unit = "entry" if isinstance(document, dict) and _may_be_settings(document) else "record"
    table = _table(records, RowLocations.counted(file.name, unit, len(records)))
    if isinstance(document, dict) and isinstance(names := document.get("classes"), list):
        table = with_class_names(table, dict.fromkeys(("label", "prediction"), names))
    yield replace(table, notes=text.notes)


def _may_be_settings(document: dict[str, Any]) -> bool:
    return not any(
        _ANSWERS.fullmatch(words(k)) and type(v) in (list, dict) for k, v in document.items()
    )


def _has_a_value_per_line(block: str) -> bool:
    block = block.strip()
    end = min((at for mark in "\r\n" if (at := block.find(mark)) >= 0), default=0)
    try:
        return end > 0 and _DECODER.decode(block[:end]) is not None
    except (ValueError, RecursionError):
        return False


def _lines(block: str, text: Text) -> Iterator[Table]:
    source, done, notes = text.file.name, 0, text.notes
    while block:
        lines = io.StringIO(block, newline="").readlines()
        numbered = {n: line for n, line in enumerate(lines, done + 1) if not line.isspace()}
        records = [_parse(line.rstrip(), source, number) for number, line in numbered.items()]
        locations = RowLocations(source, "line", np.array(list(numbered), np.int64))
        yield replace(_table(records, locations), notes=notes)
        block, done, notes = text.block(BLOCK), done + len(lines), []


def _parse(content: str, source: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(content)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}, line {first_line + error.lineno - 1}, character {error.colno}: this is not "
            f"valid JSON ({error.msg}). Look for a comment, a comma too many or a file cut short."
        ) from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{source}, line {first_line}: a value is nested too deeply or is too long a number. "
            "Give one flat object for each item."
        ) from None


def _records(document: Any, source: str) -> list[Any]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        raise InputError(f"{source} holds no items. Give a list with one object for each item.")
    if tool_of(document):
        return [document]
    values = list(document.values())
    by_column = any(has_role(standard_name(key)) for key in document)
    lists = [key for key, value in document.items() if isinstance(value, list)]
    answers = [key for key in document if _ANSWERS.fullmatch(words(key))]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = list(map(str, document["columns"]))
        rows = (row if isinstance(row, list) else [row] for row in document["data"])
        return [dict(zip(names, row, strict=False)) for row in rows]
    if len(answers) == 1 and isinstance(held := document[answers[0]], list | dict):
        # A server's reply, or FiftyOne's labels: all else is about the file as a whole.
        beside = [v for k, v in document.items() if k not in (*answers, "classes")]
        if not any(type(other) is type(held) and len(other) == len(held) for other in beside):
            name = "label" if answers[0] == "labels" else "prediction"
            if isinstance(held, dict) and not all(isinstance(v, dict) for v in held.values()):
                return [
                    {"id": key, **(v if isinstance(v, dict) else {name: v})}
                    for key, v in held.items()
                ]
            if isinstance(held, list) and not (by_column and name == "label" and len(beside)):
                return [each if isinstance(each, dict) else {name: each} for each in held]
            if isinstance(held, dict):
                return _records(held, source)
    if len(lists) == len(values) and (by_column or answers or any(map(sounds_like_id, lists))):
        if len(set(map(len, values))) > 1:
            raise InputError(f"{source}: the columns differ in length. Give each a cell per item.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(value, dict) for value in values):
        if not by_column:
            return [{"id": key, **value} for key, value in document.items()]
        keys = dict.fromkeys(chain.from_iterable(values))
        named = not all(key.isdigit() for key in keys)  # an index of names, not of row numbers
        return [
            ({"": key} if named else {})
            | {name: cells.get(key) for name, cells in document.items()}
            for key in keys
        ]
    if by_column:
        return [document]
    wrapped = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(wrapped) == 1:  # {"version": 2, "items": [...]}
        return wrapped[0]
    return [{"id": key, "label": value} for key, value in document.items()]


def _table(values: list[Any], locations: RowLocations) -> Table:
    tools = [tool_of(value) if isinstance(value, dict) else None for value in values]
    rows = [
        flat_row(value, tool, locations.at(row)) if tool else _flat(value)
        for row, (value, tool) in enumerate(zip(values, tools, strict=True))
    ]
    if not any(tools):
        return table_of_records(rows, locations)
    table = table_of_records(of_one_question(rows, locations.at), locations)
    return replace(table, annotated="prediction" not in table.headers)


def _flat(value: Any) -> dict[str, Any]:
    # A file of one model's outputs, as its pipeline returned them.
    if not isinstance(value, dict):
        return {"prediction": value}
    if "labels" in value and "scores" in value:
        output = {key: value.pop(key) for key in ("labels", "scores")}
        shown = {"text": value.pop("sequence")} if "sequence" in value else {}
        return {**shown, **value, "prediction": output}
    if isinstance(value.get("predictions"), dict) and "label" not in value["predictions"]:
        by_model = value.pop("predictions")
        return value | {pred_column(model): output for model, output in by_model.items()}
    return value


def table_of_records(records: Sequence[Mapping[str, Any]], locations: RowLocations) -> Table:
    """A column for each key that any record has."""
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.check_shape(locations.source, len(records), len(keys))
    columns = [
        column_of_values(as_text(key) or "", [record.get(key) for record in records], locations)
        for key in keys
    ]
    return Table(columns, locations)

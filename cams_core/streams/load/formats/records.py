"""JSON and JSON Lines, in the arrangements that pandas, transformers and scripts write."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from cams_core.errors import InputError
from cams_core.streams import limits
from cams_core.streams.load.files import File
from cams_core.streams.load.formats import label_studio
from cams_core.streams.load.formats.text import Text, open_text
from cams_core.streams.load.options import ReadOptions
from cams_core.streams.names import has_role, standard_name
from cams_core.streams.table import RowLocations, Table, as_text, column_of_values

BLOCK = 2**22
_DECODER = json.JSONDecoder(strict=False)


def read(file: File, options: ReadOptions) -> Iterator[Table]:
    with open_text(file, options) as text:
        block = text.block(BLOCK)
        if not block.strip():
            raise InputError(f"{file.name} is empty. Save or export it again.")
        if _has_a_value_per_line(block):
            yield from _lines(block, text)
            return
        blocks = [block]
        while block := text.stream.read(BLOCK):
            blocks.append(block)
            limits.check_size(file.name, len(blocks) * BLOCK, limits.DOCUMENT_BYTES)
    records = _records(_parse("".join(blocks), file.name, 1), file.name)
    table = _table(records, RowLocations.counted(file.name, "record", len(records)))
    yield replace(table, notes=text.notes)


def _has_a_value_per_line(block: str) -> bool:
    first, *rest = io.StringIO(block.strip(), newline="").readlines()[:2]
    try:
        return bool(rest) and _DECODER.decode(first) is not None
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
    if label_studio.is_task(document):
        return [document]
    values = list(document.values())
    by_column = any(has_role(standard_name(key)) for key in document)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = list(map(str, document["columns"]))
        rows = (row if isinstance(row, list) else [row] for row in document["data"])
        return [dict(zip(names, row, strict=False)) for row in rows]
    if by_column and all(isinstance(value, list) for value in values):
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
    return table_of_records(
        [_flat(value, locations, row) for row, value in enumerate(values)], locations
    )


def _flat(value: Any, locations: RowLocations, row: int) -> Mapping[str, Any]:
    # A file of one model's outputs, as its pipeline returned them.
    if not isinstance(value, dict):
        return {"prediction": value}
    if "labels" in value and "scores" in value:
        output = {key: value.pop(key) for key in ("labels", "scores")}
        shown = {"text": value.pop("sequence")} if "sequence" in value else {}
        return {**shown, **value, "prediction": output}
    if label_studio.is_task(value):
        return label_studio.flatten(value, locations.at(row))
    if isinstance(value.get("predictions"), dict) and "label" not in value["predictions"]:
        by_model = value.pop("predictions")
        return value | {f"pred_{model}": output for model, output in by_model.items()}
    return value


def table_of_records(records: Sequence[Mapping[str, Any]], locations: RowLocations) -> Table:
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.check_shape(locations.source, len(records), len(keys))
    columns = [
        column_of_values(as_text(key) or "", [record.get(key) for record in records], locations)
        for key in keys
    ]
    return Table(columns, locations)

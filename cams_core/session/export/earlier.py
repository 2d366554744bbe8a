"""Tells a file that CAMS exported from a user's own, which an export must not replace."""

import gzip
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cams_core.errors import InputError
from cams_core.selection.router import Router
from cams_core.streams.write.bundle import TABLE

_HEAD = 2**22  # bytes that hold the header or first record
_MARKS = [("final_prediction", "query_probability"), ("round", "item_id", "weight_")]
_MEMBERS = {"xlsx": "xl/worksheets/sheet1.xml", "zip": TABLE}


def is_earlier_export(path: Path, format: str) -> bool:
    try:
        header = _header(path, format)
    except (OSError, EOFError, KeyError, zlib.error, zipfile.BadZipFile, pa.ArrowException):
        return False
    # JSON of no rows names no columns, and holds nothing to lose.
    empty = format.startswith("json") and not header.strip("[]\n")
    return empty or any(all(mark in header for mark in marks) for marks in _MARKS)


def is_router(path: Path) -> bool:
    try:
        Router.load(path)
    except InputError:
        return False
    return True


def _header(path: Path, format: str) -> str:
    if format == "parquet":
        return " ".join(pq.read_schema(path).names)
    if format in _MEMBERS:
        with zipfile.ZipFile(path) as archive, archive.open(_MEMBERS[format]) as member:
            head = member.read(_HEAD)
    else:
        with gzip.open(path) if format.endswith(".gz") else path.open("rb") as file:
            head = file.read(_HEAD)
    end = "</row>" if format == "xlsx" else "\n"
    return head.decode(errors="replace").lstrip("[\n").partition(end)[0]

"""A zip of a table with its pictures and sound clips, which reads back as a stream."""

import re
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import IO

import pandas as pd

from cams_core.streams.names import MEDIA
from cams_core.streams.write.tables import write_parts

TABLE = "items.csv"
# Folders and a name that unpack, on any system, inside the folder that is unpacked to.
_SEGMENT = r'(?!\.\.?(/|$))[^/\\:*?"<>|\x00-\x1f]+'
_SAFE_PATH = re.compile(rf"{_SEGMENT}(/{_SEGMENT})*")


def write_bundle(
    parts: Iterable[pd.DataFrame], media: Mapping[str, Callable[[], bytes]], file: IO[bytes]
) -> int:
    members: dict[str, str] = {}  # a cell's path → its place in the zip

    def relocated() -> Iterator[pd.DataFrame]:
        for part in parts:
            for kind in set(MEDIA).intersection(part.columns):
                paths = [path for path in part[kind].dropna().unique() if path in media]
                for path in paths:
                    members.setdefault(path, _member_name(path, len(members)))
                moved = part[kind].map({path: members[path] for path in paths}).astype("str")
                part = part.assign(**{kind: moved.fillna(part[kind])})
            yield part

    with zipfile.ZipFile(file, "w") as archive:  # pictures and sound are compressed already
        table = zipfile.ZipInfo(TABLE, time.localtime()[:6])
        table.compress_type = zipfile.ZIP_DEFLATED
        with archive.open(table, "w", force_zip64=True) as member:
            rows = write_parts(relocated(), member, "csv")
        for path, name in members.items():
            archive.writestr(name, media[path]())
    return rows


def _member_name(path: str, number: int) -> str:
    if path == path.strip() and _SAFE_PATH.fullmatch(path):
        return path
    return f"cams-media/{number}{PurePosixPath(path.strip()).suffix}"

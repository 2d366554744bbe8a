"""What a model is shown of the items: never the truth."""

import io
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from cams_core.errors import InputError
from cams_core.streams.names import MEDIA, SHOWN, listed, name_key

Media = Mapping[str, Callable[[], bytes]]


class Item(dict[str, Any]):
    """`item.text` works too, as on a row of a DataFrame."""

    def __getattr__(self, name: str) -> Any:
        return self[name] if name in self else object.__getattribute__(self, name)


class Inputs:
    def __init__(self, frame: pd.DataFrame, media: Media) -> None:
        self.frame = frame.drop(columns=["label", "source_label"], errors="ignore")
        # A model may know the text by the name that it had before it was mapped.
        for name, header in frame.attrs.get("headers", {}).items():
            if name_key(header) != name and header not in frame:
                self.frame[header] = frame[name]
        table = pa.Table.from_pandas(self.frame, preserve_index=False)
        self._columns = dict(zip(table.column_names, table.columns, strict=True))
        self._media = media

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def kind(self) -> str | None:
        """The first of text, image and audio that the items have."""
        return next((name for name in SHOWN if name in self.frame), None)

    def require(self, kind: str, title: str) -> None:
        if kind not in self.frame:
            raise InputError(
                f"The {title} needs the column {kind!r}, and the items have "
                f"{listed(self.frame.columns, 20)}. Name the column that holds it (--{kind})."
            )

    def id(self, row: int) -> str:
        return str(self._columns["id"][row]) if "id" in self._columns else str(row + 1)

    def content(self, kind: str, row: int) -> Any:
        """A text as str, a picture as an RGB Pillow image, a sound clip as its file's bytes."""
        cell = self._columns[kind][row].as_py()
        if kind == "text":
            return cell or ""
        if cell not in self._media:
            raise FileNotFoundError(f"{cell!r} is missing" if cell else f"the item has no {kind}")
        content = self._media[cell]()
        return content if kind == "audio" else _picture(content)

    def item(self, row: int) -> dict[str, Any]:
        """By column, with None for an empty cell, and the bytes of the files that it names."""
        item = Item((name, column[row].as_py()) for name, column in self._columns.items())
        for kind in MEDIA:
            if kind in item:
                read = self._media.get(item[kind])
                item[f"{kind}_bytes"] = read() if read else None
        return item


def _picture(content: bytes) -> Any:
    from PIL import Image, ImageOps

    return ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB")

"""Turns users' files into a Stream.

files → formats (a Table of raw columns) → roles (columns get their standard names) → shapes (one
wide table) → coding (a Stream) → checks (its warnings). `read.py` runs these steps.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cams_core.reading.read import read_items, read_labels, read_parts, read_stream

__all__ = ["read_items", "read_labels", "read_parts", "read_stream"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `names` can be had without pandas.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.read"), name)

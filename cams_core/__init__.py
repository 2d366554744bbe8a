"""Contextual Active Model Selection. The names below are the public Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cams_core.errors import CamsError, InputError

if TYPE_CHECKING:
    from cams_core.reading import read_stream
    from cams_core.router import Router
    from cams_core.session.catalog import Store
    from cams_core.simulation import simulate

__all__ = ["CamsError", "InputError", "Router", "Store", "read_stream", "simulate"]

# Imported on first use, so that `cams --help` does not wait for pandas.
_HOMES = {
    "Router": "router",
    "Store": "session.catalog",
    "read_stream": "reading",
    "simulate": "simulation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

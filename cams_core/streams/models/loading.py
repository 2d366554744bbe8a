"""Finds the model that a command line names. This runs the user's code, so no page may use it."""

import sys
from collections.abc import Sequence
from functools import cache, reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from cams_core.errors import InputError
from cams_core.streams.models.hub import load_pipeline
from cams_core.streams.models.versions import code_version


def load_model(address: str, classes: Sequence[str] = ()) -> Any:
    """`module:attribute`, `path/to/file.py:attribute` or `hf:MODEL_ID`."""
    if address.startswith("hf:"):
        return load_pipeline(address[3:], classes)
    module, _, attribute = address.rpartition(":")
    if not module or not attribute:
        raise InputError(f"{address!r} should look like module:attribute or hf:MODEL_ID.")
    try:
        return reduce(getattr, attribute.split("."), _module(module))
    except Exception as error:
        raise InputError(
            f"{address} cannot be loaded: {type(error).__name__}: {error}. Check the name, and "
            "run this from the module's folder or give its path, as in models/mine.py:classify."
        ) from error


def version_of(address: str) -> str:
    """A value that changes when the model at an address that `load_model` has loaded does."""
    if address.startswith("hf:"):
        folder = Path(address[3:])
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        return " ".join(str(file.stat().st_mtime_ns) for file in files)
    module, _, attribute = address.rpartition(":")
    return code_version(_module(module), attribute.partition(".")[0])


def _module(name: str) -> ModuleType:
    is_file = name.endswith(".py")
    # As `python -m` and `python file.py` would; a console script has neither folder on its path.
    folder = str(Path(name).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    return _run_file(Path(name).resolve()) if is_file else import_module(name)


@cache
def _run_file(path: Path) -> ModuleType:
    """Once, however many models it holds."""
    spec = spec_from_file_location(path.stem, path)
    assert spec and spec.loader  # a .py path always has both
    module = module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)  # for its own dataclasses and pickles
    spec.loader.exec_module(module)
    return module

"""Each strategy's docstring holds an example, and it runs."""

import doctest
import importlib
import pkgutil

import pytest

from cams_core import strategies

MODULES = [each.name for each in pkgutil.iter_modules(strategies.__path__) if not each.ispkg]
SHARED = {"arrays", "base", "batch", "choices", "draws", "example", "joined", "registry"}
SHARED |= {"snapshots"}


@pytest.mark.parametrize("name", sorted(set(MODULES) - SHARED))
def test_example(name):
    results = doctest.testmod(importlib.import_module(f"cams_core.strategies.{name}"))
    assert results.attempted and not results.failed

"""Leaves out the rows of a table that are no items."""

import re

import numpy as np
import pyarrow.compute as pc

from cams_core.streams.columns import PRED, PROB
from cams_core.streams.table import Column, Named, row_count, take_rows

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean)\W*", re.IGNORECASE)


def without_headers(named: Named) -> Named:
    """Files that were joined end to end repeat their header."""
    voted = next((c for name, c in named.items() if name.startswith((PRED, "prediction"))), None)
    if voted is None or voted.header not in voted.distinct[0]:
        return named
    same = (pc.equal(c.text(), c.header).fill_null(False) for c in named.values() if c.header)
    again = np.mean([np.asarray(cells) for cells in same], axis=0) > 0.5  # a BOM may spoil one
    return take_rows(named, np.flatnonzero(~again))


def without_total(named: Named, notes: list[str]) -> Named:
    """Leaves out a last row that begins with `Total`."""
    last = row_count(named) - 1
    if last < 1:
        return named
    cells = {name: str(c.stored[last]) for name, c in named.items() if c.stored[last].is_valid}
    voted = [name for name in named if name.startswith((PRED, PROB, "prediction"))]
    first = next(iter(cells), None)
    if not voted or first is None or first in voted or not _TOTAL.fullmatch(cells[first].strip()):
        return named
    answers = [name for name in voted if name in cells and not name.startswith(PROB)]
    # An item may well be the word `total`; but not among numbered items, nor with sums as classes.
    numbered = first == "id" and str(named["id"].stored[last - 1]).isdigit()
    summed = any(cells[name][0].isdigit() and _is_new(named[name], last) for name in answers)
    if answers and not (numbered or summed):
        return named
    notes.append(f"{named[first].locations.at(last)} is a row of totals, and is left out.")
    return take_rows(named, np.arange(last))


def _is_new(column: Column, row: int) -> bool:
    indices = column.distinct[1]
    return bool((indices[:row] != indices[row]).all())

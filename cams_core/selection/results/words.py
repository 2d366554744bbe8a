"""Numbers and lists as a reader expects them."""

from collections.abc import Sequence

import pandas as pd

_MOST_NAMES = 8


def share(value: float, low: float, high: float) -> str:
    return f"{value:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def shares(table: pd.DataFrame, *columns: str) -> list[str]:
    return [share(*row) for row in table[list(columns)].itertuples(index=False, name=None)]


def gap(value: float, low: float, high: float) -> str:
    return f"{100 * value:z.1f} ({100 * low:z.1f} to {100 * high:z.1f})".replace("-", "−")


def change(value: float, low: float, high: float) -> str:
    signed = [f"{100 * each:+z.1f}".replace("-", "−") for each in (value, low, high)]
    return "{} points ({} to {})".format(*("0.0" if each == "+0.0" else each for each in signed))


def chance(value: float) -> str:
    """A few hundred draws cannot show that anything is certain."""
    return "under 1%" if value < 0.01 else "over 99%" if value > 0.99 else f"{value:.0%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def names(given: Sequence[str]) -> str:
    rest = len(given) - _MOST_NAMES
    return ", ".join(given[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")

"""Numbers and lists as a reader expects them."""

from collections.abc import Sequence

import pandas as pd

_MOST_NAMES = 8


def share(value: float, low: float, high: float) -> str:
    """Such as `91.0% (88.2 to 93.5)`."""
    if pd.isna(value):
        return "not known"
    return f"{value:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def shares(table: pd.DataFrame, *columns: str) -> list[str]:
    """`share` for each row, from the columns that hold its value and its interval."""
    return [share(*row) for row in table[list(columns)].itertuples(index=False, name=None)]


def gap(value: float, low: float, high: float) -> str:
    """In points, such as `1.2 (−0.3 to 2.5)`."""
    return f"{100 * value:z.1f} ({100 * low:z.1f} to {100 * high:z.1f})".replace("-", "−")


def change(value: float, low: float, high: float) -> str:
    """Such as `+1.2 points (−0.3 to +2.5)`."""
    signed = [f"{100 * each:+z.1f}".replace("-", "−") for each in (value, low, high)]
    return "{} points ({} to {})".format(*("0.0" if each == "+0.0" else each for each in signed))


def chance(value: float) -> str:
    """A few hundred draws cannot show that anything is certain."""
    return "under 1%" if value < 0.01 else "over 99%" if value > 0.99 else f"{value:.0%}"


def count(number: int, noun: str) -> str:
    """Such as `1 label` or `1,200 labels`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def names(given: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    rest = len(given) - _MOST_NAMES
    return ", ".join(given[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def capital(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def shortened(text: str, longest: int) -> str:
    """On one line, and cut with an ellipsis if it is longer than that."""
    text = " ".join(text.split())
    return text if len(text) <= longest else f"{text[: longest - 1]}…"

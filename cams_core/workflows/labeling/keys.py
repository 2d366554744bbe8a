"""Which key answers with which class."""

from collections.abc import Sequence

DIGITS = tuple("1234567890")


def class_keys(first_classes: Sequence[str], added_classes: Sequence[str] = ()) -> dict[str, str]:
    """Class → key. A digit takes its own key, and a class added later never moves another's."""
    keys = {name: name for name in first_classes if name in DIGITS}
    free = [digit for digit in DIGITS if digit not in keys]
    for name in (*first_classes, *added_classes):
        if free and name not in keys:
            keys[name] = name if name in free else free[0]
            free.remove(keys[name])
    return keys

"""Which key answers with which class."""

from collections.abc import Sequence

from cams_core.session.view import SessionView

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


def keyed_classes(view: SessionView) -> list[dict[str, str | None]]:
    """Today's classes with their keys. A rename, merge or removal moves no other class's key."""
    slots, first = view.class_slots
    # A name can come back after a removal, and must then count as another class.
    names, seen = [], set()
    for place, (name, _) in enumerate(slots):
        names.append(f"{name}\n{place}" if name in seen else name)
        seen.add(name)
    keys = class_keys(names[:first], names[first:])
    return [
        {"name": now, "key": keys.get(name)}
        for name, (_, now) in zip(names, slots, strict=True)
        if now is not None
    ]

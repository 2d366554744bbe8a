"""The read options that a message can point to."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches

from cams_core.errors import InputError, Remedy
from cams_core.streams.columns import POLICY, split_prefix

AS_ID, AS_LABEL, AS_MODEL, AS_CONTEXT, IGNORE = (
    Remedy(option, keyword="columns") for option in ("id", "label", "pred", "context", "ignore")
)
CLASSES, DROP_UNLISTED, LIVE = map(Remedy, ("classes", "drop-unlisted", "live"))
ENCODING, SHEET = Remedy("encoding"), Remedy("sheet")
MAP_CLASS = Remedy("map-class", "OLD=NEW", "class_map")


def suggestion(roles: Mapping[str, str]) -> Remedy:
    """A whole mapping from headers to standard names, as flags that can be pasted."""
    flags = []
    for header, role in roles.items():
        prefix, name = split_prefix(role)
        option = "advice" if prefix == POLICY else prefix.rstrip("_") or role
        option += "-column" * (role in ("model", "prediction"))
        flags.append(Remedy(option, f"{name}={header}" if prefix and name != header else header))
    return Remedy(" ".join(map(Remedy.as_flag, flags)).removeprefix("--"), keyword="columns")


class UnknownOptionError(InputError, TypeError):
    """A keyword argument that the function does not have."""


def refuse_options(unknown: Iterable[str], function: Callable[..., object]) -> None:
    """Names the first of these keyword arguments, and the one of `function` that is nearest."""
    parameters = inspect.signature(function).parameters.values()
    known = [each.name for each in parameters if each.default is not each.empty]
    for option in unknown:
        nearest = "".join(f" Did you mean {n!r}?" for n in get_close_matches(option, known, 1))
        raise UnknownOptionError(
            f"There is no read option {option!r}.{nearest} The options are {', '.join(known)}."
        )

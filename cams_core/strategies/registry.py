"""Every strategy, by the name that users give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from cams_core.errors import InputError
from cams_core.strategies.base import Setup, Strategy
from cams_core.strategies.cams import CamsSelector, EntropyRule
from cams_core.strategies.cams_adversarial import AdversarialSelector
from cams_core.strategies.joined import Joined


@dataclass(frozen=True)
class Entry:
    build: Callable[[Setup], Strategy]
    summary: str
    right_wrong: bool = False  # learns only whether its prediction was right
    simulate_only: bool = False  # is given Setup.hindsight


STRATEGIES = {
    "cams": Entry(partial(Joined, CamsSelector, EntropyRule), "CAMS as published."),
    "cams-adversarial": Entry(
        partial(Joined, AdversarialSelector, EntropyRule),
        "CAMS for streams that may be hostile: draws its model at random.",
    ),
}


def find(name: str) -> Entry:
    if name not in STRATEGIES:
        raise InputError(f"There is no strategy {name!r}. Choose from: {', '.join(STRATEGIES)}.")
    return STRATEGIES[name]

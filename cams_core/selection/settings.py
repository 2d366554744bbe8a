"""What the user chooses for a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

from cams_core.errors import InputError, refuse_unknown

DEFAULT_STRATEGY = "cams-plus"
DEFAULT_BUDGET = 100
DEFAULT_OBJECTIVE = "accuracy"
DEFAULT_HORIZON = 10_000
RATE_ITEMS = 1_000
LARGEST_NUMBER = 2**53
_PLAIN_TYPES: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("shuffle", "live", "regularise"), bool),
    **dict.fromkeys(("rate", "delta", "epsilon"), float),
    "families": lambda families: {str(name): list(each) for name, each in families.items()},
}


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `Store.create` and `simulate`."""

    strategy: str = DEFAULT_STRATEGY
    budget: int = DEFAULT_BUDGET
    seed: int = 0
    shuffle: bool = False  # play the items in random order
    live: bool = False  # take more items later
    rate: float | None = None  # labels per 1,000 items, on top of `budget`
    horizon: int | None = None  # the expected length of a live stream
    families: Mapping[str, Sequence[str]] = field(default_factory=dict)
    regularise: bool = False  # soften the advice that CAMS follows
    delta: float = 0.05  # δ of the strategies with a confidence bound
    epsilon: float = 0.01  # ε of ms-active
    objective: str = DEFAULT_OBJECTIVE

    @staticmethod
    def of(strategy: str, budget: int, seed: int, **options: Any) -> "Settings":
        """From a user's keyword arguments, of which one may be misspelt."""
        refuse_unknown(options, [each.name for each in fields(Settings)], "setting")
        return Settings(strategy, budget, seed, **options)

    def __post_init__(self) -> None:
        # Imported here because it loads numpy, which `cams --help` should not wait for.
        from cams_core.selection.objective import standard_objective

        object.__setattr__(self, "budget", whole_number("budget", self.budget))
        object.__setattr__(self, "seed", whole_number("seed", self.seed))
        object.__setattr__(self, "objective", standard_objective(self.objective))
        # Plain Python values, since numpy's cannot be stored as JSON.
        for name, plain in _PLAIN_TYPES.items():
            if (value := getattr(self, name)) is not None:
                try:
                    object.__setattr__(self, name, plain(value))
                except (TypeError, ValueError, AttributeError):
                    raise InputError(f"The setting {name!r} cannot be {value!r}.") from None
        if self.horizon is not None:
            object.__setattr__(self, "horizon", whole_number("horizon", self.horizon, least=1))
        if not self.live and (self.rate is not None or self.horizon is not None):
            raise InputError("A rate or a horizon is for a live session. Make the session live.")
        if self.rate is not None and not 0 < self.rate <= RATE_ITEMS:
            raise InputError(f"The rate is labels per 1,000 items, up to 1,000, not {self.rate}.")
        if not (0 < self.delta < 1 and 0 < self.epsilon < 1):
            raise InputError("delta and epsilon must lie between 0 and 1.")


def whole_number(name: str, value: object, least: int = 0) -> int:
    """The value as an int, or an InputError that names the setting."""
    if isinstance(value, Integral) and least <= int(value) <= LARGEST_NUMBER:
        return int(value)
    raise InputError(f"The {name} must be a whole number from {least} to 2^53, not {value!r}.")

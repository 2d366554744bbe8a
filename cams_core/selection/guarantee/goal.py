"""The claim that a user wants proved, and how much of it is."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from cams_core.errors import InputError
from cams_core.selection.settings import whole_number

DEFAULT_CONFIDENCE = 0.95
USUAL_TARGETS = (0.9, 0.95, 0.98, 0.99)


@dataclass(frozen=True)
class Goal:
    """At least `accuracy` of the best labels are right, with this confidence."""

    accuracy: float
    confidence: float = DEFAULT_CONFIDENCE
    budget: int | None = None  # the most labels that the session may use in all

    def __post_init__(self) -> None:
        if not (_is_number(self.accuracy) and 0 < self.accuracy <= 1):
            raise InputError(
                "The target must be a share above 0 and at most 1, such as 0.98 for 98%, "
                f"not {self.accuracy!r}."
            )
        if not (_is_number(self.confidence) and 0 < self.confidence < 1):
            raise InputError(
                "The confidence must lie between 0 and 1, such as 0.95 for 95%, "
                f"not {self.confidence!r}."
            )
        # Plain Python values, since numpy's cannot be stored as JSON.
        object.__setattr__(self, "accuracy", float(self.accuracy))
        object.__setattr__(self, "confidence", float(self.confidence))
        if self.budget is not None:
            object.__setattr__(self, "budget", whole_number("budget", self.budget))

    @property
    def threshold(self) -> float:
        """The evidence that rules out a number of mistakes: ln(1/δ)."""
        return -math.log1p(-self.confidence)

    def allowed(self, items: int) -> int:
        """The most wrong labels that the claim permits among so many items."""
        return math.floor((1 - self.accuracy) * items + 1e-7)


@dataclass(frozen=True)
class Guarantee:
    """What is proved about `Session.best_labels()` at this moment."""

    target: float
    confidence: float
    budget: int | None
    met: bool
    accuracy: float  # at least this share of the best labels is right
    items: int
    checked: int  # the items whose best label a person gave, or the user brought
    labels_used: int
    labels_left: int  # an estimate of what the target still needs, whatever the budget
    obstacle: str | None  # why no more is asked although the target is not met

    @property
    def statement(self) -> str:
        """The guarantee in one sentence, for a data sheet."""
        if not self.items:
            return "The data set has no items yet."
        if not (self.met or _rounded_down(self.accuracy)):
            return "Nothing is proved yet about the labels in this data set."
        if self.checked == self.items:
            return f"All {self.items:,} labels in this data set were given by annotators."
        return (
            f"With {percent(self.confidence)} confidence, at least "
            f"{percent(max(_rounded_down(self.accuracy), self.target * self.met))} of the "
            f"{self.items:,} labels in this data set are correct, taking the annotators' answers "
            f"on {self.checked:,} of them as the truth."
        )

    @property
    def progress(self) -> str:
        """Where the work stands, in a sentence or two."""
        target = f"The target of {percent(self.target)}"
        if self.met:
            return f"{target} is proved."
        left = f"It needs about {self.labels_left:,} more label{'s' * (self.labels_left != 1)}."
        return f"{target} is not proved yet. {self.obstacle or left}"

    def to_dict(self) -> dict[str, Any]:
        """The fields and the statement, ready for JSON."""
        return {
            "target": self.target,
            "confidence": self.confidence,
            "budget": self.budget,
            "met": self.met,
            "accuracy": self.accuracy,
            "items": self.items,
            "checked": self.checked,
            "labels_used": self.labels_used,
            "labels_left": self.labels_left,
            "obstacle": self.obstacle,
            "statement": self.statement,
        }

    @property
    def proved(self) -> str:
        """`accuracy` as a percentage that never rounds up."""
        return percent(_rounded_down(self.accuracy))


def percent(share: float) -> str:
    """0.98 as "98%" and 0.995 as "99.5%"."""
    return f"{100 * share:.10g}%"


def _rounded_down(share: float) -> float:
    return math.floor(1000 * share + 1e-9) / 1000


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)

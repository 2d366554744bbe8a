"""How many labels a run may buy, and how many of them are gone."""

from dataclasses import dataclass
from typing import Any

from cams_core.selection.settings import RATE_ITEMS

DAY = 86_400.0  # seconds


@dataclass(frozen=True)
class Budget:
    """A query reserves a label. An answer spends it; a skip, a withdrawal or expiry frees it."""

    fixed: int  # what the user set
    rate: float | None = None  # further labels per 1,000 items
    items: int = 0  # that the rate counts
    granted: int = 0  # by a daily allowance
    spent: int = 0
    reserved: int = 0  # by open queries
    deferred: int = 0  # rounds that were drawn before their label was earned
    due: int = 0  # second opinions that come before any new query

    def earned_by(self, items: Any) -> Any:
        """The labels that the rate gives for so many items (a number or an array)."""
        return (self.rate or 0) * items // RATE_ITEMS

    @property
    def earned(self) -> int:
        """The labels that the rate and the allowance have given so far."""
        return int(self.earned_by(self.items)) + self.granted

    @property
    def total(self) -> int:
        """All the labels that may be bought so far, with those that have been."""
        return self.fixed + self.earned

    @property
    def committed(self) -> int:
        """The labels that are spent or reserved."""
        return self.spent + self.reserved

    @property
    def left(self) -> int:
        """The labels that are neither spent nor reserved."""
        return max(self.total - self.committed, 0)

    @property
    def held_back(self) -> int:
        """Those of the labels left that are kept for second opinions."""
        return min(self.due, self.left)

    @property
    def free(self) -> int:
        """The labels that new queries may take. It is negative while queries are deferred."""
        return self.left - self.held_back - self.deferred


@dataclass(frozen=True)
class Allowance:
    """Labels per day. They accrue evenly, and unused ones pile up to one day's worth."""

    per_day: int
    since: float  # when it was set
    position: int  # the number of items then
    paid_until: float  # the time up to which its labels have been granted

    def accrued(self, now: float) -> int:
        """The whole labels that have accrued since the last grant."""
        return max(int((now - self.paid_until) * self.per_day / DAY), 0)

    def paid_after(self, labels: int) -> float:
        """The time up to which so many more labels pay. No fraction of a label is lost."""
        return self.paid_until + labels * DAY / self.per_day

"""How many labels a run may buy, and how many of them are gone."""

from dataclasses import dataclass
from typing import Any

from cams_core.selection.settings import RATE_ITEMS


@dataclass(frozen=True)
class Budget:
    """A query reserves a label. An answer spends it; a skip, a withdrawal or expiry frees it."""

    fixed: int  # what the user set
    rate: float | None = None  # further labels per 1,000 items
    items: int = 0  # that have arrived
    spent: int = 0
    reserved: int = 0

    def earned_by(self, items: Any) -> Any:
        """The labels that the rate gives for so many items (a number or an array)."""
        return (self.rate or 0) * items // RATE_ITEMS

    @property
    def earned(self) -> int:
        """The labels that the rate has given so far."""
        return int(self.earned_by(self.items))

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
        """The labels that are free for new queries."""
        return max(self.total - self.committed, 0)

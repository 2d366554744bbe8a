"""Review suggested labels until their accuracy is proved. docs/guarantee.md has the argument."""

from cams_core.selection.guarantee.goal import Goal, Guarantee

__all__ = ["Goal", "Guarantee"]

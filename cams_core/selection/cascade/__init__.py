"""Cascades: call cheap models first, and stop when the answer is good enough."""

from cams_core.selection.cascade.cascade import Cascade

__all__ = ["Cascade"]

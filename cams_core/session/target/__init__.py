"""A session's target: its queries, what it has proved, and the best labels that this covers."""

from cams_core.session.target.target import Target

__all__ = ["Target"]

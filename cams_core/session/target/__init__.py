"""A session's target: its queries, what it has proved, and the best labels that the proof covers."""

from cams_core.session.target.target import Target

__all__ = ["Target"]

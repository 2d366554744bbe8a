"""Runs users' models and policies over items. docs/models.md says what a callable is given."""

from cams_core.streams.models.running import apply_models

__all__ = ["apply_models"]

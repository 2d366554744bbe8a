"""Runs users' models and policies over items. docs/models.md says what a callable is given."""

from cams_core.streams.models.applying import apply_models
from cams_core.streams.models.estimators import with_own_columns
from cams_core.streams.models.language_model import LanguageModel
from cams_core.streams.models.runner import ModelRunner

__all__ = ["LanguageModel", "ModelRunner", "apply_models", "with_own_columns"]

"""The labeling page."""

from cams_core.ui.context import choose_session
from cams_core.ui.desk import labeling_desk

labeling_desk(choose_session())

"""The labeling page."""

from cams_core.server.ui.context import choose_session
from cams_core.server.ui.labeling import labeling_view

labeling_view(choose_session())

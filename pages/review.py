"""The review grid: many items at once."""

from cams_core.server.ui.context import choose_session
from cams_core.server.ui.labeling import grid_view

grid_view(choose_session())

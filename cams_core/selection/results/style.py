"""Colours and names, alike in every chart and on the labeling page."""

import colorsys
import html
from collections.abc import Sequence

from cams_core.streams.layout import Layout

# Each reads on both a white and a near-black background.
_PALETTE = (
    *("#3b82f6", "#f97316", "#10b981", "#e5484d", "#a855f7", "#d4a106"),
    *("#06b6d4", "#ec4899", "#84a816", "#a3714f", "#6366f1", "#0d9488"),
)
ACCENT = _PALETTE[0]
MUTED = "#8b93a1"
_GOLDEN_TURN = 0.381966


def colour(index: int) -> str:
    """The colour of the series at that index. Neighbours differ clearly."""
    if index < len(_PALETTE):
        return _PALETTE[index]
    lightness = (0.42, 0.52, 0.62)[index % 3]
    channels = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, lightness, 0.65)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def colours(names: Sequence[str]) -> dict[str, str]:
    """A colour per name, by its position."""
    return {name: colour(index) for index, name in enumerate(names)}


def expert_colours(layout: Layout) -> dict[str, str]:
    """By expert name. Models come first, so theirs do not depend on the policies."""
    return colours((*layout.models, *layout.experts[: len(layout.policies)]))


def plain(text: object) -> str:
    """Users' text for a legend, tick or hover: plotly reads tags, and maths between $ signs."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%{", "%&#123;")

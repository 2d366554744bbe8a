"""The page that every report is set in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import jinja2
import pandas as pd
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs


@dataclass(frozen=True)
class Headline:
    """The answer that a section gives, set apart from its reasons."""

    text: str


Block: TypeAlias = str | Headline | pd.DataFrame | Figure

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("cams_core.workflows.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.tests.update(
    headline=lambda block: isinstance(block, Headline),
    table=lambda block: isinstance(block, pd.DataFrame),
    figure=lambda block: isinstance(block, Figure),
)


@dataclass(frozen=True)
class Section:
    """A string is a paragraph. It and a table's cells are shown as they are, never as markup."""

    heading: str
    blocks: Sequence[Block]


def render_page(title: str, sections: Sequence[Section], subtitle: str = "") -> str:
    """The whole HTML file, with Plotly inside it if there is a chart."""
    charted = [block for each in sections for block in each.blocks if isinstance(block, Figure)]
    for figure in charted:
        figure.layout.template = "plotly_white"  # Streamlit's own has colours only in the app
    return _templates.get_template("page.html").render(
        title=title, subtitle=subtitle, sections=sections, plotly=get_plotlyjs() if charted else ""
    )

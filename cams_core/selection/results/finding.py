"""One question that the results answer, in the form that every front end shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class Chart:
    """A Plotly figure that is drawn only when it is shown."""

    name: str
    draw: Callable[[], "Figure"]


@dataclass(frozen=True)
class Finding:
    """A question, its short answer, and the reasons. All text is plain, never markup."""

    question: str
    headline: str
    reasons: Sequence[str]
    details: Sequence[str | pd.DataFrame | Chart] = ()

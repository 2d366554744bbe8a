"""The labels that moved the weights most: a slip in one of them does the most harm."""

import pandas as pd

from cams_core.session.session import Session
from cams_core.workflows.inspection.one_round import inspect_round, labeled_rounds

MOST_LABELS = 300  # each one's round is replayed, and later ones seldom move much
_COLUMNS = ["round", "item_id", "label", "moved", "backing", "gained", "lost"]


def influential_labels(session: Session) -> pd.DataFrame:
    """A row per answered round, up to MOST_LABELS, largest move first.

    The figures are those of the round's own view. `moved` is the share of the experts' weight that
    changed hands, and `backing` the share of the models' weight that had voted for the label.
    """
    views = (inspect_round(session, number) for number in labeled_rounds(session)[:MOST_LABELS])
    rows = [
        (
            *(view.round, view.item["id"], view.label, view.moved, view.backing),
            *(view.shift.idxmax(), view.shift.idxmin()),
        )
        for view in views
        if view.learned and view.moved > 1e-6
    ]
    frame = pd.DataFrame(rows, columns=_COLUMNS)
    return frame.sort_values("moved", ascending=False, kind="stable", ignore_index=True)

"""The answers that are most likely to be slips of the hand or the eye."""

import numpy as np
import pandas as pd

from cams_core.selection.estimates.candidates import OTHER
from cams_core.selection.estimates.label_samples import LabelSamples
from cams_core.selection.estimates.pool import Pool
from cams_core.selection.evidence import Evidence
from cams_core.strategies.arrays import NONE
from cams_core.streams.layout import names_of

_MOST = 20
_RARE = 0.25  # an answer that was at least this likely needs no second look


def likely_slips(evidence: Evidence, pool: Pool, label_samples: LabelSamples) -> pd.DataFrame:
    """The least expected answers first.

    Columns: round, item_id, text, label, likelier (the class expected instead), its `votes`
    among the models, and `expected`, the label's chance going by the votes and the other answers.
    """
    assert label_samples.fit is not None
    candidates, chance = label_samples.fit.candidates, label_samples.fit.left_out_chances()
    item, code, votes = candidates.item, candidates.code, pool.items.votes
    rows = np.flatnonzero(pool.label != NONE)
    given = np.bincount(item, chance * label_samples.fit.allowed, len(votes))[rows]
    # The candidate OTHER shares its chance among all the classes without a vote.
    unvoted = ~(votes[rows] == pool.label[rows, None]).any(axis=1)
    others = np.maximum(pool.classes - np.bincount(item, code != OTHER)[rows], 1)
    expected = given / np.where(unvoted, others, 1)
    top = np.lexsort((-chance, item))[np.searchsorted(item, rows)]
    doubted = (given < _RARE) & (code[top] != OTHER) & (code[top] != pool.label[rows])
    kept = np.flatnonzero(doubted)[np.argsort(expected[doubted], kind="stable")][:_MOST]
    rows, likelier, classes = rows[kept], code[top[kept]], evidence.layout.classes
    table = evidence.rows_at(pool.positions[rows])
    return pd.DataFrame(
        {
            "round": pool.positions[rows] + 1,
            "item_id": table["id"].to_pylist(),
            "text": table["text"].to_pylist() if "text" in table.column_names else None,
            "label": names_of(pool.label[rows], classes),
            "likelier": names_of(likelier, classes),
            "votes": (votes[rows] == likelier[:, None]).sum(axis=1),
            "expected": expected[kept],
        }
    )

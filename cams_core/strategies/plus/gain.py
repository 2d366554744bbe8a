"""How many decisions a label would change, measured on a fixed panel of unlabeled items."""

import numpy as np

from cams_core.strategies.arrays import Codes, Floats
from cams_core.strategies.base import Sample
from cams_core.strategies.plus.comparisons import Comparisons, ContestedItems
from cams_core.strategies.plus.grouped_votes import GroupedVotes, contested, first_best
from cams_core.strategies.plus.posterior import Posterior
from cams_core.strategies.plus.scorer import Scorer
from cams_core.strategies.plus.tuning import TUNING

_PANEL = 128
_CANDIDATES = 2048
_SMALLEST_PANEL = 4
_SETTLED = 7.0  # a margin beyond which a label is taken to teach nothing


class ReferenceItems:
    """Contested items from the sample, more of the close ones, each standing for a share of it."""

    def __init__(self, sample: Sample, horizon: int, scorer: Scorer) -> None:
        rows = contested(sample.items)
        contested_share = len(rows) / max(len(sample.items), 1)
        rows = rows[:: len(rows) // _CANDIDATES + 1]
        batch, time = sample.items[rows], sample.positions[rows] / horizon
        close = 1.02 - GroupedVotes(batch).chances(scorer.scores(batch, time) / 2).max(axis=1)
        step = close.sum() / _PANEL
        picks = np.searchsorted(np.cumsum(close), (np.arange(_PANEL) + 0.5) * step)
        picks, count = np.unique(picks[picks < len(rows)], return_counts=True)
        self.items = scorer.extractor.extract(batch[picks], time[picks])
        self.shares = count * step / close[picks] * contested_share / max(len(rows), 1)


def closeness(grouped: GroupedVotes, scores: Floats) -> Floats:
    """A cheap stand-in for the gain: how near the other classes come to the best."""
    return np.asarray(np.maximum(1 - grouped.chances(scores / 2).max(axis=1), 0))


class Gain:
    """A label moves the margins that it covaries with, and those near zero may change sign."""

    def __init__(self, posterior: Posterior, panel: ReferenceItems, scores: Floats) -> None:
        self._posterior = posterior
        rows, panel_comparisons, margin = _closest_comparisons(panel.items, scores)
        self._targets = posterior.anchors.join(panel_comparisons)
        shared = posterior.prior.covariance(panel_comparisons, self._targets)
        self._learned = shared[:, : len(posterior.anchors)] @ posterior.shrink
        linked = self._linked(shared)
        variance = np.maximum(linked.diagonal(), 0)
        np.fill_diagonal(linked, 0)
        shares = panel.shares[rows]
        self._stakes = shares * _stake(margin, variance)
        self._own_share = TUNING.own * panel.shares.sum()
        gains = self._gains(linked, margin, variance)
        # Nothing is known of gains above the panel's, so they count as its largest.
        self._top = gains.max(initial=0) if len(rows) >= _SMALLEST_PANEL else 0
        self._usual = float(shares @ (gains / (self._top + 1e-300)).clip(0, 1) ** TUNING.sharpness)

    def relative(self, items: ContestedItems, scores: Floats) -> Floats | None:
        """Per item, its gain over that of the average item; None if the panel cannot tell."""
        if self._top <= 0:
            return None
        prior, anchors = self._posterior.prior, len(self._posterior.anchors)
        rows, comparisons, margin = _closest_comparisons(items, scores)
        shared = prior.covariance(comparisons, self._targets)
        anchored = shared[:, :anchors]
        learned = np.einsum("na,na->n", anchored @ self._posterior.shrink, anchored)
        variance = np.maximum(prior.variance(comparisons) - learned, 0)
        gains = np.zeros(len(scores))
        gains[rows] = self._gains(self._linked(shared), margin, variance)
        return np.asarray(np.minimum(gains / self._top, 1) ** TUNING.sharpness / self._usual)

    def _linked(self, shared: Floats) -> Floats:
        """The posterior covariance with the panel's margins."""
        anchors = len(self._posterior.anchors)
        return shared[:, anchors:] - shared[:, :anchors] @ self._learned.T

    def _gains(self, linked: Floats, margin: Floats, variance: Floats) -> Floats:
        width = TUNING.noise + variance
        upset = 1 / (1 + np.exp(1.7 * margin / np.sqrt(width)))
        # The panel is small, so the item itself stands for the like items that it lacks.
        moved = linked**2 @ self._stakes + self._own_share * variance**2 * _stake(margin, variance)
        return np.asarray(moved * (upset * (1 - upset)) ** TUNING.upset / width)


def _stake(margin: Floats, variance: Floats) -> Floats:
    """The density, at zero, of what a margin may turn out to be."""
    width = variance + 0.5
    return np.asarray(np.exp(-(margin**2) / (2 * width)) / np.sqrt(width))


def _closest_comparisons(
    items: ContestedItems, scores: Floats
) -> tuple[Codes, Comparisons, Floats]:
    """The rows that are not settled, the duel of the two best classes on each, and its margin."""
    grouped = items.grouped
    best = first_best(scores, grouped.answered)
    others = grouped.answered & (grouped.votes != grouped.votes[grouped.rows, best][:, None])
    second = first_best(scores, others)
    margin = scores[grouped.rows, best] - scores[grouped.rows, second]
    rows = np.flatnonzero(margin < _SETTLED)
    return rows, items.comparisons(rows, best[rows], second[rows]), margin[rows]

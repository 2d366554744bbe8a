"""How many decisions a label would change, measured on a fixed panel of unlabeled items."""

import numpy as np

from cams_core.strategies.arrays import Codes, Floats
from cams_core.strategies.base import Sample
from cams_core.strategies.plus.ballots import Ballots, first_best
from cams_core.strategies.plus.duels import Duels, Items
from cams_core.strategies.plus.posterior import Posterior
from cams_core.strategies.plus.scorer import Scorer, contested
from cams_core.strategies.plus.survey import Survey
from cams_core.strategies.plus.tuning import TUNING

_PANEL = 128
_SETTLED = 7.0  # a margin beyond which a label is taken to teach nothing


class Panel:
    """Contested items from the sample, more of the close ones, each standing for a share of it."""

    def __init__(self, survey: Survey, sample: Sample, horizon: int, scorer: Scorer) -> None:
        time = sample.positions / horizon
        everything = Items(survey, sample.items, time)
        chances = everything.ballots.chances(scorer.scores(everything) / 2)
        closeness = (1 - chances.max(axis=1)) * contested(everything.ballots)
        running = np.cumsum(closeness)
        steps = (np.arange(_PANEL) + 0.5) / _PANEL * closeness.sum()
        rows, count = np.unique(np.searchsorted(running, steps[steps > 0]), return_counts=True)
        self.items = Items(survey, sample.items[rows], time[rows])
        self.shares = count * closeness.sum() / (_PANEL * closeness[rows] * len(time))


class Gain:
    def __init__(self, posterior: Posterior, panel: Panel, scores: Floats) -> None:
        self._posterior = posterior
        rows, self._panel, margin = _closest_duels(panel.items, scores)
        shared = posterior.prior.covariance(self._panel, posterior.anchors)
        self._learned = shared @ posterior.shrink
        variance = self._variance(self._panel, shared)
        # A label is worth most to the items whose margin is most likely to have the wrong sign.
        width = variance + 0.5
        self._stakes = (
            panel.shares[rows] * np.exp(-TUNING.doubt * margin**2 / (2 * width)) / np.sqrt(width)
        )
        gains = self._raw(self._panel, margin, shared, variance, own_panel=True)
        self._usual = float(panel.shares[rows] @ gains)

    def relative(self, items: Items, scores: Floats) -> Floats:
        """Per item, its gain over that of the average item."""
        if self._usual <= 0:
            return np.ones(len(scores))
        rows, duels, margin = _closest_duels(items, scores)
        shared = self._posterior.prior.covariance(duels, self._posterior.anchors)
        gains = np.zeros(len(scores))
        gains[rows] = self._raw(duels, margin, shared, self._variance(duels, shared))
        return gains / self._usual

    def _variance(self, duels: Duels, shared: Floats) -> Floats:
        learned = np.einsum("na,na->n", shared @ self._posterior.shrink, shared)
        return np.maximum(self._posterior.prior.variance(duels) - learned, 0)

    def _raw(
        self,
        duels: Duels,
        margin: Floats,
        shared: Floats,
        variance: Floats,
        own_panel: bool = False,
    ) -> Floats:
        linked = self._posterior.prior.covariance(duels, self._panel) - shared @ self._learned.T
        width = TUNING.noise + variance
        upset = 1 / (1 + np.exp(1.7 * margin / np.sqrt(width)))
        information = (upset * (1 - upset)) ** TUNING.own / width
        return np.asarray((linked**2 @ self._stakes * information) ** TUNING.sharpness)


def _closest_duels(items: Items, scores: Floats) -> tuple[Codes, Duels, Floats]:
    """The rows that are not settled, the duel of the two best classes on each, and its margin."""
    ballots: Ballots = items.ballots
    best = first_best(scores, ballots.answered)
    others = ballots.answered & (ballots.votes != ballots.votes[ballots.rows, best][:, None])
    second = first_best(scores, others)
    margin = scores[ballots.rows, best] - scores[ballots.rows, second]
    rows = np.flatnonzero(others.any(axis=1) & (margin < _SETTLED))
    return rows, items.duels(rows, best[rows], second[rows]), margin[rows]

"""All that has been learned from the answers so far. Learning gives a new Belief."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cams_core.strategies.arrays import NONE, Floats
from cams_core.strategies.base import Feedback, Setup
from cams_core.strategies.plus.ballots import Ballots
from cams_core.strategies.plus.calibration import Calibration
from cams_core.strategies.plus.duels import Duels, Items
from cams_core.strategies.plus.posterior import Posterior, refit
from cams_core.strategies.plus.prior import BY_CLASS, Prior
from cams_core.strategies.plus.scorer import Scorer
from cams_core.strategies.plus.survey import Survey
from cams_core.strategies.plus.tuning import TUNING

REMEMBERED = 4096  # a refit sees the latest duels only, so that its cost stops growing
_REFIT_GROWTH = 0.15
_RIVALS = 2


@dataclass(frozen=True)
class _Lesson:
    duels: Duels
    doubts: Floats
    sites: Floats


@dataclass(frozen=True)
class Belief:
    survey: Survey
    posterior: Posterior
    calibration: Calibration
    mistakes: Floats  # per expert, on the labelled items that were contested
    drift: float
    fitted: _Lesson  # at the last refit
    recent: tuple[_Lesson, ...] = ()
    latest: float = 0.0  # the time of the latest duel
    # The odds that the scores have come to point the wrong way (Shiryaev's change detector).
    turned: float = 0.0

    @staticmethod
    def blank(setup: Setup, survey: Survey, nothing: Items) -> "Belief":
        none, mistakes = np.zeros(0, np.intp), np.zeros(setup.experts)
        duels = nothing.duels(none, none, none)
        prior = Prior(survey, mistakes, survey.drift, np.ones(BY_CLASS + 1))
        return Belief(
            survey,
            Posterior(prior, duels, np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0))),
            Calibration(survey.lens.model_shares, setup.classes),
            mistakes,
            survey.drift,
            _Lesson(duels, np.zeros(0), np.zeros((0, 2))),
        )

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer.of(self.survey.lens, self.posterior)

    def after(self, feedback: Feedback, time: float) -> "Belief":
        votes, bare = feedback.item.votes[0], feedback.label == NONE
        classes, speakers = np.unique(votes, return_index=True)
        classes, speakers = classes[classes != NONE], speakers[classes != NONE]
        if not len(classes):
            return self
        named = classes == (votes[feedback.model] if bare else feedback.label)
        possible, unvoted = (~named if bare else named), bare or not named.any()
        if len(classes) == 1:
            return self._calibrated(
                Ballots(feedback.item), np.zeros(1), possible, unvoted, feedback
            )

        # Each other class meets the one that the answer names.
        item = self.survey.lens.read(feedback.item, np.array([time]))
        pivot = int(named.argmax())
        others = np.delete(speakers, pivot)
        pair = np.full(len(others), speakers[pivot]), others
        duels = item.duels(np.zeros_like(others), *(pair[::-1] if bare else pair))
        margins, shared = self.posterior.margins(duels)
        scores = np.insert(margins if bare else -margins, pivot, 0)
        belief = self._calibrated(item.ballots, scores, possible, unvoted, feedback)
        if not named.any():
            return belief

        # The true class beat its closest rivals. After a bare "wrong", the next best likely won.
        order = np.argsort(margins.round(9), kind="stable")
        kept = order[-1:] if bare else order[:_RIVALS]
        doubt = 0.3 if bare and feedback.classes > 2 else TUNING.slip
        anchors = len(self.posterior.anchors)
        shared = shared[np.ix_(kept, np.append(np.arange(anchors), anchors + kept))]
        return belief._taught(duels[kept], shared, doubt, margins[kept[0]], feedback)

    def _calibrated(
        self,
        ballots: Ballots,
        scores: Floats,
        possible: np.ndarray,
        unvoted: bool,
        answer: Feedback,
    ) -> "Belief":
        calibration = self.calibration.updated(ballots, scores, possible, unvoted, answer.classes)
        return replace(self, calibration=calibration)

    def _taught(
        self, duels: Duels, shared: Floats, doubt: float, margin: float, feedback: Feedback
    ) -> "Belief":
        posterior, sites = self.posterior.updated(duels, shared, doubt)
        answered, losses = feedback.item.answered[0], feedback.losses
        losses = np.where(answered, losses, losses[answered].mean())
        expected = 0.5 + 0.42 * np.tanh(0.3 * margin)
        belief = replace(
            self,
            posterior=posterior,
            mistakes=self.mistakes + feedback.item.advice.expect(losses[None])[0],
            recent=(*self.recent, _Lesson(duels, np.full(len(duels), doubt), sites)),
            latest=max(self.latest, time := float(duels.time[0])),
            turned=(self.turned + max(time - self.latest, 0)) * (1 - expected) / expected,
        )
        if belief.turned > TUNING.alarm:
            return replace(belief, drift=1.0, mistakes=belief.mistakes / 4, turned=0.0)._refitted()
        unfitted = sum(len(lesson.doubts) for lesson in belief.recent)
        return belief._refitted() if unfitted >= _REFIT_GROWTH * len(self.fitted.doubts) else belief

    def _refitted(self) -> "Belief":
        lessons, latest = (self.fitted, *self.recent), slice(-REMEMBERED, None)
        duels = self.fitted.duels.join(*(lesson.duels for lesson in self.recent))[latest]
        doubts = np.concatenate([lesson.doubts for lesson in lessons])[latest]
        sites = np.concatenate([lesson.sites for lesson in lessons])[latest]
        prior = Prior(self.survey, self.mistakes, self.drift, self.posterior.scales())
        posterior, sites = refit(prior, duels, doubts, sites)
        return replace(self, posterior=posterior, fitted=_Lesson(duels, doubts, sites), recent=())

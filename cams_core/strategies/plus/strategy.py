"""cams-plus: learns whom to trust, and asks where a label will change most decisions."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from cams_core.strategies.arrays import NONE, Codes, Floats
from cams_core.strategies.base import Decisions, Feedback, Moment, Setup, Strategy
from cams_core.strategies.batch import Batch
from cams_core.strategies.plus.ballots import Ballots
from cams_core.strategies.plus.calibration import Calibration
from cams_core.strategies.plus.duels import Items
from cams_core.strategies.plus.gain import Gain, Panel
from cams_core.strategies.plus.pace import Pace
from cams_core.strategies.plus.posterior import Posterior, refit
from cams_core.strategies.plus.prior import Prior
from cams_core.strategies.plus.scorer import Scorer, follow
from cams_core.strategies.plus.survey import Survey, survey
from cams_core.strategies.plus.tuning import TUNING

_PART = 256  # rows scored at once, so that the work stays in the processor's cache
_RIVALS = 2
_REFIT_GROWTH = 1.1


class _Belief:
    """A posterior, and what is worked out from it when first needed."""

    def __init__(self, survey: Survey, posterior: Posterior, panel: Panel) -> None:
        self.posterior, self.panel = posterior, panel
        self.scorer = Scorer.of(survey, posterior)

    @cached_property
    def gain(self) -> Gain:
        return Gain(self.posterior, self.panel, self.scorer.scores(self.panel.items))


class CamsPlus(Strategy):
    """No part of its state is changed in place, so a copy shares all of them."""

    def __init__(self, setup: Setup) -> None:
        sample = setup.sample()
        self._policies, self._horizon = setup.policies, max(setup.horizon, 1)
        self.survey = survey(setup, sample)
        self._pace = Pace(self.survey.drift)
        self._calibration = Calibration(self.survey.discord)
        self._mistakes = np.zeros(setup.experts)
        none = np.zeros(0, np.intp)
        self._duels = self._items(sample.items[none], none).duels(none, none, none)
        self._doubts, self._sites = np.zeros(0), np.zeros((0, 2))
        self._refit_at = 0.0
        prior = Prior(self.survey, self._policies, self._mistakes)
        posterior = Posterior(prior, self._duels, np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0)))
        panel = Panel(self.survey, sample, self._horizon, Scorer.of(self.survey, posterior))
        self._belief = _Belief(self.survey, posterior, panel)

    def __deepcopy__(self, memo: dict[int, Any]) -> "CamsPlus":
        return copy(self)

    @property
    def scorer(self) -> Scorer:
        return self._belief.scorer

    def time_of(self, position: int) -> float:
        return position / self._horizon

    def chance_right(self, batch: Batch, positions: Codes) -> Floats:
        """n × k: the chance that each model's vote is right; 0 where it gave none."""
        chances = np.empty(batch.votes.shape)
        for part in _parts(len(batch)):
            items = self._items(batch[part], positions[part])
            chances[part] = self._calibration.chance_right(items.ballots, self.scorer.scores(items))
        return chances

    def decide(self, batch: Batch, moment: Moment) -> Decisions:
        count = len(batch)
        positions = moment.start + np.arange(count)
        experts = self.scorer.standing(positions / self._horizon)
        learning, audit = self._pace.rates(moment, count)
        model, weights = np.empty(count, np.intp), np.empty(batch.votes.shape)
        risk = np.empty(count)
        for part in _parts(count):
            items = self._items(batch[part], positions[part])
            scores = self.scorer.scores(items)
            trust = items.ballots.advice.mix(experts[part])
            model[part] = follow(items.ballots, scores, trust)
            chances = self._calibration.chance_right(items.ballots, scores)
            weights[part] = _model_weights(items.ballots, chances, trust, model[part])
            risk[part] = 1 - chances.max(axis=1)
            if learning[part].any():
                learning[part] *= self._belief.gain.relative(items, scores)
        return Decisions(model, np.minimum(learning + audit, 1), experts, weights, risk)

    def learn(self, feedback: Feedback) -> None:
        items = self._items(feedback.item, np.array([feedback.position]))
        votes = feedback.item.votes[0]
        scores = self.scorer.scores(items)[0]
        _, speakers = np.unique(votes, return_index=True)
        speakers = speakers[votes[speakers] != NONE]
        speakers = speakers[np.argsort(-scores[speakers].round(9), kind="stable")]
        doubt = TUNING.slip
        if feedback.label != NONE:
            right = votes[speakers] == feedback.label
            winners, losers = speakers[right], speakers[~right][:_RIVALS]
        else:
            shown = votes[speakers] == votes[feedback.model]
            winners, losers = speakers[~shown][:1], speakers[shown]
            doubt = TUNING.slip if feedback.classes == 2 else 0.3
        if not (len(winners) and len(losers)):
            return
        self._mistakes = self._mistakes + feedback.item.advice.expect(feedback.losses[None])[0]
        duels = items.duels(np.zeros_like(losers), winners.repeat(len(losers)), losers)
        posterior = self._belief.posterior
        for index in range(len(duels)):
            posterior, site = posterior.updated(duels[index : index + 1], doubt)
            self._sites = np.vstack([self._sites, site])
        self._duels = self._duels.join(duels)
        self._doubts = np.append(self._doubts, [doubt] * len(duels))
        if len(self._duels) >= self._refit_at:
            prior = Prior(self.survey, self._policies, self._mistakes)
            posterior, self._sites = refit(prior, self._duels, self._doubts, self._sites)
            self._refit_at = _REFIT_GROWTH * len(self._duels)
        self._belief = _Belief(self.survey, posterior, self._belief.panel)

    def _items(self, batch: Batch, positions: Codes) -> Items:
        return Items(self.survey, batch, positions / self._horizon)


def _parts(count: int) -> list[slice]:
    return [slice(start, start + _PART) for start in range(0, count, _PART)]


def _model_weights(ballots: Ballots, chances: Floats, trust: Floats, followed: Codes) -> Floats:
    """Each class's chance, shared by trust among its voters.

    The model followed takes from its fellow voters what it needs to be the heaviest.
    """
    weights = chances * trust / ballots.pool(trust)
    fellows = ballots.votes == ballots.votes[ballots.rows, followed][:, None]
    own, whole = weights[ballots.rows, followed], chances[ballots.rows, followed]
    needed = np.clip(1.01 * weights.max(axis=1), own, whole + 1e-6)
    kept = np.maximum(whole - needed, 0) / np.maximum(whole - own, 1e-12)
    weights *= np.where(fellows, kept[:, None], 1)
    weights[ballots.rows, followed] = needed
    weights[followed == NONE] = 1
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))

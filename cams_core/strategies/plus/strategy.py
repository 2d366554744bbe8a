"""cams-plus: learns whom to trust, and asks where a label will change most decisions."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from cams_core.strategies.arrays import NONE, Codes, Floats
from cams_core.strategies.base import Decisions, Feedback, RunState, Setup, Strategy
from cams_core.strategies.batch import Batch
from cams_core.strategies.plus.comparisons import ContestedItems
from cams_core.strategies.plus.gain import Gain, ReferenceItems, closeness
from cams_core.strategies.plus.grouped_votes import GroupedVotes, contested
from cams_core.strategies.plus.learning import Belief
from cams_core.strategies.plus.pace import Pace, Rates
from cams_core.strategies.plus.sample_summary import SampleSummary
from cams_core.strategies.plus.scorer import Scorer


class _Outlook:
    """What labels are worth under one belief. It is worked out only if a round is played."""

    def __init__(self, belief: Belief, panel: ReferenceItems) -> None:
        self.belief, self.panel = belief, panel

    @cached_property
    def _panel_scores(self) -> Floats:
        return self.belief.scorer.score(self.panel.items)

    @cached_property
    def _usual_closeness(self) -> float:
        close = closeness(self.panel.items.grouped, self._panel_scores)
        return max(float(self.panel.shares @ close), 1e-3) if len(close) else 0.2

    @cached_property
    def _gain(self) -> Gain:
        return Gain(self.belief.posterior, self.panel, self._panel_scores)

    def worth(self, items: ContestedItems, scores: Floats, learning: bool) -> tuple[Floats, Floats]:
        """How the labels due for learning, and for watching, are spread over contested items."""
        close = closeness(items.grouped, scores) / self._usual_closeness
        gain = self._gain.relative(items, scores) if learning else None
        return close if gain is None else gain, close


class CamsPlus(Strategy):
    """No part of its state is changed in place, so a copy shares all of them."""

    def __init__(self, setup: Setup) -> None:
        sample = setup.sample()
        self._horizon = max(setup.horizon, 1)
        summary = SampleSummary.of(setup, sample)
        belief = Belief.blank(
            setup, summary, summary.extractor.extract(sample.items[:0], np.zeros(0))
        )
        self._outlook = _Outlook(belief, ReferenceItems(sample, self._horizon, belief.scorer))
        # What a live stream has yet to bring may drift.
        unseen = sample.positions.max(initial=-1) + 1 < self._horizon
        contested_share = (len(contested(sample.items)) + 1) / (len(sample.items) + 2)
        self._pace = Pace(max(summary.drift, 0.2 * unseen), contested_share, self._horizon)

    def __deepcopy__(self, memo: dict[int, Any]) -> "CamsPlus":
        return copy(self)

    @property
    def scorer(self) -> Scorer:
        return self._outlook.belief.scorer

    def time_of(self, position: int) -> float:
        return position / self._horizon

    def decide(self, batch: Batch, run_state: RunState) -> Decisions:
        time = (run_state.start + np.arange(len(batch))) / self._horizon
        due = self._pace.rates(run_state, len(batch))
        scores, worth = np.zeros(batch.votes.shape), np.zeros((2, len(batch)))
        for rows, items, part in self.scorer.contests(batch, time):
            scores[rows] = part
            if run_state.spent < run_state.budget:
                worth[:, rows] = self._outlook.worth(items, part, bool(due.learn[rows].any()))

        def from_then_on(later: RunState) -> Floats:
            rest = worth[:, later.start - run_state.start :]
            return _probability(self._pace.rates(later, rest.shape[1]), rest)

        grouped, experts = GroupedVotes(batch), self.scorer.standing(time)
        trust = batch.advice.mix(experts)
        model = grouped.follow(scores, trust)
        right = self._outlook.belief.calibration.chance_right(grouped, scores)
        weights = _model_weights(grouped, right, trust, model)
        probability, risk = _probability(due, worth), 1 - right.max(axis=1)
        return Decisions(model, probability, experts, weights, risk, from_then_on=from_then_on)

    def learn(self, feedback: Feedback) -> None:
        belief = self._outlook.belief.after(feedback, self.time_of(feedback.position))
        self._outlook = _Outlook(belief, self._outlook.panel)


def _probability(due: Rates, worth: Floats) -> Floats:
    return np.minimum(due.audit + (due.learn * worth[0] + due.watch * worth[1]), 1)


def _model_weights(
    grouped: GroupedVotes, chances: Floats, trust: Floats, followed: Codes
) -> Floats:
    """Each class's chance, shared by trust among its voters.

    The model followed takes from its fellow voters what it needs to be the heaviest.
    """
    weights = chances * trust / grouped.pool(trust)
    fellows = grouped.votes == grouped.votes[grouped.rows, followed][:, None]
    own, whole = weights[grouped.rows, followed], chances[grouped.rows, followed]
    needed = np.clip(1.01 * weights.max(axis=1), own, whole + 1e-6)
    kept = np.maximum(whole - needed, 0) / np.maximum(whole - own, 1e-12)
    weights *= np.where(fellows, kept[:, None], 1)
    weights[grouped.rows, followed] = needed
    weights[followed == NONE] = 1
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))

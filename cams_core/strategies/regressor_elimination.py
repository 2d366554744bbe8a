"""Regressor Elimination (Agarwal, Dudík, Kale, Langford and Schapire, 2012).

A regressor gives each model's chance of being right: an expert's advice, or the confidences. On
each item the survivors' favourite models are equally likely, above a floor of min(1/2k, 1/√T). A
regressor is dropped when its mean squared error over n answers trails by more than 18 ln(1/δ_n)/n,
with δ_n = δ/(2|F| n³ log₂ n). With families, only the smallest one's models are used.

>>> from cams_core.strategies import example
>>> selector, item = RegressorSelector(example.setup(models=2)), example.items([[0, 1]])
>>> while selector.survivors.sum() > 1:
...     selector.learn(example.verdict(item, model=0, right=True, propensity=0.5))
>>> selector.answers, selector.select(item, example.run_state()).model_weights
(448, array([[0.9, 0.1]]))
"""

import math

import numpy as np

from cams_core.strategies.arrays import NONE, Flags, Floats, draw, heaviest, weight_by_code
from cams_core.strategies.base import Feedback, RunState, Setup
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import members, shares, usable
from cams_core.strategies.joined import Choice, Selector


def _confidences(batch: Batch) -> Floats:
    return np.nan_to_num(batch.confidence, nan=0.5) * batch.answered


class RegressorSelector(Selector):
    """The regressors are the m experts, then the confidences."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.family = members((min(setup.families, key=len),), setup.models)[0]
        self.survivors = np.concatenate([np.ones(setup.policies, bool), self.family, [True]])
        self.regressors = int(self.survivors[:-1].sum())
        self.errors = np.zeros(setup.experts + 1)
        self.answers = 0

    def select(self, batch: Batch, run_state: RunState) -> Choice:
        allowed = usable(self.family, batch)
        favoured = self._favourites(batch, run_state, allowed) & allowed
        favoured |= allowed & ~favoured.any(axis=1, keepdims=True)
        count = np.maximum(allowed.sum(axis=1, keepdims=True), 1)
        floor = np.minimum(1 / (2 * count), run_state.horizon**-0.5)
        models = shares((1 - count * floor) * shares(favoured) + floor * allowed)
        model = draw(models * allowed, run_state.uniform("model", len(batch)))
        experts = np.tile(self.survivors[:-1].astype(float), (len(batch), 1))
        if self.survivors[-1] and batch.confidence.size:  # no expert, so shown as its models
            experts[:, self.setup.policies :] += models
        return Choice(model, shares(experts), models, models[np.arange(len(batch)), model])

    def learn(self, feedback: Feedback) -> None:
        item, confident = feedback.item, bool(feedback.item.confidence.size)
        self.survivors[-1] &= confident
        chances = item.advice.dense()[0]
        chances = np.vstack([chances, _confidences(item) if confident else chances[-1]])
        # A label that the user brought counts as one answer, spread over the family.
        shown = self.family if feedback.model == NONE else [feedback.model]
        self.errors += ((chances - (1 - feedback.losses))[:, shown] ** 2).mean(axis=1)
        self.answers += 1
        n, regressors = self.answers, self.regressors + confident
        slack = 18 * math.log(2 * regressors * n**3 * max(math.log2(n), 1) / self.setup.delta)
        self.survivors &= self.errors - self.errors[self.survivors].min() <= slack

    def _favourites(self, batch: Batch, run_state: RunState, allowed: Flags) -> Flags:
        """n × k: the models for which some survivor predicts the least loss."""
        policies, ties = self.setup.policies, run_state.uniform("tie", len(batch))
        picks = batch.advice.picks.copy()
        for policy, advice in batch.advice.spread.items():
            spread = picks[:, policy] == NONE
            picks[spread, policy] = heaviest(advice, allowed, ties)[spread]
        picks = picks[:, self.survivors[:policies]]
        if self.survivors[-1] and batch.confidence.size:
            picks = np.column_stack([picks, heaviest(_confidences(batch), allowed, ties)])
        named = weight_by_code(picks, np.ones(picks.shape), self.setup.models) > 0
        return named | self.survivors[policies:-1]

"""MS_Active, from Langford's "Model Selection in Exploration" (2011), after Dasgupta's splitting.

Q holds the pairs of models that disagree on more than ε of the pool. It asks for the item whose
label is sure to remove the most pairs, until none is left. As it works on the whole pool, all its
queries come first: an asked item is predicted by the models that stood just before its own query,
and every other item by those that stand at the end.

>>> votes = np.array([[0, 0, 0, 1], [0, 0, 1, 1], [0, 1, 1, 1]])
>>> search = search_pool(votes, np.array([0, 1, 1]), families=((0, 1, 2, 3),), epsilon=0.01)
>>> search.asked, search.survivors(2)
([1, 0], array([False, False,  True, False]))
"""

import math
from dataclasses import dataclass

import numpy as np

from cams_core.strategies.arrays import NONE, Codes, Flags, Floats, weight_by_code
from cams_core.strategies.base import Decisions, Feedback, RunState, Setup, Strategy
from cams_core.strategies.batch import Batch
from cams_core.strategies.choices import disagree, least_loss, shares, without_policies

_ROWS = 4096  # compared at once, which bounds the memory


@dataclass(frozen=True)
class Search:
    family: tuple[int, ...]
    asked: list[int]  # positions, in the order asked
    mistakes: Floats  # (labels + 1) × k, after each label; infinite outside the family

    def survivors(self, labels: int | Codes) -> Flags:
        """Those that erred least, which is never as long as one model is perfect."""
        mistakes = self.mistakes[labels]
        return np.asarray(mistakes == mistakes.min(axis=-1, keepdims=True))


def far_pairs(votes: Codes, epsilon: float) -> Flags:
    """Q, as a symmetric matrix over the columns of `votes`."""
    apart = np.zeros((votes.shape[1],) * 2)
    for start in range(0, len(votes), _ROWS):
        columns = np.ascontiguousarray(votes[start : start + _ROWS].T)
        apart += [np.count_nonzero(columns != column, axis=1) for column in columns]
    return apart > epsilon * len(votes)


def splits(votes: Codes, pairs: Flags) -> Floats:
    """Per item, 1 − max_y (pairs that both say y)/|Q|; 0 where the models all agree."""
    classes, kept = max(int(votes.max()) + 1, 1), []
    for start in range(0, len(votes), _ROWS):
        part = votes[start : start + _ROWS]
        columns = np.ascontiguousarray(part.T)
        partners = [(columns[far] == own).sum(0) for own, far in zip(columns, pairs, strict=True)]
        kept.append(weight_by_code(part, np.column_stack(partners), classes).max(axis=1))
    useful = disagree(votes, np.asarray(pairs.any(axis=1)))
    return np.asarray((1 - np.concatenate(kept) / pairs.sum()) * useful)


def label_complexity(votes: Codes, pairs: Flags, epsilon: float) -> float:
    """(ln|H| / ρ) ln(1/ε). A family with no pair to split needs no label."""
    if not pairs.any():
        return 0.0
    return math.log(len(pairs)) / float(splits(votes, pairs).max()) * math.log(1 / epsilon)


def search_pool(
    votes: Codes, truth: Codes, families: tuple[tuple[int, ...], ...], epsilon: float
) -> Search:
    """Each step reads the label of the item that it asks for, and no other."""
    pairs = far_pairs(votes, epsilon)
    family = families[0]
    if len(families) > 1:
        family = min(
            families,
            key=lambda each: label_complexity(votes[:, each], pairs[np.ix_(each, each)], epsilon),
        )
    mistakes = [np.where(np.isin(np.arange(votes.shape[1]), family), 0.0, np.inf)]
    asked: list[int] = []
    askable = truth != NONE
    while True:
        alive = mistakes[-1] == mistakes[-1].min()
        left = pairs[np.ix_(alive, alive)]
        if not left.any() or not (split := splits(votes[:, alive], left) * askable).any():
            return Search(family, asked, np.array(mistakes))
        item = int(split.argmax())
        asked.append(item)
        askable[item] = False
        mistakes.append(mistakes[-1] + (votes[item] != truth[item]))


class MsActive(Strategy):
    """The search is cut at the budget, and each of its labels is paid for when its round comes."""

    def __init__(self, setup: Setup) -> None:
        assert setup.hindsight is not None
        items, truth = setup.hindsight
        self.search = search_pool(items.votes, truth, setup.families, setup.epsilon)

    def decide(self, batch: Batch, run_state: RunState) -> Decisions:
        asked = self.search.asked[: run_state.budget]
        known = np.full(len(batch), len(asked))
        for earlier, position in enumerate(asked):
            if 0 <= position - run_state.start < len(batch):
                known[position - run_state.start] = earlier
        survivors = self.search.survivors(known)
        model = least_loss(np.zeros(survivors.shape), survivors, batch, run_state)
        choice = without_policies(model, shares(survivors), batch)
        backers = (batch.votes == batch.vote_of(model)[:, None]) & batch.answered
        risk = 1 - (backers * choice.model_weights).sum(axis=1)
        probability = (known < len(asked)).astype(float)
        return Decisions(model, probability, choice.expert_weights, choice.model_weights, risk)

    def learn(self, feedback: Feedback) -> None:
        """The search has this label already."""

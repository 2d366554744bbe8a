"""What a strategy may know about a block of items. No label is in here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cams_core.strategies.arrays import NONE, Codes, Flags, Floats, weight_by_code

Rows = slice | Codes


@dataclass(slots=True)
class Advice:
    """The experts' advice A_t for n rounds: the user's p policies, then the k constant ones.

    It is kept as picks, because n × m × k numbers would not fit with a hundred models.
    """

    picks: Codes  # n × p: the model that a policy names; NONE where it names no single one
    spread: Mapping[int, Floats]  # policy → n × k: its advice on the rows where its pick is NONE
    models: int

    def __getitem__(self, rows: Rows) -> "Advice":
        spread = {policy: advice[rows] for policy, advice in self.spread.items()}
        return Advice(self.picks[rows], spread, self.models)

    @property
    def policies(self) -> int:
        return int(self.picks.shape[1])

    @property
    def experts(self) -> int:
        return self.policies + self.models

    def mix(self, weights: Floats) -> Floats:
        """n × k: qᵀA for the n × m expert weights q."""
        policies = self.policies
        if not policies:
            return weights
        mixed = weights[:, policies:] + weight_by_code(
            self.picks, weights[:, :policies], self.models
        )
        for policy, advice in self.spread.items():
            mixed += weights[:, policy, None] * advice
        return mixed

    def expect(self, values: Floats) -> Floats:
        """n × m: Aℓ, each expert's expectation of the n × k per-model values ℓ."""
        picked = values[np.arange(len(values))[:, None], self.picks]
        for policy, advice in self.spread.items():
            picked[:, policy] *= self.picks[:, policy] != NONE
            picked[:, policy] += (advice * values).sum(axis=1)
        return np.concatenate([picked, values], axis=1)

    def dense(self) -> Floats:
        """n × m × k: the whole matrices, for a few rounds."""
        constant = np.broadcast_to(np.arange(self.models), (len(self.picks), self.models))
        picks = np.concatenate([self.picks, constant], axis=1)
        matrices = (picks[:, :, None] == np.arange(self.models)).astype(float)
        for policy, advice in self.spread.items():
            matrices[:, policy] += advice
        return matrices

    @staticmethod
    def join(parts: Sequence["Advice"]) -> "Advice":
        models = parts[0].models
        spread = {
            policy: np.concatenate(
                [part.spread.get(policy, np.zeros((len(part.picks), models))) for part in parts]
            )
            for policy in sorted({policy for part in parts for policy in part.spread})
        }
        return Advice(np.concatenate([part.picks for part in parts]), spread, models)


@dataclass(slots=True)
class Batch:
    """n items. A kind of context that the stream lacks has no columns."""

    votes: Codes  # n × k class codes; NONE is no answer
    advice: Advice
    confidence: Floats  # n × k (or n × 0): a model's confidence in its own vote; NaN if unknown
    numbers: Floats  # numeric context as given; NaN if empty
    categories: Codes  # other context, each value as a stable hash; NONE if empty
    text: NDArray[Any]  # n × 1 (or n × 0) Python strings
    not_run: Flags | None = None  # n × k, where a vote is NONE because the model was not asked

    def __len__(self) -> int:
        return len(self.votes)

    def __getitem__(self, rows: Rows) -> "Batch":
        return Batch(
            self.votes[rows],
            self.advice[rows],
            self.confidence[rows],
            self.numbers[rows],
            self.categories[rows],
            self.text[rows],
            None if self.not_run is None else self.not_run[rows],
        )

    @property
    def ran(self) -> Flags:
        """n × k: the model was asked about the item, whether or not it answered."""
        return np.ones(self.votes.shape, bool) if self.not_run is None else ~self.not_run

    @property
    def answered(self) -> Flags:
        return self.votes >= 0

    @property
    def disputed(self) -> Flags:
        """Per round: not all k models give the same answer, nor all none."""
        return np.asarray((self.votes != self.votes[:, :1]).any(axis=1))

    def vote_of(self, models: Codes) -> Codes:
        """Per round, the class that the given model says; NONE for the model NONE."""
        return np.where(models >= 0, self.votes[np.arange(len(models)), models], NONE)

    @staticmethod
    def join(parts: Sequence["Batch"]) -> "Batch":
        all_ran = all(part.not_run is None for part in parts)
        return Batch(
            np.concatenate([part.votes for part in parts]),
            Advice.join([part.advice for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            np.concatenate([part.numbers for part in parts]),
            np.concatenate([part.categories for part in parts]),
            np.concatenate([part.text for part in parts]),
            None if all_ran else ~np.concatenate([part.ran for part in parts]),
        )

"""Items as the learner sees them, and duels: one class against another on one item."""

from dataclasses import dataclass, fields
from typing import Annotated, Self

import numpy as np

from cams_core.strategies.arrays import Codes, Floats
from cams_core.strategies.batch import Batch, Rows
from cams_core.strategies.plus.ballots import Ballots
from cams_core.strategies.plus.survey import Survey
from cams_core.strategies.plus.tuning import TUNING

CUES = 3


@dataclass(frozen=True)
class _Columns:
    """Arrays of equal length, cut and joined together."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def join(self, *others: Self) -> Self:
        parts = (vars(part).values() for part in (self, *others))
        return type(self)(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Places(_Columns):
    """What makes two items alike."""

    pattern: Annotated[Codes, "rows", "pattern"]
    numbers: Annotated[Floats, "rows", "numbers"]
    categories: Annotated[Codes, "rows", "categories"]
    time: Annotated[Floats, "rows"]


@dataclass(frozen=True)
class Duels(Places):
    """The margin of a duel is the score of its first class less that of its second."""

    first: Codes
    second: Codes
    for_first: Floats  # × m: how much of each expert's advice is behind that class
    for_second: Floats
    cues: Floats  # × CUES: the first's less the second's


class Items:
    def __init__(self, survey: Survey, batch: Batch, time: Floats) -> None:
        self.ballots = Ballots(batch)
        self.cues = _cues(survey, batch, self.ballots)
        numbers = batch.numbers[:, survey.number_columns] - survey.number_centre
        numbers = np.clip(numbers, -4 / survey.number_scale, 4 / survey.number_scale)
        numbers *= survey.number_scale * np.sqrt(TUNING.context_decay * survey.number_weight)
        self.places = Places(
            batch.votes[:, survey.pattern_models],
            np.where(np.isnan(numbers), 0, numbers),
            batch.categories[:, survey.category_columns],
            time,
        )

    def duels(self, rows: Codes, first: Codes, second: Codes) -> Duels:
        """On each of the rows, the vote of the model `first` against that of `second`."""
        votes, advice = self.ballots.votes[rows], self.ballots.advice[rows]
        classes = [self.ballots.votes[rows, model] for model in (first, second)]
        behind = [advice.expect((votes == each[:, None]).astype(float)) for each in classes]
        cues = (self.cues[:, rows, first] - self.cues[:, rows, second]).T
        return Duels(*vars(self.places[rows]).values(), *classes, *behind, cues)


def _cues(survey: Survey, batch: Batch, ballots: Ballots) -> Floats:
    """CUES × n × k: signs that a vote is right, other than who cast it."""
    share = survey.originality[batch.advice.policies :]
    share = share / share.sum()
    cues = np.zeros((CUES, *batch.votes.shape))
    classes = np.minimum(batch.votes, len(survey.reliability) - 1)
    cues[0] = ballots.pool(survey.reliability[classes, np.arange(len(share))] * share)
    if batch.confidence.size and survey.confidence_scale.any():
        known = np.isfinite(batch.confidence) & (survey.confidence_scale > 0)
        confidence = np.where(known, batch.confidence, survey.confidence_mean)
        unusual = np.clip((confidence - survey.confidence_mean) * survey.confidence_scale, -4, 4)
        usual = survey.confidence_mean[survey.confidence_scale > 0].mean()
        cues[1] = ballots.peak(
            np.clip(np.where(survey.confidence_scale > 0, confidence, usual), 0, 1)
        )
        cues[2] = 2 * ballots.pool(unusual * share)
    return cues

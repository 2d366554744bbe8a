"""What an owner wants to know of a team: who did what, how far they agree, and where not."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from cams_core.session import queries
from cams_core.session.log import Answer, Log
from cams_core.session.session import LEASE_SECONDS, Session
from cams_core.session.store import journal
from cams_core.strategies.arrays import NONE
from cams_core.workflows.labeling.cards import card

Pair = tuple[Answer, Answer]  # a round's first answer, and its second opinion


@dataclass(frozen=True)
class Agreement:
    pairs: int
    agreed: int
    low: float  # Wilson's 95% interval for the share that agree
    high: float
    alpha: float | None  # Krippendorff's; None while only one class has been given


@dataclass(frozen=True)
class Conflict:
    round: int
    prediction: str | None
    answers: dict[str, str | None]  # by annotator; None is a bare "wrong"


@dataclass(frozen=True)
class Team:
    guidelines: str
    second_share: float
    second_opinions_due: int
    budget_left: int
    people: pd.DataFrame
    agreement: Agreement | None
    conflicts: list[Conflict]  # still to settle, with `Session.correct`


def team_of(session: Session) -> Team:
    state = session.state
    with state.reading():
        log, now = state.log, time.time()
        pairs = _pairs(log)
        leases = journal.leases(state.database, state.id).values()
        holders = [lease.annotator for lease in leases if lease.expires_at > now]
        return Team(
            guidelines=state.profile.guidelines,
            second_share=state.profile.second_share,
            second_opinions_due=len(queries.second_opinions_due(state)),
            budget_left=state.budget - log.committed,
            people=_people(log, pairs, holders),
            agreement=_agreement(pairs) if pairs else None,
            conflicts=[
                _conflict(log, pair) for pair in pairs if not (_agree(pair) or pair[0].corrected)
            ],
        )


def conflict_card(session: Session, conflict: Conflict) -> dict[str, Any]:
    """The item as the two annotators saw it."""
    with session.state.reading():
        no_weights = dict.fromkeys(session.state.layout.models, 0.0)
        return card(session.state, conflict.round, no_weights)


def _pairs(log: Log) -> list[Pair]:
    both = ((log.answers.get(position), second) for position, second in log.second_opinions.items())
    return [
        (first, second) for first, second in both if first and first.annotator != second.annotator
    ]


def _ratings(pair: Pair) -> tuple[int, int]:
    """As given, before any correction. A bare "wrong" agrees with any class but the prediction."""
    first, second = (answer.first_label for answer in pair)
    named = max(first, second)
    if NONE in (first, second) and named != _prediction(pair):
        return named, named
    return first, second


def _prediction(pair: Pair) -> int:
    return pair[1].query.prediction if pair[1].query else NONE


def _agree(pair: Pair) -> bool:
    return len(set(_ratings(pair))) == 1


def _agreement(pairs: list[Pair]) -> Agreement:
    agreed, ratings = sum(map(_agree, pairs)), 2 * len(pairs)
    interval = binomtest(agreed, len(pairs)).proportion_ci(method="wilson")
    counts = Counter(rating for pair in pairs for rating in _ratings(pair)).values()
    # The chance that two ratings taken from the whole pile differ.
    expected = 1 - sum(count * (count - 1) for count in counts) / (ratings * (ratings - 1))
    alpha = 1 - (1 - agreed / len(pairs)) / expected if expected else None
    return Agreement(len(pairs), agreed, float(interval.low), float(interval.high), alpha)


def _conflict(log: Log, pair: Pair) -> Conflict:
    answers = {answer.annotator: log.name_of(answer.first_label) for answer in pair}
    return Conflict(pair[0].position + 1, log.name_of(_prediction(pair)), answers)


def _people(log: Log, pairs: list[Pair], holders: list[str]) -> pd.DataFrame:
    """A row per annotator, busiest first. `labels` includes second opinions."""
    standing = Counter((outcome.annotator, outcome.kind) for outcome in log.outcomes.values())
    times: dict[str, list[float]] = defaultdict(list, {name: [] for name in holders})
    for event in log.events:
        if event.kind in ("answer", "skip"):
            times[event.annotator].append(event.at)
    agreements = defaultdict(list)
    for pair in pairs:
        for answer in pair:
            agreements[answer.annotator].append(_agree(pair))
    names = sorted(times, key=lambda name: (-standing[name, "answer"], name))
    return pd.DataFrame(
        {
            "annotator": pd.array(names, dtype="str"),
            "labels": [standing[name, "answer"] for name in names],
            "skips": [standing[name, "skip"] for name in names],
            "seconds_per_item": [_pace(times[name]) for name in names],
            "double_labeled": [len(agreements[name]) for name in names],
            "agreement": [np.mean(agreements[name] or np.nan) for name in names],
            "last_answer": pd.to_datetime(
                [max(times[name], default=np.nan) for name in names], unit="s", utc=True
            ),
            "holds_query": [name in holders for name in names],
        }
    )


def _pace(times: list[float]) -> float:
    """The median time between two answers. A gap longer than a lease was a break."""
    gaps = np.diff(times)
    gaps = gaps[gaps <= LEASE_SECONDS]
    return float(np.median(gaps)) if len(gaps) else np.nan

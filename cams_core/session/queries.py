"""Open queries: who holds which, and how they are settled and reopened."""

import time
from dataclasses import dataclass, field

import numpy as np

from cams_core.errors import ConflictError
from cams_core.session import planning, playing
from cams_core.session.state import State
from cams_core.store import journal
from cams_core.store.journal import Event, Kind, Lease, QueryRecord
from cams_core.strategies import draws, registry
from cams_core.strategies.arrays import NONE


@dataclass(frozen=True)
class Query:
    """A request for a label, as one annotator holds it."""

    id: int
    opening: int  # how often an undo has reopened it; an answer is for one opening only
    round: int
    item_id: str
    model: str | None  # None, with `prediction`, where no model answered
    prediction: str | None
    probability: float
    annotator: str
    right_wrong: bool  # the strategy needs only to know whether the prediction is right
    second_opinion: bool
    model_weights: dict[str, float] = field(repr=False, compare=False)


def describe(state: State, record: QueryRecord, annotator: str) -> Query:
    models = state.definition.layout.models
    weights = np.frombuffer(record.model_weights, "<f4").tolist()
    return Query(
        id=record.id,
        opening=state.log.openings[record.id],
        round=record.position + 1,
        item_id=record.item_id,
        model=None if record.model == NONE else models[record.model],
        prediction=state.log.name_of(record.prediction),
        probability=record.probability,
        annotator=annotator,
        right_wrong=registry.find(state.settings.strategy).right_wrong,
        second_opinion=bool(record.second_opinion),
        model_weights=dict(zip(models, weights, strict=True)),
    )


def available(state: State, annotator: str) -> tuple[QueryRecord, float] | None:
    """The query for this annotator and when their lease on it ends (0 if they have none yet).

    Their own comes first, then one from the pool, then a second opinion that is yet to be opened.
    """
    log, now = state.log, time.time()
    leases = journal.leases(state.database, state.id) if log.open else {}
    if own := [query_id for query_id, lease in leases.items() if lease.annotator == annotator]:
        return log.open[min(own)], leases[min(own)].expires_at
    for record in log.open.values():
        if record.id not in leases or leases[record.id].expires_at <= now:
            first = log.answers.get(record.position)
            if not (record.second_opinion and first and first.annotator == annotator):
                return record, 0.0
    wanted = _second_opinion(state, annotator)
    return (wanted, 0.0) if wanted else None


def claim(state: State, annotator: str, lease_seconds: float) -> Query | None:
    if (found := available(state, annotator)) is None:
        return None
    record = found[0]
    if not record.id:
        journal.append_query(state.database, state.id, record)
        state.sync_log()
        record = state.log.queries[state.log.last_query]
    lease = Lease(annotator, time.time() + lease_seconds)
    journal.grant_lease(state.database, state.id, record.id, lease)
    return describe(state, record, annotator)


def require_open(state: State, query_id: int, opening: int) -> QueryRecord:
    log = state.log
    if query_id not in log.queries:
        raise ConflictError("That query is not one of this session's.")
    record = log.queries[query_id]
    if outcome := log.outcomes.get(query_id):
        how = {"answer": "answered", "skip": "skipped", "withdraw": "withdrawn"}[outcome.kind]
        raise ConflictError(
            f"Round {record.position + 1} was already {how} by {outcome.annotator}, "
            "so this answer was not counted."
        )
    if opening != log.openings[query_id]:
        raise ConflictError(
            f"Round {record.position + 1} has been reopened since, so this answer was not counted."
        )
    return record


def settle(
    state: State, record: QueryRecord, kind: Kind, annotator: str, label: str | None = None
) -> None:
    opening = state.log.openings[record.id]
    journal.end_lease(state.database, record.id)
    state.append(Event(kind, annotator, record.id, opening, record.position, label))


def skip(state: State, record: QueryRecord, annotator: str) -> None:
    frees_budget = state.log.committed >= state.budget and planning.situation(state) is None
    settle(state, record, "skip", annotator)
    if frees_budget and not state.settings.live:
        state.append(playing.further_pass(state))


def last_outcome(state: State, annotator: str) -> Event | None:
    """What an undo would take back. A skipped item that has got its label since stays settled."""
    log = state.log
    for outcome in reversed(log.outcomes.values()):
        skipped = outcome.kind == "skip" and outcome.position in log.skipped
        if outcome.annotator == annotator and (
            outcome.kind == "answer" or (skipped and outcome.position not in log.answers)
        ):
            return outcome
    return None


def undo(state: State, annotator: str, lease_seconds: float) -> Query | None:
    log, outcome = state.log, last_outcome(state, annotator)
    if outcome is None or outcome.query_id is None:
        return None
    record = log.queries[outcome.query_id]
    leases = journal.leases(state.database, state.id)
    own = [query_id for query_id, lease in leases.items() if lease.annotator == annotator]
    if outcome.kind == "skip" and log.committed >= state.budget:
        # The budget that the skip freed has gone to a later query, which must give it back.
        if not own:
            raise ConflictError("The budget is used up, so that skip cannot be taken back.")
        settle(state, log.open[max(own)], "withdraw", annotator)
    for older in (query_id for query_id in own if query_id < record.id):
        journal.end_lease(state.database, older)  # so that the reopened query comes first
    state.append(Event("undo", annotator, record.id, outcome.opening, record.position))
    lease = Lease(annotator, time.time() + lease_seconds)
    journal.grant_lease(state.database, state.id, record.id, lease)
    return describe(state, record, annotator)


def _second_opinion(state: State, annotator: str) -> QueryRecord | None:
    """It is opened only once a second person is there, so it never holds budget in vain."""
    log, share = state.log, state.profile.second_share
    if not share or log.committed >= state.budget:
        return None
    doubled = {query.position for query in log.queries.values() if query.second_opinion}
    for position, answer in log.answers.items():
        if (
            answer.query
            and answer.annotator != annotator
            and position not in doubled
            and draws.uniform(state.settings.seed, "second", answer.query.id, 1)[0] < share
        ):
            return answer.query._replace(second_opinion=True, id=0)
    return None

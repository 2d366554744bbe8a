"""Open queries: who holds which, and how they are settled and reopened."""

import time
from dataclasses import dataclass, field

import numpy as np

from cams_core.errors import ConflictError
from cams_core.session import planning, playing
from cams_core.session.log import Answer, Log
from cams_core.session.state import State
from cams_core.session.store import journal
from cams_core.session.store.journal import Event, Kind, Lease, QueryRecord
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


@dataclass(frozen=True)
class Undoable:
    """What an undo would take back: one answer or skip, or a page of them."""

    id: int  # for `undo(only=)`
    kind: str  # "answer" or "skip"
    round: int  # of a page, its first
    label: str | None  # None for a skip or a bare "wrong"
    count: int = 1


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
    """The query for `claim` to act on, and when the annotator's lease on it ends (0 for none).

    Their own comes first. Then a second opinion, which a backlog must not starve; then the pool.
    """
    log, now = state.log, time.time()
    leases = journal.leases(state.database, state.id) if log.open else {}
    if own := _held_by(leases, annotator):
        return log.open[min(own)], leases[min(own)].expires_at
    budget_left = log.committed < state.budget
    for answer in second_opinions_due(state) if budget_left else ():
        if answer.query and answer.annotator != annotator:
            return answer.query._replace(second_opinion=True, id=0), 0.0
    for record in log.open.values():
        free = record.id not in leases or leases[record.id].expires_at <= now
        if free and not (budget_left and _checks_own_answer(log, record, annotator)):
            return record, 0.0
    return None


def claim(state: State, annotator: str, lease_seconds: float) -> Query | None:
    if (found := available(state, annotator)) is None:
        return None
    record = found[0]
    if _checks_own_answer(state.log, record, annotator):
        # The second person walked away, and their query holds up the last of the budget.
        _give_back(state, record, "withdraw", annotator)
        return None
    if not record.id:
        journal.append_query(state.database, state.id, record)
        state.sync_log()
        record = state.log.queries[state.log.last_query]
    return _lease(state, record, annotator, lease_seconds)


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
    if kind != "withdraw" and _checks_own_answer(state.log, record, annotator):
        raise ConflictError(
            f"You gave round {record.position + 1} its first answer, so the second is for someone "
            "else. This one was not counted."
        )
    opening = state.log.openings[record.id]
    journal.end_lease(state.database, record.id)
    state.append(Event(kind, annotator, record.id, opening, record.position, label))


def skip(state: State, record: QueryRecord, annotator: str) -> None:
    _give_back(state, record, "skip", annotator)


def last_outcome(state: State, annotator: str) -> Event | None:
    """What an undo would take back."""
    own = (each for each in reversed(state.log.outcomes.values()) if each.annotator == annotator)
    return next((outcome for outcome in own if _can_be_undone(state.log, outcome)), None)


def undoable(state: State, annotator: str) -> Undoable | None:
    last = last_outcome(state, annotator)
    return last and Undoable(last.id, last.kind, (last.position or 0) + 1, last.label)


def release(state: State, annotator: str) -> None:
    for query_id in _held_by(journal.leases(state.database, state.id), annotator):
        journal.end_lease(state.database, query_id)


def undo(state: State, annotator: str, lease_seconds: float) -> Query | None:
    log, outcome = state.log, last_outcome(state, annotator)
    if outcome is None or outcome.query_id is None:
        return None
    record = log.queries[outcome.query_id]
    leases = journal.leases(state.database, state.id)
    own = _held_by(leases, annotator)
    if outcome.kind == "skip" and log.committed >= state.budget:
        # The budget that the skip freed has gone to a later query, which must give it back.
        spare = own or [query_id for query_id in log.open if query_id not in leases]
        if not spare:
            raise ConflictError("The budget is used up, so that skip cannot be taken back.")
        settle(state, log.open[max(spare)], "withdraw", annotator)
    for check in [query for query in log.open.values() if query.position == record.position]:
        if check.second_opinion:  # of an answer that no longer stands
            settle(state, check, "withdraw", annotator)
    for older in (query_id for query_id in own if query_id < record.id):
        journal.end_lease(state.database, older)  # so that the reopened query comes first
    state.append(Event("undo", annotator, record.id, outcome.opening, record.position))
    return _lease(state, record, annotator, lease_seconds)


def second_opinions_due(state: State) -> list[Answer]:
    """Drawn for a second person. Each is opened only once one is there to take it."""
    log, share = state.log, state.profile.second_share
    if not share:
        return []
    asked = {
        query.position
        for query in log.queries.values()
        if query.second_opinion
        and (query.id in log.open or log.outcomes[query.id].kind != "withdraw")
    }
    # The n-th first query takes the n-th draw, whatever other sessions share the store.
    firsts = [query for query in log.queries.values() if not query.second_opinion]
    drawn = np.flatnonzero(draws.uniform(state.settings.seed, "second", 0, len(firsts)) < share)
    return [
        answer
        for query in map(firsts.__getitem__, drawn.tolist())
        if (answer := log.answers.get(query.position))
        and answer.query is query
        and not (answer.corrected or query.position in asked)
    ]


def _held_by(leases: dict[int, Lease], annotator: str) -> list[int]:
    return [query_id for query_id, lease in leases.items() if lease.annotator == annotator]


def _lease(state: State, record: QueryRecord, annotator: str, seconds: float) -> Query:
    journal.grant_lease(
        state.database, state.id, record.id, Lease(annotator, time.time() + seconds)
    )
    return describe(state, record, annotator)


def _checks_own_answer(log: Log, record: QueryRecord, annotator: str) -> bool:
    first = log.answers.get(record.position)
    return bool(record.second_opinion and first and first.annotator == annotator)


def _give_back(state: State, record: QueryRecord, kind: Kind, annotator: str) -> None:
    """Budget that is freed after the last round starts a further pass."""
    too_late = state.log.committed >= state.budget and planning.plan_inputs(state) is None
    settle(state, record, kind, annotator)
    if too_late and not state.settings.live:
        state.append(playing.further_pass(state))


def _can_be_undone(log: Log, outcome: Event) -> bool:
    """Not once someone else's word rests on it: a correction, or a label for a skipped item."""
    if outcome.kind == "withdraw" or outcome.query_id is None:
        return False
    record = log.queries[outcome.query_id]
    first = log.answers.get(record.position)
    if record.second_opinion:
        return bool(first and not first.corrected and first.annotator != outcome.annotator)
    if first is None:
        return record.position in log.skipped
    overruled = first.corrected and first.corrected.annotator != outcome.annotator
    return outcome.kind == "answer" and not overruled

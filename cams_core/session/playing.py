"""Moves a session forward: plans rounds, and writes them down if nothing has changed meanwhile."""

from dataclasses import replace

from cams_core.session import planning
from cams_core.session.planning import PlanInputs, PlannedRounds
from cams_core.session.state import State
from cams_core.session.store import journal
from cams_core.session.store.journal import Event

PIECE = 16_384  # rounds per transaction, so that a long run of them does not hold others up


def playable(state: State) -> PlanInputs | None:
    """None also while open queries hold the last of the budget: later rounds should have them."""
    log = state.log
    return None if log.open and log.committed >= state.budget else planning.plan_inputs(state)


def make_plan(state: State, now: PlanInputs, rounds: int, *, queue: bool = False) -> PlannedRounds:
    learner = state.learner(state.played)
    return planning.plan(state.definition, state.items, learner, now, rounds, queue=queue)


def commit(state: State, plan: PlannedRounds) -> int:
    """Returns the number of rounds played."""
    for segment in plan.segments:
        state.record(replace(segment, after_event=state.log.last_event))
    for query in plan.queries:
        journal.append_query(state.database, state.id, query)
    if plan.queries:
        state.sync_log()
    return plan.segments[-1].stop - plan.plan_inputs.start


def further_pass(state: State) -> Event:
    return Event("pass", position=state.played, amount=state.log.committed)

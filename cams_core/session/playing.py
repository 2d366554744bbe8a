"""Moves a session forward: plans rounds, and writes them down if nothing has changed meanwhile."""

from dataclasses import replace

from cams_core.session import planning
from cams_core.session.planning import PlanInputs, PlannedRounds
from cams_core.session.state import State
from cams_core.session.store.journal import Event

PIECE = 16_384  # rounds per transaction, so that a long run of them does not hold others up


def playable(state: State) -> PlanInputs | None:
    """None also while open queries hold the last of the budget: later rounds should have them."""
    budget = state.budget
    return None if budget.reserved and budget.free <= 0 else planning.plan_inputs(state)


def make_plan(state: State, now: PlanInputs, rounds: int, most_queries: float = 1) -> PlannedRounds:
    learner = state.ready_learner()  # which may load the lessons that `now` lacks
    return planning.plan(learner, now.having_learned(state.tally.lessons), rounds, most_queries)


def commit(state: State, plan: PlannedRounds) -> int:
    """Returns the number of rounds played."""
    last_event = state.tally.last_event
    state.record(*(replace(segment, after_event=last_event) for segment in plan.segments))
    if plan.queries:
        before = state.budget
        state.append_queries(*plan.queries)
        # Every live round has some chance, even when no label is free. Such a query waits for one.
        if (early := len(plan.queries) - max(before.free, 0)) > 0:
            newest = sorted(state.tally.open)[-early:]
            state.append(*(Event("defer", query_id=query_id) for query_id in newest))
    return plan.segments[-1].stop - plan.inputs.start


def further_pass(state: State) -> Event:
    return Event("pass", position=state.played, amount=state.tally.committed)

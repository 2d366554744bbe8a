"""Works out the next rounds without touching the store, so that no lock waits on a strategy."""

from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np
from numpy.typing import NDArray

from cams_core.selection import engine
from cams_core.selection.settings import LARGEST_NUMBER, RATE_ITEMS
from cams_core.session.items import StoredItems
from cams_core.session.learner import Learner, stated_horizon
from cams_core.session.log import Answer
from cams_core.session.state import State
from cams_core.session.store.journal import QueryRecord
from cams_core.session.store.segments import ROUND, Segment, mark_type
from cams_core.session.store.sessions import Definition
from cams_core.strategies.arrays import NONE, Codes
from cams_core.strategies.base import RunState

_LIVE_BLOCK = 256  # so that a usual batch is decided in one call
_MARKS = 200  # evenly spread chart points, beside the two ends of each stretch


@dataclass(frozen=True)
class PlanInputs:
    """All that the next rounds depend on. Equal situations have equal plans."""

    seed: int
    sweep: int
    start: int
    stop: int
    spent: int
    budget: int
    classes: int
    carry: dict[str, float]
    block: int
    lessons: list[tuple[int, int, int, int]]
    taken: frozenset[int]  # positions from `start` on that need no query
    answers: list[Answer] = field(compare=False)


@dataclass(frozen=True)
class PlannedRounds:
    plan_inputs: PlanInputs
    segments: list[Segment]
    queries: list[QueryRecord]


def plan_inputs(state: State) -> PlanInputs | None:
    """None when no pass has rounds left to play."""
    log, further = state.log, state.log.further_pass
    sweep, stop, spent, budget = 0, len(state.items), log.committed, log.budget
    if state.played == stop:
        if further is None or log.spent >= state.budget:
            return None
        sweep, stop = further.number, further.stop
        spent, budget = spent - further.spent_before, state.budget - further.spent_before
    last = state.last_segment(sweep)
    start = last.stop if last else 0
    if start == stop:
        return None
    answers = list(log.answers.values())
    asked = (query.position for query in log.open.values())
    # Known labels often come from a run with the same seed. The same draws would hit just those
    # items again, which the strategy has learned, and flatter the estimate.
    known = sum(answer.query is None for answer in answers)
    return PlanInputs(
        seed=state.settings.seed + known * 2 * LARGEST_NUMBER,
        sweep=sweep,
        start=start,
        stop=stop,
        spent=spent,
        budget=budget,
        classes=len(log.classes),
        carry=last.carry if last else {},
        block=engine.block_after(len(last.rounds) if last else 0),
        lessons=[answer.lesson for answer in answers],
        taken=frozenset(each for each in (*log.answers, *log.skipped, *asked) if each >= start),
        answers=answers,
    )


def plan(
    definition: Definition,
    items: StoredItems,
    learner: Learner,
    now: PlanInputs,
    rounds: int,
    *,
    queue: bool = False,
    dropped: Event | None = None,
) -> PlannedRounds:
    """At most `rounds` rounds, up to the first query. With `queue`, queries do not stop play."""
    strategy = learner.after(now.answers)
    segments: list[Segment] = []
    queries: list[QueryRecord] = []
    stop = min(now.stop, now.start + rounds)
    if definition.settings.live and not now.sweep:  # the learner's sample ends there
        stop = min(stop, max(1 << now.start.bit_length(), engine.SMALLEST_BLOCK))
    taken = np.array(sorted(now.taken), int)
    at, span = now, None
    while at.start < stop and (queue or not queries) and not (dropped and dropped.is_set()):
        run_state = _run_state(definition, at)
        if span and (decisions := engine.decided_already(span, run_state)):
            batch = span.batch[span.count :]
        else:
            size = max(at.block, _LIVE_BLOCK) if queue else at.block
            end = min(stop, at.start + size, _same_run_state_until(definition, run_state))
            batch = items.batch(at.start, end)
            decisions = strategy.decide(batch, run_state)
        positions = at.start + np.arange(len(batch))
        affordable = None
        if definition.settings.rate and not at.sweep:
            affordable = at.spent < at.budget + definition.settings.earned(positions + 1)
        unlabeled = ~np.isin(positions, taken) if len(taken) else None
        span = engine.play_block(decisions, batch, run_state, affordable, unlabeled)
        segment = _segment(span, items)
        segments.append(segment)
        if span.queried:
            queries.append(_query(span, segment, items))
        block = engine.block_after(span.count)
        at = replace(
            at, start=span.stop, spent=at.spent + span.queried, carry=span.carry, block=block
        )
    return PlannedRounds(now, segments, queries)


def _run_state(definition: Definition, at: PlanInputs) -> RunState:
    settings, budget, horizon = definition.settings, at.budget, stated_horizon(definition)
    if at.sweep:
        horizon = at.stop
    elif settings.rate:
        # No end is known, so the strategy paces itself to a point that keeps moving ahead.
        horizon = (at.start // RATE_ITEMS + 2) * RATE_ITEMS
        budget += int(settings.earned(horizon))
    while horizon <= at.start:
        horizon *= 2
    return RunState(at.start, at.spent, budget, horizon, at.classes, at.seed, at.sweep, at.carry)


def _same_run_state_until(definition: Definition, run_state: RunState) -> int:
    moving = definition.settings.rate and not run_state.sweep
    return run_state.horizon - RATE_ITEMS if moving else run_state.horizon


def _segment(span: engine.Span, items: StoredItems) -> Segment:
    rounds = np.empty(span.count, ROUND)
    rounds["model"] = span.decisions.model[: span.count]
    rounds["prediction"] = span.batch.vote_of(span.decisions.model)[: span.count]
    rounds["probability"] = span.probability
    rounds["risk"] = span.decisions.risk[: span.count]
    return Segment(span.run_state, 0, span.carry, rounds, _marks(span, rounds["prediction"], items))


def _marks(span: engine.Span, prediction: Codes, items: StoredItems) -> NDArray[np.void]:
    start, mark = span.run_state.start, mark_type(span.batch.advice.experts)
    if span.run_state.sweep:
        return np.empty(0, mark)
    stride = max(1, max(len(items), span.run_state.horizon) // _MARKS)
    rows = np.array(sorted({0, *range(-start % stride, span.count, stride), span.count - 1}))
    marks = np.zeros(len(rows), mark)
    marks["round"] = start + rows + 1
    marks["weights"] = span.decisions.expert_weights[rows]
    if items.has_truth:
        truth, played = items.truth(start, span.stop), span.batch[: span.count]
        judged = truth != NONE
        losses = ((played.votes != truth[:, None]) & judged[:, None]).astype(np.float32)
        between = np.concatenate([[0], rows[:-1] + 1])
        marks["judged"] = judged.cumsum()[rows]
        marks["mistakes"] = (judged & (prediction != truth)).cumsum()[rows]
        marks["expert_mistakes"] = np.add.reduceat(played.advice.expect(losses), between).cumsum(0)
    return marks


def _query(span: engine.Span, segment: Segment, items: StoredItems) -> QueryRecord:
    position, last = span.stop - 1, segment.rounds[-1]
    return QueryRecord(
        position=position,
        sweep=span.run_state.sweep,
        item_id=items.id_at(position),
        model=int(last["model"]),
        prediction=int(last["prediction"]),
        probability=float(last["probability"]),
        propensity=span.propensity,
        model_weights=span.decisions.model_weights[span.count - 1].astype("<f4").tobytes(),
    )

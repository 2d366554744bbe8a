"""Works out the next rounds without touching the store, so that no lock waits on a strategy."""

from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np
from numpy.typing import NDArray

from cams_core.selection import engine
from cams_core.selection.settings import LARGEST_NUMBER
from cams_core.session import pacing
from cams_core.session.items import StoredItems
from cams_core.session.learner import Learner
from cams_core.session.lessons import Lessons
from cams_core.session.pacing import Pace
from cams_core.session.state import State
from cams_core.session.store.journal import QueryRecord
from cams_core.session.store.segments import ROUND, Segment, mark_type
from cams_core.strategies.arrays import NONE, Codes
from cams_core.strategies.base import RunState

_QUEUE_BLOCK = 256  # so that a usual live batch is decided in one call
_MARKS = 200  # evenly spread chart points, beside the two ends of each segment


@dataclass(frozen=True)
class PlanInputs:
    """All that the next rounds depend on. Equal inputs give equal plans."""

    seed: int
    sweep: int
    start: int
    stop: int
    spent: int
    pace: Pace
    classes: int
    carry: dict[str, float]
    block: int
    live: bool
    stands_for: tuple[int, int, int]  # the coding's revision, and the versions of the next two
    lessons: Lessons = field(compare=False)
    taken: Codes = field(compare=False)  # sorted positions that need no query

    def having_learned(self, lessons: Lessons) -> "PlanInputs":
        revision, _, taken = self.stands_for
        return replace(self, lessons=lessons, stands_for=(revision, lessons.digest, taken))


@dataclass(frozen=True)
class PlannedRounds:
    inputs: PlanInputs
    segments: list[Segment]
    queries: list[QueryRecord]


def plan_inputs(state: State) -> PlanInputs | None:
    """None when no pass has rounds left to play."""
    key = state.version, state.profile.second_share
    return state.memo("plan inputs", key, lambda: _plan_inputs(state))


def _plan_inputs(state: State) -> PlanInputs | None:
    budget, tally = state.budget, state.tally
    sweep, stop, spent = 0, len(state.items), budget.total - budget.free
    further = tally.further_pass if state.played == stop else None
    if state.played == stop:
        if further is None or budget.spent + budget.held_back >= budget.total:
            return None
        sweep, stop, spent = further.number, further.stop, spent - further.spent_before
    last = state.last_segment(sweep)
    start = last.stop if last else 0
    if start == stop:
        return None
    taken = state.memo("taken", (sweep, tally.rearranged), lambda: _taken(state, sweep, start))
    return PlanInputs(
        # Known labels often come from a run with the same seed. The same draws would hit just
        # those items again, which the strategy has learned, and flatter the estimate.
        seed=state.settings.seed + tally.known * 2 * LARGEST_NUMBER,
        sweep=sweep,
        start=start,
        stop=stop,
        spent=spent,
        pace=pacing.pace(state, budget, further),
        classes=len(state.layout.classes),
        carry=last.carry if last else {},
        block=engine.block_after(len(last.rounds) if last else 0),
        live=state.settings.live,
        stands_for=(state.coding.revision, tally.lessons.digest, tally.rearranged),
        lessons=state.tally.lessons,
        taken=taken,
    )


def _taken(state: State, sweep: int, start: int) -> Codes:
    """A pass's own queries lie behind it, so they need not be added as it goes."""
    taken = set(state.coding.erased)
    if sweep or state.tally.last_known >= start:
        log = state.log
        asked = (query.position for query in (*log.open.values(), *log.deferred.values()))
        taken.update(log.answers, log.skipped, asked)
    return np.array(sorted(taken), int)


def plan(
    learner: Learner,
    now: PlanInputs,
    rounds: int,
    most_queries: float = 1,
    dropped: Event | None = None,
) -> PlannedRounds:
    """At most `rounds` rounds, up to the last query. Nothing is learned between the queries."""
    strategy, items = learner.after(now.lessons), learner.items
    segments: list[Segment] = []
    queries: list[QueryRecord] = []
    stop = min(now.stop, now.start + rounds)
    if now.live and not now.sweep:  # the learner's sample ends there
        stop = min(stop, max(1 << now.start.bit_length(), engine.SMALLEST_BLOCK))
    start, spent, carry, block, span = now.start, now.spent, now.carry, now.block, None
    while start < stop and len(queries) < most_queries and not (dropped and dropped.is_set()):
        budget, horizon, until = now.pace.at(start)
        run_state = RunState(start, spent, budget, horizon, now.classes, now.seed, now.sweep, carry)
        if span and (decisions := engine.decided_already(span, run_state)):
            batch = span.batch[span.count :]
        else:
            size = max(block, _QUEUE_BLOCK) if most_queries > 1 else block
            batch = items.batch(start, min(stop, start + size, until))
            decisions = strategy.decide(batch, run_state)
        unlabeled = _not_taken(now.taken, start, len(batch))
        earning = now.pace.earning(run_state, len(batch))
        span = engine.play_block(decisions, batch, run_state, unlabeled=unlabeled, earning=earning)
        segments.append(_segment(span, items, learner.stepwise))
        if span.queried:
            queries.append(_query(span, segments[-1], items))
        start, spent, carry = span.stop, spent + span.queried, segments[-1].carry
        block = engine.block_after(span.count)
    return PlannedRounds(now, segments, queries)


def _not_taken(taken: Codes, start: int, count: int) -> NDArray[np.bool_] | None:
    if not len(taken):
        return None
    free = np.ones(count, bool)
    free[taken[slice(*np.searchsorted(taken, [start, start + count]))] - start] = False
    return free


def _segment(span: engine.Span, items: StoredItems, stepwise: bool) -> Segment:
    rounds = np.empty(span.count, ROUND)
    rounds["model"] = span.decisions.model[: span.count]
    rounds["prediction"] = span.batch.vote_of(span.decisions.model)[: span.count]
    rounds["probability"] = span.probability
    rounds["risk"] = span.decisions.risk[: span.count]
    marks = _marks(span, rounds["prediction"], items, stepwise)
    return Segment(span.run_state, 0, span.carry, rounds, marks, stepwise)


def _marks(
    span: engine.Span, prediction: Codes, items: StoredItems, stepwise: bool
) -> NDArray[np.void]:
    start, mark = span.run_state.start, mark_type(span.batch.advice.experts)
    if span.run_state.sweep:
        return np.empty(0, mark)
    stride = max(1, max(len(items), span.run_state.horizon) // _MARKS)
    weights, marked = span.decisions.expert_weights[: span.count], np.zeros(span.count, bool)
    if stepwise:
        marked[1:] = (weights[1:] != weights[:-1]).any(axis=1)
    marked[0] = marked[-1] = marked[-start % stride :: stride] = True
    rows = marked.nonzero()[0]
    marks = np.zeros(len(rows), mark)
    marks["round"] = start + rows + 1
    marks["weights"] = weights[rows]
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

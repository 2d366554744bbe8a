"""Derives from the log what the strategy held at any played round."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cams_core.errors import InputError
from cams_core.session.learner import Learner, sampled_items
from cams_core.session.log import Log
from cams_core.session.state import State
from cams_core.session.store.segments import Segment
from cams_core.strategies.base import Decisions, Feedback, RunState, Strategy
from cams_core.strategies.batch import Batch


@dataclass(frozen=True)
class Replay:
    """One round as it was played: `strategy.decide(item, moment)` decides it again."""

    strategy: Strategy  # a copy, knowing the answers that stood at the time
    item: Batch
    run_state: RunState
    feedback: Feedback | None  # the round's own answer, as it stands today

    def decisions(self) -> Decisions:
        return self.strategy.decide(self.item, self.run_state)


class Replayer:
    """Keeps its own learner, so that stepping from round to round does not start over."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._learner: Learner | None = None

    def round(self, round_number: int) -> Replay:
        state, position = self._state, round_number - 1
        segment = state.segment_at(position)
        if segment is None or position >= segment.stop:
            raise InputError(f"Round {round_number} has not been played.")
        strategy, run_state = next(self._strategies([segment])), segment.run_state
        if position > run_state.start:
            before = strategy.decide(state.items.batch(run_state.start, position), run_state)
            carry = {name: float(values[-1]) for name, values in before.carry.items()}
            run_state = replace(run_state, start=position, carry=carry)
        answer = state.log.answers.get(position)
        feedback = self._learner_for(segment).feedback([answer])[0] if answer else None
        item = state.items.batch(position, position + 1)
        return Replay(deepcopy(strategy), item, run_state, feedback)

    def weights(self) -> pd.DataFrame:
        state = self._state
        played = [segment for segment in state.history().segments if not segment.run_state.sweep]
        weights = np.empty((state.played, state.experts))
        for segment, strategy in zip(played, self._strategies(played), strict=True):
            start = segment.run_state.start
            decisions = strategy.decide(state.items.batch(start, segment.stop), segment.run_state)
            weights[start : segment.stop] = decisions.expert_weights
        index = pd.RangeIndex(1, state.played + 1, name="round")
        return pd.DataFrame(weights, index, list(state.definition.layout.experts), copy=False)

    def _strategies(self, segments: Sequence[Segment]) -> Iterator[Strategy]:
        state, applied = self._state, 0
        then, events = Log(state.definition.layout.classes, 0), state.log.events
        for query in state.log.queries.values():
            then.add_query(query)
        for segment in segments:
            while applied < len(events) and events[applied].id <= segment.after_event:
                then.apply(events[applied])
                applied += 1
            yield self._learner_for(segment).after(list(then.answers.values()))

    def _learner_for(self, segment: Segment) -> Learner:
        sampled = sampled_items(self._state.definition, segment.run_state.start)
        if self._learner is None or self._learner.sampled != sampled:
            self._learner = Learner(self._state.definition, self._state.items, sampled)
        return self._learner

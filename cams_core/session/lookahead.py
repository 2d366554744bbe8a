"""Works out the next query while the person reads, once for each likely answer."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import numpy as np

from cams_core.session import planning
from cams_core.session.learner import Learner
from cams_core.session.lessons import Answer
from cams_core.session.planning import PlanInputs, PlannedRounds
from cams_core.session.state import State
from cams_core.session.store.journal import QueryRecord
from cams_core.strategies.arrays import NONE, weight_by_code

REACH = 131_072  # rounds
_ANSWERS = 3
_WORKER = ThreadPoolExecutor(1, "cams-lookahead")


@dataclass(frozen=True)
class _Guess:
    inputs: PlanInputs
    learner: Learner
    plan: Future[PlannedRounds]
    dropped: Event


class Lookahead:
    """Only a cache: a plan is used when its inputs come true, so no result depends on it."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._guesses: list[_Guess] = []

    def start(self, query: QueryRecord, right_wrong: bool) -> None:
        state = self._state
        if query.second_opinion or query.purpose or not (now := planning.plan_inputs(state)):
            return
        learner = state.ready_learner()
        labels = [query.prediction, NONE] if right_wrong else self._likely_labels(query)
        answers = (Answer(query.position, label, query, now.classes, "", 0.0) for label in labels)
        likely = [now.having_learned(state.tally.lessons.then(answer)) for answer in answers]
        if likely == [guess.inputs for guess in self._guesses]:
            return
        self._drop_all_but(None)
        for inputs in likely:
            fork, dropped = learner.fork(), Event()
            plan = _WORKER.submit(planning.plan, fork, inputs, REACH, dropped=dropped)
            self._guesses.append(_Guess(inputs, fork, plan, dropped))

    def take(self, now: PlanInputs, most_rounds: float) -> PlannedRounds | None:
        guess = next((each for each in self._guesses if each.inputs == now), None)
        self._drop_all_but(guess)
        # After a rollback the state reads its items anew, and the guess holds the old reader.
        if guess is None or guess.plan.cancel() or guess.learner.items is not self._state.items:
            return None
        plan = guess.plan.result()
        self._state.adopt(guess.learner)
        return plan if plan.segments[-1].stop - now.start <= most_rounds else None

    def _drop_all_but(self, kept: _Guess | None) -> None:
        for guess in self._guesses:
            if guess is not kept:
                guess.plan.cancel()
                guess.dropped.set()
        self._guesses = []

    def _likely_labels(self, query: QueryRecord) -> list[int]:
        weights = np.frombuffer(query.model_weights, "<f4")[None] + 1e-9
        votes = self._state.items.batch(query.position, query.position + 1).votes
        classes = len(self._state.layout.classes)
        backing = weight_by_code(votes[:, : weights.shape[1]], weights, classes)[0]
        return [int(label) for label in np.argsort(-backing)[:_ANSWERS] if backing[label] > 0]

"""Works out the next query while the person reads, once for each likely answer."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from cams_core.session import planning
from cams_core.session.learner import Learner
from cams_core.session.log import Answer
from cams_core.session.planning import PlanInputs, PlannedRounds
from cams_core.session.state import State
from cams_core.session.store.journal import QueryRecord
from cams_core.strategies.arrays import NONE, weight_by_code

REACH = 131_072  # rounds
_ANSWERS = 3
_WORKER = ThreadPoolExecutor(1, "cams-lookahead")


@dataclass(frozen=True)
class _Guess:
    plan_inputs: PlanInputs
    learner: Learner
    plan: Future[PlannedRounds]
    dropped: Event


class Lookahead:
    """Only a cache: a guess is used when its situation comes true, so no result depends on it."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._guesses: list[_Guess] = []

    def start(self, query: QueryRecord, right_wrong: bool) -> None:
        state, now = self._state, planning.plan_inputs(self._state)
        if now is None or query.second_opinion:
            return
        labels = [query.prediction, NONE] if right_wrong else self._likely_labels(query)
        answers = [Answer(query.position, label, query, now.classes, "", 0.0) for label in labels]
        likely = [
            replace(now, answers=[*now.answers, each], lessons=[*now.lessons, each.lesson])
            for each in answers
        ]
        if likely == [guess.plan_inputs for guess in self._guesses]:
            return
        self._drop_all_but(None)
        for plan_inputs in likely:
            learner, dropped = state.learner(state.played).fork(), Event()
            plan = _WORKER.submit(
                planning.plan,
                state.definition,
                state.items,
                learner,
                plan_inputs,
                REACH,
                dropped=dropped,
            )
            self._guesses.append(_Guess(plan_inputs, learner, plan, dropped))

    def take(self, now: PlanInputs, most_rounds: float) -> PlannedRounds | None:
        guess = next((each for each in self._guesses if each.plan_inputs == now), None)
        self._drop_all_but(guess)
        if guess is None or guess.plan.cancel():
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
        votes = self._state.items.batch(query.position, query.position + 1).votes
        weights = np.frombuffer(query.model_weights, "<f4")[None] + 1e-9
        backing = weight_by_code(votes, weights, len(self._state.log.classes))[0]
        return [int(label) for label in np.argsort(-backing)[:_ANSWERS] if backing[label] > 0]

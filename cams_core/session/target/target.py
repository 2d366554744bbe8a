"""`Target`: the part of a session that asks until an accuracy is proved."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cams_core.selection.guarantee.goal import Goal, Guarantee
from cams_core.selection.guarantee.proof import Shortfall
from cams_core.selection.guarantee.review import Pick, relearn_at
from cams_core.selection.guarantee.suggestions import Suggestions
from cams_core.selection.settings import DEFAULT_BUDGET
from cams_core.session import queries
from cams_core.session.queries import Query
from cams_core.session.state import State
from cams_core.session.store import journal
from cams_core.session.store.journal import Event, QueryRecord
from cams_core.session.target import records
from cams_core.session.target.best_labels import best_labels
from cams_core.session.target.progress import Progress
from cams_core.session.target.relearning import Inputs, Relearner, inputs_of
from cams_core.strategies.arrays import NONE
from cams_core.streams.columns import pred_column


class Target:
    """Its methods open their own transactions, and learn outside them."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._relearner = Relearner()
        self._followed: Progress | None = None
        self._asking = False  # the last `ask` gave a query, so the next most likely writes
        self._learning_from = 0  # the number of answers behind the last background start

    def set(self, accuracy: float | None, confidence: float, budget: int | None) -> None:
        """Set, change or remove the target. What is proved so far stays proved."""
        state = self._state
        goal = None if accuracy is None else Goal(accuracy, confidence, budget)
        with state.writing():
            progress, log = self._progress(), state.log
            if goal is None:
                for record in [query for query in log.open.values() if query.purpose]:
                    queries.settle(state, record, "withdraw", "")
            elif not (state.settings.rate or log.allowance):
                # The strategy keeps its first labels, which the estimate and leaderboard need.
                room = DEFAULT_BUDGET if budget is None else (budget - log.target_spent) // 4
                kept = max(min(room, DEFAULT_BUDGET), log.committed)
                if kept < log.budget:
                    state.append(Event("budget", amount=kept))
            retry = bool(goal and progress.unanswerable() > goal.allowed(len(state.items)))
            state.append(records.target_event(goal, len(log.queries), retry))
            inputs = self._inputs_due() if goal else None
        if inputs:
            self._replan(inputs)

    def is_set(self) -> bool:
        """Whether the session has a target."""
        with self._state.reading():
            return self._progress().goal is not None

    def set_budget(self, budget: int) -> None:
        """Move the cap on the session's labels."""
        with self._state.reading():
            goal = self._progress().goal
        if goal:
            self.set(goal.accuracy, goal.confidence, budget)

    def wants_labels(self) -> bool:
        """Whether the target has a further item to ask about."""
        with self._state.reading():
            return self._shortfall() is not None

    def ask(self, annotator: str, count: int, lease_seconds: float) -> list[Query]:
        """Up to `count` of the target's queries: the annotator's own first, then new ones."""
        state, held = self._state, []
        if not self._asking:  # a finished session needs no write lock
            with state.reading():
                if not (self._played() and self._shortfall()) and not self._waiting(annotator):
                    return []
        while True:
            with state.writing():
                if not (inputs := self._inputs_due()):
                    held = self._hand_out(annotator, count, lease_seconds)
                self._asking = bool(held)
                if held or not (inputs := inputs or self._inputs_due()):
                    return held
            self._replan(inputs)

    def guarantee(self) -> Guarantee | None:
        """None without a target."""
        with self._state.reading():
            return self._state.memo("guarantee", self._state.version, self._guarantee)

    def labels_needed(self, accuracies: Sequence[float], confidence: float) -> pd.DataFrame:
        """A row per target: about how many more labels it would take."""
        state, goals = self._state, [Goal(accuracy, confidence) for accuracy in accuracies]
        with state.reading():
            plan = self._progress().review.plan
            recent = plan and len(state.log.answers) < relearn_at(plan.labels)[1]
            inputs = None if recent or not len(state.items) else inputs_of(state)
        fresh = self._relearner.now(inputs) if inputs else None
        with state.reading():
            needed = [self._labels_left(goal, fresh) for goal in goals]
        return pd.DataFrame({"target": [goal.accuracy for goal in goals], "labels_left": needed})

    def best_labels(self) -> pd.DataFrame:
        """A row per item, in input order: its answer, or else the suggestion for it."""
        return best_labels(self._state, self._progress, self._relearner)

    def _progress(self) -> Progress:
        if self._followed is None or self._followed.log is not self._state.log:
            self._followed = Progress(self._state.log, self._state.settings.seed)
        self._followed.sync()
        return self._followed

    def _guarantee(self) -> Guarantee | None:
        state = self._state
        progress, items = self._progress(), len(state.items)
        if (goal := progress.goal) is None:
            return None
        proof = progress.review.proof
        mistakes = proof.mistakes(items, goal.threshold)
        met = mistakes <= goal.allowed(items)
        return Guarantee(
            target=goal.accuracy,
            confidence=goal.confidence,
            budget=goal.budget,
            met=met,
            accuracy=max(1 - mistakes / items, goal.accuracy * met) if items else 1.0,
            items=items,
            checked=len(state.log.answers) - proof.without_class,
            labels_used=self._labels_used(),
            labels_left=0 if met else self._labels_left(goal),
            obstacle=None if met else self._obstacle(goal),
        )

    def _labels_used(self) -> int:
        return self._state.log.spent + self._state.log.target_spent

    def _labels_allowed(self) -> float:
        """What is left under the cap, after the open queries."""
        goal = self._progress().goal
        if goal is None or goal.budget is None:
            return np.inf
        return goal.budget - self._labels_used() - len(self._state.log.open)

    def _shortfall(self) -> Shortfall | None:
        """None if there is no cause to open another query."""
        progress, items = self._progress(), len(self._state.items)
        if progress.goal is None or self._obstacle(progress.goal) or self._labels_allowed() <= 0:
            return None
        return progress.shortfall(progress.goal, items, hopeful=True)

    def _obstacle(self, goal: Goal) -> str | None:
        lost, allowed = self._progress().unanswerable(), goal.allowed(len(self._state.items))
        if lost > allowed:
            return (
                f"{lost:,} of the items were skipped, erased or called wrong without a class. They "
                f"count as mistakes, and the target allows {allowed:,}. Give them their class on "
                "the History page, or lower the target. To be asked about the skipped items once "
                "more, set the target again."
            )
        if goal.budget is not None and self._labels_used() >= goal.budget:
            return f"The budget of {goal.budget:,} labels is spent. Raise it to go on."
        return None

    def _labels_left(self, goal: Goal, fresh: Suggestions | None = None) -> int:
        progress, items = self._progress(), len(self._state.items)
        waiting, askable = len(self._state.log.open), progress.askable(items)
        shortfall = progress.shortfall(goal, items, hopeful=True)
        if shortfall is None:
            return max(waiting, 1) if progress.shortfall(goal, items) else 0
        gaining = max(goal.allowed(items) + 1 - progress.unanswerable(), 1)
        lacking = shortfall.lacking if np.isfinite(shortfall.lacking) else goal.threshold
        work = progress.review.work(Shortfall(lacking, gaining), askable, fresh)
        return waiting + max(round(work), 1)

    def _inputs_due(self) -> Inputs | None:
        """What the next plan is to learn from, if it is time for one."""
        state, progress = self._state, self._progress()
        plan, items, answers = progress.review.plan, len(state.items), len(state.log.answers)
        if progress.goal is None or not items:
            return None
        if plan is None:
            return inputs_of(state)
        taught, due = relearn_at(plan.labels)
        arrived = items - len(plan.suggested)
        if not (progress.outdated or arrived or answers >= due) or not self._shortfall():
            return None
        # Items that are not in the plan count as mistakes, so few may wait for the next one.
        room = progress.goal.allowed(items) - progress.unanswerable()
        if progress.outdated or arrived > room / 4 or answers >= relearn_at(taught)[0]:
            return inputs_of(state)
        return inputs_of(state, taught) if answers >= due else None

    def _learn_ahead(self) -> None:
        if plan := self._progress().review.plan:
            taught = relearn_at(plan.labels)[0]
            if self._learning_from != taught <= len(self._state.log.answers):
                self._learning_from = taught
                self._relearner.start(inputs_of(self._state, taught))

    def _replan(self, inputs: Inputs) -> None:
        state, fresh = self._state, self._relearner.now(inputs)
        with state.writing():
            progress = self._progress()
            if progress.goal is None or self._inputs_due() is None:
                return  # another annotator was quicker
            planned = len(progress.review.proof.best)
            if planned > inputs.items or inputs.revision != state.coding.revision:
                return  # the items or the classes changed meanwhile
            plan = progress.review.next_plan(
                fresh,
                progress.askable(len(state.items))[: inputs.items],
                inputs.answers,
                progress.shortfall(progress.goal, planned, hopeful=True),
            )
            state.append(records.plan_event(plan, len(state.log.queries), state.coding))

    def _hand_out(self, annotator: str, count: int, lease_seconds: float) -> list[Query]:
        state, asked = self._state, self._waiting(annotator)[:count]
        while len(asked) < count and self._played() and (shortfall := self._shortfall()):
            progress = self._progress()
            # Too many items may lie outside the pool, such as those of withdrawn queries.
            progress.outdated |= shortfall.gaining <= 0
            if progress.outdated:
                break
            asked.append(self._open(progress.review.pick(shortfall, self._labels_allowed())))
        self._learn_ahead()
        return [queries.lease(state, record, annotator, lease_seconds) for record in asked]

    def _played(self) -> bool:
        """The strategy goes first, so that no round is predicted with its label known."""
        return self._state.played == len(self._state.items)

    def _waiting(self, annotator: str) -> list[QueryRecord]:
        """The open queries that the annotator holds, and then those that nobody does."""
        state, now = self._state, time.time()
        # By id, so that those which an undo has reopened come before the later ones.
        waiting = [query for _, query in sorted(state.log.open.items()) if query.purpose]
        leases = journal.leases(state.database, state.id) if waiting else {}
        own = set(queries.held_by(leases, annotator))
        free = [
            query
            for query in waiting
            if query.id not in own
            and (query.id not in leases or leases[query.id].expires_at <= now)
        ]
        return [query for query in waiting if query.id in own] + free

    def _open(self, pick: Pick) -> QueryRecord:
        state, position = self._state, pick.position
        suggested = int(self._progress().review.proof.best[position])
        row = state.items.table(position, position + 1)
        votes = np.array([row[pred_column(model)][0].as_py() for model in state.layout.models])
        backers = np.flatnonzero(votes == suggested)
        record = QueryRecord(
            position=position,
            sweep=0,
            item_id=str(row["id"][0].as_py()),
            model=int(backers[0]) if len(backers) else NONE,
            prediction=suggested,
            probability=1.0,
            propensity=1.0,
            model_weights=np.full(len(votes), 1 / len(votes), "<f4").tobytes(),
            purpose="review" if pick.ticket is None else "audit",
            detail=records.pick_detail(pick),
        )
        state.append_queries(record)
        return state.log.queries[state.log.last_query]

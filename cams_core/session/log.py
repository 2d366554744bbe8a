"""What a session's queries and events add up to."""

from dataclasses import dataclass, replace
from functools import cached_property

from cams_core.session.store.journal import Event, QueryRecord
from cams_core.strategies.arrays import NONE
from cams_core.streams.names import class_key


@dataclass(frozen=True)
class Answer:
    position: int
    label: int  # NONE for a bare "wrong"
    query: QueryRecord | None  # None for a label that the user brought
    classes: int  # how many there were when it was given
    annotator: str
    at: float
    corrected: Event | None = None  # the last correction; `label` is then that one's
    first_label: int = NONE  # as `annotator` gave it, before any correction

    @cached_property
    def lesson(self) -> tuple[int, int, int, int]:
        """All that a strategy's learning from it depends on."""
        return self.position, self.label, self.query.id if self.query else 0, self.classes


@dataclass(frozen=True)
class FurtherPass:
    number: int
    stop: int  # it covers the positions before this
    spent_before: int


class Log:
    def __init__(self, classes: tuple[str, ...], budget: int) -> None:
        self.classes = list(classes)
        self.budget = budget
        self.queries: dict[int, QueryRecord] = {}
        self.events: list[Event] = []
        self.open: dict[int, QueryRecord] = {}
        self.openings: dict[int, int] = {}  # query → how often it has been reopened
        self.outcomes: dict[int, Event] = {}  # query → the event that settles it, in their order
        self.answers: dict[int, Answer] = {}  # position → its standing answer, in their order
        self.second_opinions: dict[int, Answer] = {}  # by position
        self.skipped: set[int] = set()  # positions
        self.asked_on_arrival: set[int] = set()  # positions queried in the first pass
        self.spent = 0
        self.further_pass: FurtherPass | None = None
        self._codes = {class_key(name): code for code, name in enumerate(classes)}

    @property
    def last_query(self) -> int:
        return next(reversed(self.queries), 0)

    @property
    def last_event(self) -> int:
        return self.events[-1].id if self.events else 0

    @property
    def committed(self) -> int:
        """The budget that is spent, or reserved by open queries."""
        return self.spent + len(self.open)

    def code_of(self, name: str) -> int | None:
        return self._codes.get(class_key(name))

    def name_of(self, code: int) -> str | None:
        return None if code == NONE else self.classes[code]

    def add_query(self, query: QueryRecord) -> None:
        self.queries[query.id] = self.open[query.id] = query
        self.openings[query.id] = 0
        if not (query.sweep or query.second_opinion):
            self.asked_on_arrival.add(query.position)

    def apply(self, event: Event) -> None:
        self.events.append(event)
        match event:
            case Event(kind="answer" | "skip" | "withdraw", query_id=int(query_id)):
                self._settle(self.open.pop(query_id), event)
            case Event(kind="undo", query_id=int(query_id)):
                self._reopen(self.queries[query_id])
            case Event(kind="correct", position=int(position)):
                self.answers[position] = replace(
                    self.answers[position], label=self._label(event), corrected=event
                )
            case Event(kind="known", position=int(position)):
                self.answers[position] = self._answer(position, None, event)
            case Event(kind="class", label=str(name)):
                self._codes[class_key(name)] = len(self.classes)
                self.classes.append(name)
            case Event(kind="budget", amount=int(budget)):
                self.budget = budget
            case Event(kind="pass", position=int(stop), amount=int(spent)):
                number = self.further_pass.number + 1 if self.further_pass else 1
                self.further_pass = FurtherPass(number, stop, spent)

    def _settle(self, query: QueryRecord, event: Event) -> None:
        self.outcomes[query.id] = event
        if event.kind == "answer":
            self.spent += 1
            self._answers_like(query)[query.position] = self._answer(query.position, query, event)
        elif event.kind == "skip" and not query.second_opinion:
            self.skipped.add(query.position)

    def _reopen(self, query: QueryRecord) -> None:
        outcome = self.outcomes.pop(query.id)
        self.open[query.id] = query
        self.openings[query.id] += 1
        if outcome.kind == "answer":
            self.spent -= 1
            del self._answers_like(query)[query.position]
        elif not query.second_opinion:
            self.skipped.discard(query.position)

    def _answers_like(self, query: QueryRecord) -> dict[int, Answer]:
        return self.second_opinions if query.second_opinion else self.answers

    def _answer(self, position: int, query: QueryRecord | None, event: Event) -> Answer:
        label, classes = self._label(event), len(self.classes)
        return Answer(position, label, query, classes, event.annotator, event.at, None, label)

    def _label(self, event: Event) -> int:
        return NONE if event.label is None else self._codes[class_key(event.label)]

"""What a strategy learns from: the answers that stand and the changes noticed, in their order."""

from collections.abc import Iterator
from dataclasses import dataclass

from cams_core.session.store.journal import Event, QueryRecord
from cams_core.strategies.arrays import NONE
from cams_core.strategies.base import Change


@dataclass(frozen=True)
class Answer:
    """An item's label as it stands."""

    position: int
    label: int  # NONE for a bare "wrong"
    query: QueryRecord | None  # None for a label that the user brought
    classes: int  # how many there were when it was given
    annotator: str
    at: float
    corrected: Event | None = None  # the last correction; `label` is then that one's
    first_label: int = NONE  # as `annotator` gave it, before any correction
    late: bool = False  # truth that arrived unasked after the round was played
    surplus: bool = False  # late truth about more mistakes than is likely; see late_truth.py

    @property
    def is_evidence(self) -> bool:
        """A target's answers are not: they are picked by the models' own suggestions."""
        return not (self.query and (self.query.purpose or self.query.second_opinion))

    @property
    def teaches(self) -> bool:
        return self.is_evidence and not self.surplus


Lesson = Answer | Change


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Lessons:
    """A linked list from the last lesson back, so adding to it and comparing take constant time.

    In a session that was opened from a checkpoint, it ends early at a link that has only a digest.
    """

    digest: int = 0  # of all that a strategy's state depends on
    count: int = 0
    last: Lesson | None = None
    earlier: "Lessons | None" = None

    def then(self, lesson: Lesson) -> "Lessons":
        if isinstance(lesson, Change):
            facts: tuple[int, ...] = lesson.position, lesson.since, lesson.model, lesson.retired
        else:
            query_id = lesson.query.id if lesson.query else 0
            facts = lesson.position, lesson.label, query_id, lesson.classes
        return Lessons(hash((self.digest, *facts)), self.count + 1, lesson, self)

    def replacing(self, old: Answer, new: Answer | None) -> "Lessons":
        """With `new` in the place of `old`, or without `old`."""
        later: list[Lesson | None] = []
        for link in self.backwards():
            if link.last is old and (lessons := link.earlier):
                for lesson in filter(None, [new, *reversed(later)]):
                    lessons = lessons.then(lesson)
                return lessons
            later.append(link.last)
        return self

    def backwards(self) -> Iterator["Lessons"]:
        link: Lessons | None = self
        while link:
            yield link
            link = link.earlier

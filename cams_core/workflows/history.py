"""A session's answers for the History page: searched, and a page at a time."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow.compute as pc

from cams_core.session import views
from cams_core.session.log import Answer
from cams_core.session.session import Session
from cams_core.session.state import State
from cams_core.streams.names import SHOWN

PAGE_SIZE = 10


@dataclass(frozen=True)
class Listed:
    round: int
    item: dict[str, Any]
    context: dict[str, Any]
    label: str | None  # None for a bare "wrong"
    model: str | None  # these two as the person was asked; None for a known label
    prediction: str | None
    annotator: str
    at: datetime
    known: bool
    corrected: bool
    first_label: str | None


@dataclass(frozen=True)
class Page:
    answers: list[Listed]
    number: int  # from 1
    pages: int
    matches: int


def answer_page(session: Session, number: int = 1, search: str = "") -> Page:
    """Newest first; a correction does not move an answer. Past the end is the last page."""
    state = session.state
    with state.reading():
        answers = list(reversed(state.log.answers.values()))
        if search := search.strip():
            answers = _matching(state, answers, search)
        pages = max(-(-len(answers) // PAGE_SIZE), 1)
        number = min(max(number, 1), pages)
        shown = answers[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
        return Page([_listed(state, answer) for answer in shown], number, pages, len(answers))


def _matching(state: State, answers: list[Answer], search: str) -> list[Answer]:
    """Whatever the letter case: in the id, text, file names, categories, label or annotator."""
    items = state.items.take(np.array([answer.position for answer in answers], int))
    found = np.zeros(len(answers), bool)
    for name in {"id", *SHOWN, *state.layout.categories}.intersection(items.column_names):
        hits = pc.match_substring(items[name], search, ignore_case=True)
        found |= hits.fill_null(False).to_numpy()
    wanted = search.casefold()

    def names(answer: Answer) -> tuple[str, str]:
        return state.log.name_of(answer.label) or "", (answer.corrected or answer).annotator

    return [
        answer
        for answer, hit in zip(answers, found, strict=True)
        if hit or any(wanted in name.casefold() for name in names(answer))
    ]


def _listed(state: State, answer: Answer) -> Listed:
    layout, log, query = state.layout, state.log, answer.query
    item, last = views.item(state, answer.position), answer.corrected or answer
    context = (*layout.categories, *layout.numbers)
    return Listed(
        round=answer.position + 1,
        item=item,
        context={name: item[name] for name in context if item[name] is not None},
        label=log.name_of(answer.label),
        model=(*layout.models, None)[query.model] if query else None,
        prediction=log.name_of(query.prediction) if query else None,
        annotator=last.annotator,
        at=datetime.fromtimestamp(last.at, UTC),
        known=query is None,
        corrected=answer.corrected is not None,
        first_label=log.name_of(answer.first_label),
    )

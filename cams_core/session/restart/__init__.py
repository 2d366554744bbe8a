"""Starts a session anew on the same items, keeping the labels that were paid for."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from cams_core.errors import InputWarning
from cams_core.selection import engine
from cams_core.session import views
from cams_core.session.catalog import Store
from cams_core.session.log import Answer
from cams_core.session.restart.more_experts import Warn, with_more_experts
from cams_core.session.session import Session
from cams_core.session.store import sessions
from cams_core.session.store.journal import Event
from cams_core.strategies.arrays import NONE, Codes
from cams_core.streams.load.sources import Source


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=3)


def restart(
    store: Store,
    old: str,
    new: str,
    *,
    add: Source | Sequence[Source] | None = None,
    reading: Mapping[str, Any] | None = None,
    warn: Warn = _warn,
    **changes: Any,
) -> Session:
    """A new session with the old one's items, media, settings and labels. The old one stays.

    `add` holds more models or policies for these items, read with the `reading` arguments of
    `read_stream`. `changes` are arguments of `Store.create`, such as `strategy`.
    """
    state = store.open(old).state
    sessions.require_free(store.database, new.strip())
    with state.reading():
        stream, input_rows, profile = views.stream(state), views.input_rows(state), state.profile
        answers = list(state.log.answers.values())
        settings: dict[str, Any] = asdict(state.settings) | {"budget": state.log.budget} | changes
    labels = [answer for answer in answers if answer.label != NONE]
    if len(labels) < len(answers):
        warn(
            f"{len(answers) - len(labels):,} answer(s) said only that a prediction was wrong. They "
            f"name no class, so they stay in {old!r} alone, where the History page can add one."
        )
    if add is not None:
        stream = with_more_experts(stream, add, reading or {}, warn)
    # A store of its own, so that `store` remembers no session that was rolled back.
    draft = Store(store.path)
    with draft.database.write():
        session = draft.create(new, stream, **settings)
        session.set_team(guidelines=profile.guidelines, second_share=profile.second_share)
        _bring(session, labels, input_rows)
        name = session.name
    return store.open(name)


def _bring(session: Session, answers: list[Answer], input_rows: Codes) -> None:
    """Each label keeps who last gave it, and when."""
    state = session.state
    with state.writing():
        positions = np.argsort(engine.play_order(state.settings, len(input_rows)))[input_rows]
        events = []
        for answer in answers:
            last, position = answer.corrected or answer, int(positions[answer.position])
            label = state.log.name_of(answer.label)
            events.append(
                Event("known", last.annotator, position=position, label=label, at=last.at)
            )
        state.append(*events)

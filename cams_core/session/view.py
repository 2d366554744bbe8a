"""What code outside this package may read of a session."""

import time
from collections.abc import Mapping, Sequence, Set
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cams_core.selection.budget import Budget
from cams_core.selection.evidence import Evidence, PlayedRounds
from cams_core.selection.settings import Settings
from cams_core.session import outcomes, playing, views
from cams_core.session.lessons import Answer
from cams_core.session.state import State
from cams_core.session.store import journal
from cams_core.session.store.journal import Event, QueryRecord
from cams_core.session.tally import FurtherPass
from cams_core.strategies.arrays import Codes, Floats
from cams_core.strategies.batch import Batch
from cams_core.streams.layout import Layout
from cams_core.streams.stream import Stream


class ItemsView(Protocol):
    """The items by position, which is the round less one."""

    @property
    def has_truth(self) -> bool:
        """Whether any item came with a `label`."""

    def __len__(self) -> int: ...

    def table(self, start: int, stop: int) -> pa.Table:
        """The coded rows from `start` up to `stop`."""

    def take(self, positions: Codes) -> pa.Table:
        """The coded rows at these positions."""

    def batch(self, start: int, stop: int) -> Batch:
        """The rows from `start` up to `stop`, as a strategy sees them."""

    def truth(self, start: int, stop: int) -> Codes:
        """The stream's own `label` column. It must never reach a strategy."""


class LogView:
    """What the queries and events add up to. Nothing can be changed through it."""

    def __init__(self, state: State) -> None:
        log = self._log = state.log
        self.events: Sequence[Event] = log.events
        # By query id, oldest first:
        self.queries: Mapping[int, QueryRecord] = MappingProxyType(log.queries)
        self.open: Mapping[int, QueryRecord] = MappingProxyType(log.open)
        self.outcomes: Mapping[int, Event] = MappingProxyType(log.outcomes)
        # By position:
        self.answers: Mapping[int, Answer] = MappingProxyType(log.answers)
        self.second_opinions: Mapping[int, Answer] = MappingProxyType(log.second_opinions)
        self.skipped: Mapping[int, Event] = MappingProxyType(log.skipped)
        self.asked_on_arrival: Set[int] = log.asked_on_arrival
        self.further_pass: FurtherPass | None = log.further_pass

    def name_of(self, code: int) -> str | None:
        """The class with that code, or None for no class."""
        return self._log.name_of(code)

    def class_of(self, event: Event) -> str | None:
        """Today's name of the class that the event gave. None if it gave none, or that has gone."""
        code = self._log.coding.code_of(event.label, event.id) if event.label else None
        return None if code is None else self.name_of(code)


class SessionView:
    """One consistent reading of a session. It is valid only inside `with session.view()`."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.id: int = state.id
        self.settings: Settings = state.settings
        self.layout: Layout = state.layout  # with today's classes and models
        self.guidelines: str = state.profile.guidelines
        self.second_share: float = state.profile.second_share
        self.items: ItemsView = state.items

    @property
    def log(self) -> LogView:
        """Every query, event and answer."""
        return LogView(self._state)

    @property
    def budget(self) -> Budget:
        """The labels that are granted, spent, reserved and left."""
        return self._state.budget

    @property
    def played(self) -> int:
        """The number of rounds played."""
        return self._state.played

    @property
    def pass_position(self) -> int | None:
        """How many items the further pass has gone over. None if there is none, or it has not."""
        further = self._state.tally.further_pass
        last = further and self._state.last_segment(further.number)
        return last.stop if last else None

    @property
    def erased(self) -> Set[int]:
        """The positions of the items whose content was erased."""
        return frozenset(self._state.coding.erased)

    @property
    def can_play(self) -> bool:
        """Whether `ask` would play more rounds now."""
        return playing.playable(self._state) is not None

    @property
    def rounds(self) -> NDArray[np.void]:
        """Per played round: model, prediction, probability and risk."""
        return _frozen(self._state.history().rounds)

    @property
    def marks(self) -> NDArray[np.void]:
        """Points for charts: round, weights, judged, mistakes and expert_mistakes."""
        return _frozen(self._state.history().marks)

    @property
    def class_slots(self) -> tuple[list[tuple[str, str | None]], int]:
        """Each class there has been as (first name, name now), and how many came with the stream.

        The name now is None after a merge or removal. A class keeps its place in this list.
        """
        coding, first = self._state.coding, len(self._state.definition.layout.classes)
        return list(zip(coding.first_names, coding.names, strict=True)), first

    def item(self, position: int) -> dict[str, Any]:
        """That row by column, with names for codes, None for an empty cell, and no truth."""
        return views.item(self._state, position)

    def holders(self) -> dict[int, str]:
        """Who holds each open query that is held, by query id."""
        leases, now = journal.leases(self._state.database, self.id), time.time()
        return {key: lease.annotator for key, lease in leases.items() if lease.expires_at > now}

    def second_opinions_due(self) -> list[Answer]:
        """The answers that were drawn for a second person and still wait for one."""
        return self._state.second_opinions_due()

    def prepare_strategy(self) -> None:
        """Load the strategy and let it learn the answers, so that the next `ask` need not."""
        self._state.ready_learner().after(self._state.tally.lessons)

    def latest_weights(self) -> Floats | None:
        """The experts' weights given the answers since the last played round, if there are any."""
        return views.latest_weights(self._state)

    def played_rounds(self, last: int | None = None) -> PlayedRounds:
        """Each played round's prediction and query probability, and the queries' outcomes."""
        return outcomes.played_rounds(self._state, last)

    def evidence(self) -> Evidence:
        """All that estimates may use."""
        return outcomes.evidence(self._state)

    def stream(self) -> Stream:
        """Every item, in input order."""
        return views.stream(self._state)

    def input_rows(self) -> Codes:
        """Per position, the item's row in the input."""
        return views.input_rows(self._state)


def _frozen(array: NDArray[np.void]) -> NDArray[np.void]:
    view = array.view()
    view.flags.writeable = False
    return view

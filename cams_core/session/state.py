"""A session's copy of the store, brought up to date at the start of every transaction."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace

from cams_core.session.history import History
from cams_core.session.items import StoredItems
from cams_core.session.learner import Learner, sampled_items
from cams_core.session.log import Log
from cams_core.session.store import journal, segments, sessions
from cams_core.session.store.database import Database
from cams_core.session.store.journal import Event
from cams_core.session.store.segments import Segment
from cams_core.streams.layout import Layout


class State:
    """Use its parts only inside `reading()` or `writing()`. Those nest, and hold its lock."""

    def __init__(self, database: Database, session_id: int) -> None:
        self.database, self.id = database, session_id
        self.definition = sessions.definition(database, session_id)
        self.settings = self.definition.settings
        self.experts = len(self.definition.layout.experts)
        self._lock = threading.RLock()
        self._depth = 0
        self._learner: Learner | None
        self._forget()

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction(self.database.read())

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction(self.database.write())

    @property
    def layout(self) -> Layout:
        """With the classes that have been added since the start."""
        return replace(self.definition.layout, classes=tuple(self.log.classes))

    @property
    def budget(self) -> int:
        return self.log.budget + int(self.settings.earned(len(self.items)))

    @property
    def played(self) -> int:
        last = self.last_segment(0)
        return last.stop if last else 0

    def last_segment(self, sweep: int) -> Segment | None:
        if sweep not in self._last_segments:
            self._last_segments[sweep] = self.segment_at(len(self.items), sweep)
        return self._last_segments[sweep]

    def segment_at(self, position: int, sweep: int = 0) -> Segment | None:
        return segments.holding(self.database, self.id, self.experts, sweep, position)

    def history(self) -> History:
        self._history.sync()
        return self._history

    def learner(self, position: int) -> Learner:
        sampled = sampled_items(self.definition, position)
        if self._learner is None or self._learner.sampled != sampled:
            self._learner = Learner(self.definition, self.items, sampled)
        return self._learner

    def adopt(self, learner: Learner) -> None:
        self._learner = learner

    def append(self, *events: Event) -> None:
        journal.append_events(self.database, self.id, events)
        self.sync_log()

    def record(self, segment: Segment) -> None:
        segments.insert(self.database, self.id, segment)
        self._last_segments[segment.run_state.sweep] = segment

    def sync_log(self) -> None:
        for query in journal.queries_since(self.database, self.id, self.log.last_query):
            self.log.add_query(query)
        for event in journal.events_since(self.database, self.id, self.log.last_event):
            self.log.apply(event)

    @contextmanager
    def _transaction(self, transaction: AbstractContextManager) -> Iterator[None]:
        # The store's lock comes first, so that a writer who waits for it holds no reader up.
        with ExitStack() as open_transaction:
            db = open_transaction.enter_context(transaction)
            with self._lock:
                self._depth += 1
                changes, wrote = db.conn.total_changes, False
                try:
                    with open_transaction.pop_all():  # it must end before our lock is let go
                        try:
                            if self._depth == 1:
                                self._sync()
                            yield
                        finally:
                            wrote = db.conn.total_changes > changes
                except BaseException:
                    # The store has rolled back, so what was read since the first write is untrue.
                    if wrote and self._depth == 1:
                        self._forget()
                    raise
                finally:
                    self._depth -= 1

    def _sync(self) -> None:
        self.profile = sessions.profile(self.database, self.id)
        self._last_segments.clear()
        self.items.sync()
        self.sync_log()

    def _forget(self) -> None:
        layout = self.definition.layout
        self.log = Log(layout.classes, self.settings.budget)
        self.items = StoredItems(self.database, self.id, layout)
        self._history = History(self.database, self.id, self.experts)
        self._last_segments: dict[int, Segment | None] = {}
        self._learner = None

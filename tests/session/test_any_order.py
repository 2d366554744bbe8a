"""Any order of ask, tell, skip, undo, add and reopen, against a plain account of what was done."""

import tempfile
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from cams_core import Store
from cams_core.errors import ConflictError
from cams_core.workflows.team import team_of
from tests.made_streams import make_frame, make_stream

people = st.sampled_from(["ana", "ben", "cy"])
labels = st.sampled_from(["c0", "c1", "new"])


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.path = Path(self.stack.enter_context(tempfile.TemporaryDirectory()), "cams.db")
        self.stack.enter_context(patch("cams_core.session.checkpointing.EVERY", 2))
        self.seen = []  # every query handed out, stale ones included
        self.settled = {}  # query id → (query, label or None for a skip)
        self.batches = []
        self.played = []

    def teardown(self):
        self.stack.close()

    @initialize(
        live=st.booleans(),
        budget=st.integers(1, 8),
        share=st.sampled_from([0, 0.5, 1]),
        strategy=st.sampled_from(["cams", "cams-plus"]),
    )
    def create(self, live, budget, share, strategy):
        store, self.live = Store(self.path), live
        self.stack.enter_context(store.database.held_open())
        options = {"live": True, "rate": 200} if live else {}
        self.session = store.create("s", make_stream(12), strategy, budget, **options)
        self.session.set_team(second_share=share)
        self.other = Store(self.path).open("s")

    @rule(name=people, walks_away=st.booleans())
    def ask(self, name, walks_away):
        if query := self.session.ask(name, lease_seconds=0 if walks_away else 300):
            assert query.id not in self.settled
            assert walks_away or self.other.ask(name) == query
            self.seen.append(query)
            self.check_second(query)

    def check_second(self, query):
        firsts = [q for q, label in self.settled.values() if label and not q.second_opinion]
        earlier = [first.annotator for first in firsts if first.round == query.round]
        assert len(earlier) == query.second_opinion
        assert query.annotator not in earlier

    @rule(name=people, label=st.none() | labels)
    def ask_and_settle(self, name, label):
        if query := self.session.ask(name):
            self.check_second(query)
            self.seen.append(query)
            self.settle(query, label)

    @precondition(lambda self: self.seen)
    @rule(back=st.integers(1, 4), label=st.none() | labels)
    def settle_late(self, back, label):
        query = self.seen[-min(back, len(self.seen))]
        reopened = any(each.id == query.id and each.opening > query.opening for each in self.seen)
        if query.id in self.settled or reopened:
            with pytest.raises(ConflictError):
                self.settle(query, label)
            return
        try:
            self.settle(query, label)
        except ConflictError as error:
            assert "withdrawn" in str(error)

    def settle(self, query, label):
        if label:
            self.session.tell(query, label)
        else:
            self.session.skip(query)
        self.settled[query.id] = query, label

    @rule(name=people, given=st.lists(st.none() | labels, min_size=2, max_size=4))
    def settle_a_page(self, name, given):
        page = list(zip(self.session.ask_many(len(given), name), given, strict=False))
        assert self.session.tell_many(page) == len(page)
        assert self.other.tell_many(page) == 0
        self.seen += [query for query, _ in page]
        self.settled |= {query.id: (query, label) for query, label in page}

    @rule(name=people)
    def undo(self, name):
        undoable = self.other.next_undo(name)
        with suppress(ConflictError):  # a skip whose budget has gone
            if query := self.session.undo(name):
                with self.other.view() as view:
                    reopened = [each for each in self.settled if each in view.log.open]
                assert len(reopened) == undoable.count and query.id == undoable.query_id
                for each in reopened:
                    before = self.settled.pop(each)[0]
                    assert before.annotator == name
                    self.seen.append(replace(before, opening=before.opening + 1))

    @rule(more=st.integers(1, 3))
    def raise_the_budget(self, more):
        self.session.set_budget(self.session.status().budget + more)

    @rule()
    def add_a_model(self):
        self.other.add_model(f"m{len(self.other.models)}", {"i0": "c0"})

    @precondition(lambda self: self.live)
    @rule(count=st.integers(1, 12), again=st.booleans())
    def add(self, count, again):
        if again and self.batches:
            rows, first = self.batches[count % len(self.batches)]
            assert self.session.add(rows) == first
            return
        rows = make_frame(count, seed=len(self.batches))
        rows["id"] = rows["id"] + f"-{len(self.batches)}"
        self.batches.append((rows, self.session.add(rows)))

    @rule()
    def reopen(self):
        self.session, self.other = Store(self.path).open("s"), self.session

    @invariant()
    def the_store_holds_what_was_done(self):
        status = self.session.status()
        assert status == self.other.status() == Store(self.path).open("s").status()
        assert status.labels_used + status.open_queries <= status.budget
        assert status.items == 12 + sum(len(rows) for rows, _ in self.batches)
        given = [(query, label) for query, label in self.settled.values() if label]
        assert status.labels_used == len(given) == team_of(self.session).people["labels"].sum()

        rounds = self.session.rounds()
        labeled = rounds.dropna(subset="label")
        firsts = [(query.round, label) for query, label in given if not query.second_opinion]
        assert list(zip(labeled["round"], labeled["label"], strict=True)) == sorted(firsts)
        facts = rounds[["model", "prediction", "query_probability"]].to_numpy().tolist()
        assert facts[: len(self.played)] == self.played
        self.played = facts


TestTeam = pytest.mark.slow(Team.TestCase)
TestTeam.settings = settings(max_examples=8, stateful_step_count=25)

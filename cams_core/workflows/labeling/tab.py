"""One browser tab's side of a session: takes its actions, and says what to show."""

import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from cams_core.errors import NOT_SAVED, CamsError, ConflictError, InputError, message_for
from cams_core.selection.results.style import expert_colours
from cams_core.session.lookahead import REACH
from cams_core.session.queries import Query, Undoable
from cams_core.session.session import LEASE_SECONDS, Session
from cams_core.session.view import SessionView
from cams_core.workflows.labeling import cards
from cams_core.workflows.labeling.keys import keyed_classes
from cams_core.workflows.labeling.live_charts import Chart, live_charts
from cams_core.workflows.labeling.summary import labels_used, summary
from cams_core.workflows.target import target_progress

STAND_IN = "label column"  # the annotator of the answers that autoplay gives
# An owner lands on this page on the way to the others, and must not hold the team up by that.
VISIT_SECONDS = 20.0
_STRAIGHT = REACH  # rounds per action, so that a long run shows its progress
_NO_PREDICTION = {"model": None, "colour": None, "prediction": None}


class LabelingTab:
    """With `blind`, its views hold no prediction that the question itself does not need."""

    def __init__(
        self, session: Session, annotator: str, is_owner: bool, blind: bool = False
    ) -> None:
        self.session, self.annotator, self.is_owner = session, annotator, is_owner
        self.blind = blind
        self.query: Query | None = None
        self._id = uuid.uuid4().hex
        self._done: object = None
        self._notice: dict[str, str] | None = None
        self._rounds = _STRAIGHT
        self._labeling_until = 0.0
        self._cached: dict[str, tuple[object, Any]] = {}

    def act(self, action: Mapping[str, Any]) -> None:
        """Streamlit may deliver an action twice; it takes effect once."""
        if action["nonce"] == self._done:
            return
        self._done, self.blind = action["nonce"], bool(action.get("blind", self.blind))
        if action["kind"] == "blind":
            return
        self.query, self._rounds = None, 1 if action.get("stepping") else _STRAIGHT
        try:
            if said := self._do(action):
                self._notice = {"kind": "saved", "text": said}
        except CamsError as error:
            self._notice = {"kind": "error", "text": message_for(error, self.is_owner)}

    def view(self) -> dict[str, Any]:
        """Plays the rounds that the last action allows, so showing it again moves nothing."""
        session, notice, stuck = self.session, self._notice, False
        try:
            self.query = self._still_shown() or self._ask()
        except CamsError as error:
            cause = message_for(error, self.is_owner).removeprefix(NOT_SAVED)
            text = f"Your earlier answers are saved, but the stream cannot go on. {cause}"
            self.query, notice, stuck = None, {"kind": "error", "text": text}, True
        guarantee = session.guarantee()
        with session.view() as view:
            status, undo = session.status(), session.next_undo(self.annotator)
            shown: dict[str, Any] = {
                "labeling": self._id,
                "done": self._done,
                "notice": notice,
                "status": asdict(status),
                "progress": labels_used(status),
                "target": guarantee and asdict(target_progress(guarantee)),
                "classes": keyed_classes(view),
                "guidelines": view.guidelines,
                "undo": undo and _undo_button(undo),
                "owner": self.is_owner,
                "blind": self.blind,
                "canAutoplay": self.is_owner and view.items.has_truth,
            }
            if self.query:
                shown |= self._asking(view, self.query)
            elif view.can_play and not stuck:
                shown |= self._passing(view)
            elif status.finished and not status.live:
                shown |= {"stage": "finished"}
            else:
                shown |= {"stage": "waiting", "cause": cards.why_waiting(view, self.annotator)}
            on_screen = shown.get("card", {}).get("round")
            shown["recent"] = [] if self.blind else cards.recent(session, view, on_screen)
        if shown["stage"] == "finished":
            shown["summary"] = self._until_changed(summary)
        return shown

    def charts(self) -> list[Chart]:
        """The live charts. Only an owner's show the true loss."""
        charts: list[Chart] = self._until_changed(live_charts)
        return charts

    def leave(self) -> None:
        """Frees the query on screen for the others."""
        if self.query:
            with suppress(CamsError):  # the lease ends by itself too
                self.session.release(self.annotator)

    def _still_shown(self) -> Query | None:
        """A query that another tab has settled stays, so that no key lands on an unseen item."""
        if (query := self.query) is None:
            return None
        with suppress(ConflictError):
            return self.session.query(query.id, query.opening, self.annotator)
        with self.session.view() as view:
            outcome = view.log.outcomes.get(query.id)
        return None if outcome and outcome.kind == "withdraw" else query

    def _ask(self) -> Query | None:
        rounds, self._rounds = self._rounds, 0
        is_visiting = self.is_owner and time.time() > self._labeling_until
        lease = VISIT_SECONDS if is_visiting else LEASE_SECONDS
        return self.session.ask(self.annotator, max_rounds=rounds, lease_seconds=lease)

    def _until_changed(self, make: Callable[[Session, bool], Any]) -> Any:
        """An open page is drawn every few seconds, mostly with nothing new."""
        version, name = self.session.version(), make.__name__
        if self._cached.get(name, (None,))[0] != version:
            self._cached[name] = version, make(self.session, self.is_owner)
        return self._cached[name][1]

    def _asking(self, view: SessionView, query: Query) -> dict[str, Any]:
        card = cards.card(self.session, view, query.round, query.model_weights)
        reason = cards.reason(view.settings.strategy, query, card["votes"])
        card |= _followed(view, query.model, query.prediction, query.probability)
        if query.purpose:  # a target's choice owes nothing to the weights or to a draw
            card |= {"probability": None}
        return {
            "stage": "query",
            "query": {"id": query.id, "opening": query.opening, "rightWrong": query.right_wrong},
            "card": self._visible(card, keep_prediction=query.right_wrong),
            "reason": None if self.blind else reason,
        }

    def _passing(self, view: SessionView) -> dict[str, Any]:
        if not (last := view.pass_position or view.played):
            return {"stage": "passing"}
        models, played = view.layout.models, view.rounds[last - 1]
        weights = self.session.replay(last).decisions().model_weights[0].tolist()
        card = cards.card(self.session, view, last, dict(zip(models, weights, strict=True)))
        card |= _followed(
            view,
            (*models, None)[played["model"]],
            view.log.name_of(played["prediction"]),
            float(played["probability"]),
        )
        further = view.log.further_pass is not None
        return {"stage": "passing", "card": self._visible(card), "furtherPass": further}

    def _visible(self, card: dict[str, Any], keep_prediction: bool = False) -> dict[str, Any]:
        if not self.blind:
            return card
        hidden: dict[str, Any] = {"votes": [], "probability": None}
        return card | hidden | ({} if keep_prediction else _NO_PREDICTION)

    def _do(self, action: Mapping[str, Any]) -> str | None:
        session, kind = self.session, action["kind"]
        if kind == "advance":
            return None
        self._labeling_until = time.time() + LEASE_SECONDS
        if kind == "undo":
            last = session.next_undo(self.annotator)
            session.undo(self.annotator, only=action["undo"])
            return f"Took back {_undone(last)}." if last else None
        if kind in ("autoplay", "budget") and not self.is_owner:
            raise InputError("Only the session's owner can do that.")
        if kind == "budget":
            session.set_budget(session.status().budget + action["more"])
            return f"Added {action['more']:,} to the budget."
        query = session.query(action["id"], action["opening"], self.annotator)
        label, skipped, saved = action.get("label"), "Skipped", "Saved"
        if kind == "autoplay":
            session.release(self.annotator)
            query, label = replace(query, annotator=STAND_IN), self._truth(query)
            skipped, saved = "Autoplay skipped", "Autoplay saved"
        if action.get("offered") and label not in session.classes:
            raise InputError(f"{NOT_SAVED}“{label}” has just been renamed, merged or removed.")
        if label is None and "correct" not in action:
            session.skip(query)
            return f"{skipped} round {query.round:,}."
        session.tell(query, label, correct=action.get("correct"))
        given = f"“{label}”" if label is not None else "right" if action["correct"] else "wrong"
        return f"{saved} round {query.round:,} as {given}."

    def _truth(self, query: Query) -> str | None:
        with self.session.view() as view:
            return view.log.name_of(int(view.items.truth(query.round - 1, query.round)[0]))


def _followed(
    view: SessionView, model: str | None, prediction: str | None, chance: float
) -> dict[str, Any]:
    colour = expert_colours(view.layout).get(model or "")
    return {"model": model, "colour": colour, "prediction": prediction, "probability": chance}


def _undo_button(last: Undoable) -> dict[str, Any]:
    what = f"{last.count:,} answers" if last.count > 1 else f"round {last.round:,}"
    return {"id": last.id, "text": f"Undo {what}", "about": _undone(last)}


def _undone(last: Undoable) -> str:
    if last.count > 1:
        return f"your last {last.count:,} answers"
    given = "skipped" if last.kind == "skip" else "wrong" if last.label is None else last.label
    return f"round {last.round:,} ({given})"

"""One browser tab's side of a session: takes its actions, and says what to show."""

import uuid
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from cams_core.errors import NOT_SAVED, CamsError, InputError, message_for
from cams_core.session import lookahead, playing, queries
from cams_core.session.queries import Query
from cams_core.session.session import Session
from cams_core.workflows.charts.style import expert_colours
from cams_core.workflows.labeling import cards
from cams_core.workflows.labeling.keys import class_keys
from cams_core.workflows.labeling.summary import summary

STAND_IN = "label column"  # the annotator of the answers that autoplay gives
_STRAIGHT = lookahead.REACH  # rounds per action, so that a long run shows its progress


class LabelingTab:
    def __init__(self, session: Session, annotator: str, is_owner: bool) -> None:
        self.session, self.annotator, self.is_owner = session, annotator, is_owner
        self.query: Query | None = None
        self._id = uuid.uuid4().hex
        self._done: object = None
        self._notice: dict[str, str] | None = None
        self._rounds = _STRAIGHT

    def act(self, action: Mapping[str, Any]) -> None:
        """Streamlit may deliver an action twice; it takes effect once."""
        if action["nonce"] == self._done:
            return
        self._done, self._rounds = action["nonce"], 1 if action.get("stepping") else _STRAIGHT
        try:
            if said := self._do(action):
                self._notice = {"kind": "saved", "text": said}
        except CamsError as error:
            self._notice = {"kind": "error", "text": message_for(error, self.is_owner)}

    def view(self) -> dict[str, Any]:
        """Plays the rounds that the last action allows, so showing it again moves nothing."""
        session, state = self.session, self.session.state
        rounds, self._rounds = self._rounds, 0
        notice, stuck = self._notice, False
        try:
            self.query = session.ask(self.annotator, max_rounds=rounds)
        except CamsError as error:
            cause = message_for(error, self.is_owner).removeprefix(NOT_SAVED)
            text = f"Your earlier answers are saved, but the stream cannot go on. {cause}"
            self.query, notice, stuck = None, {"kind": "error", "text": text}, True
        with state.reading():
            status, first = session.status(), state.definition.layout.classes
            keys = class_keys(first, state.log.classes[len(first) :])
            undoable = queries.last_outcome(state, self.annotator)
            view = {
                "labeling": self._id,
                "done": self._done,
                "notice": notice,
                "status": asdict(status),
                "classes": [{"name": name, "key": keys.get(name)} for name in state.log.classes],
                "guidelines": state.profile.guidelines,
                "undo": undoable and undoable.id,
                "owner": self.is_owner,
                "canAutoplay": self.is_owner and state.items.has_truth,
                "recent": cards.recent(state, state.played),
            }
            if self.query:
                return view | self._asking(self.query)
            if playing.playable(state) and not stuck:
                return view | self._passing()
        if status.finished and not status.live:
            return view | {"stage": "finished", "summary": summary(session, self.is_owner)}
        return view | {"stage": "waiting"}

    def _asking(self, query: Query) -> dict[str, Any]:
        state = self.session.state
        card = cards.card(state, query.round, query.model_weights)
        return {
            "stage": "query",
            "query": {"id": query.id, "opening": query.opening, "rightWrong": query.right_wrong},
            "card": card | self._followed(query.model, query.prediction, query.probability),
            "reason": cards.reason(state.settings.strategy, query, card["votes"]),
        }

    def _passing(self) -> dict[str, Any]:
        state = self.session.state
        if not (last := state.played):
            return {"stage": "passing"}
        models, played = state.definition.layout.models, state.history().rounds[-1]
        weights = self.session.replay(last).decisions().model_weights[0].tolist()
        card = cards.card(state, last, dict(zip(models, weights, strict=True)))
        card |= self._followed(
            (*models, None)[played["model"]],
            state.log.name_of(played["prediction"]),
            float(played["probability"]),
        )
        return {"stage": "passing", "card": card}

    def _followed(self, model: str | None, prediction: str | None, chance: float) -> dict[str, Any]:
        colour = expert_colours(self.session.state.definition.layout).get(model or "")
        return {"model": model, "colour": colour, "prediction": prediction, "probability": chance}

    def _do(self, action: Mapping[str, Any]) -> str | None:
        session, kind = self.session, action["kind"]
        if kind == "advance":
            return None
        if kind == "undo":
            return self._undo(action["undo"])
        if kind in ("autoplay", "budget") and not self.is_owner:
            raise InputError("Only the session's owner can do that.")
        if kind == "budget":
            session.set_budget(session.status().budget + action["more"])
            return f"Added {action['more']:,} to the budget."
        query = session.query(action["id"], action["opening"], self.annotator)
        label = action.get("label")
        if kind == "autoplay":
            query, label = replace(query, annotator=STAND_IN), self._truth(query)
        if label is None and "correct" not in action:
            session.skip(query)
            return f"Skipped round {query.round:,}."
        session.tell(query, label, correct=action.get("correct"))
        given = f"“{label}”" if label is not None else "right" if action["correct"] else "wrong"
        return f"Saved round {query.round:,} as {given}."

    def _undo(self, event_id: int) -> str:
        with self.session.state.writing():
            last = queries.last_outcome(self.session.state, self.annotator)
            if last is None or last.id != event_id:
                raise InputError("Your last answer changed in another tab, so nothing was undone.")
            self.session.undo(self.annotator)
        return "Took back your last answer." if last.kind == "answer" else "Took back your skip."

    def _truth(self, query: Query) -> str | None:
        state = self.session.state
        with state.reading():
            return state.log.name_of(int(state.items.truth(query.round - 1, query.round)[0]))

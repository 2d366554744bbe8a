"""A session's progress in a few numbers."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from cams_core.session import budgeting, planning
from cams_core.session.alarms import as_records
from cams_core.session.state import State

if TYPE_CHECKING:
    from cams_core.session.session import Session


@dataclass(frozen=True)
class Status:
    """The counts of items, rounds and labels."""

    name: str
    strategy: str
    seed: int
    live: bool  # it takes more items
    items: int
    rounds: int  # played so far
    budget: int  # the strategy's, with what a rate or an allowance has earned
    labels_used: int  # with those given for a target, which come on top of `budget`
    open_queries: int
    skipped: int
    known_labels: int  # brought by the user or kept by a restart; they cost no budget
    finished: bool  # nothing is left to play or to answer; never on a live stream
    late_labels: int = 0  # truth that arrived unasked after its round
    held_back: int = 0  # labels that are kept for second opinions
    per_day: int | None = None  # the allowance
    expire_hours: float | None = None  # after which an unanswered query expires


def status(state: State, target_wants_labels: Callable[[], bool]) -> Status:
    budget, expiry = state.budget, budgeting.expiry(state)
    tally = state.tally
    busy = state.settings.live or tally.open or budget.held_back or planning.plan_inputs(state)
    return Status(
        name=state.profile.name,
        strategy=state.settings.strategy,
        seed=state.settings.seed,
        live=state.settings.live,
        items=len(state.items),
        rounds=state.played,
        budget=budget.total,
        labels_used=tally.spent + tally.target_spent,
        open_queries=len(tally.open),
        skipped=tally.skips,
        known_labels=tally.known,
        finished=not (busy or target_wants_labels()),
        late_labels=tally.late,
        held_back=budget.held_back,
        per_day=tally.allowance.per_day if tally.allowance else None,
        expire_hours=expiry and expiry / 3600,
    )


def full_status(session: "Session", last: int | None = None) -> dict[str, Any]:
    """The status as JSON-ready data, for the command line and the route alike.

    With `last`, `recent` holds the loss and the leaderboard over so many of the latest rounds.
    """
    with session.view():
        shown = asdict(session.status())
        shown |= {"models": session.models, "retired_models": session.retired_models}
    guarantee = session.guarantee()
    shown["guarantee"] = guarantee and guarantee.to_dict()
    shown["alarms"] = open_alarms(session) if shown["live"] else []
    if last is not None:
        shown["recent"] = recent_figures(session, last)
    return shown


def open_alarms(session: "Session") -> list[dict[str, object]]:
    """The alarms that nobody has acknowledged."""
    alarms = session.alarms()
    return as_records(alarms[alarms["acknowledged_by"].isna()])


def recent_figures(session: "Session", last: int | None) -> dict[str, Any]:
    with session.view() as view:
        estimate, rounds = session.estimate(last), min(view.played, last or view.played)
        board = session.leaderboard(last) if rounds else None
    figures = {name: getattr(estimate, name) for name in ("loss", "low", "high", "covers")}
    rows = (
        [] if board is None else board.astype(object).where(board.notna(), None).to_dict("records")
    )
    known = {name: None if value != value else float(value) for name, value in figures.items()}
    return {"rounds": rounds, **known, "leaderboard": rows}

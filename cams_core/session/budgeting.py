"""Changes to a session's budget: by its owner, and by the passing of time."""

import math
import time
from numbers import Real

from cams_core.errors import InputError, Remedy
from cams_core.selection.budget import DAY
from cams_core.selection.settings import whole_number
from cams_core.session import planning, playing, queries
from cams_core.session.state import State
from cams_core.session.store import journal
from cams_core.session.store.journal import Event, QueryRecord

_EXPIRY_WITH_ALLOWANCE = 3 * DAY  # so that a queue outlasts a weekend
LONGEST_EXPIRY = 10**6  # hours


def set_budget(state: State, total: int) -> None:
    before, total = state.budget, whole_number("budget", total)
    if total < (least := max(before.committed, before.earned)):
        raise InputError(
            f"The budget cannot go below {least}: that much is spent, reserved or earned."
        )
    ended = state.played > 0 and planning.plan_inputs(state) is None
    # What is added pays for the second opinions that are due, before any new query.
    paid_for = min(
        before.held_back + max(total - before.total, 0), len(state.second_opinions_due())
    )
    state.append(
        Event("budget", amount=total - before.earned, position=state.tally.seconds + paid_for)
    )
    if ended and total > before.total:
        state.append(playing.further_pass(state))


def set_allowance(state: State, per_day: int | None) -> None:
    _require_live(state, "An allowance per day")
    per_day = None if per_day is None else whole_number("allowance per day", per_day, least=1)
    before, items = state.tally.allowance, len(state.items)
    if per_day == (before and before.per_day):
        return
    state.append(Event("allowance", position=items, amount=per_day))
    if per_day and not before:  # the first day's labels are there from the start
        state.append(Event("grant", position=items, amount=_room(state, per_day)))


def set_expiry(state: State, hours: float | None) -> None:
    _require_live(state, "Expiry")
    if hours is not None and not (isinstance(hours, Real) and 0 < hours <= LONGEST_EXPIRY):
        raise InputError(f"Queries expire after a number of hours above 0, not {hours!r}.")
    state.append(Event("expiry", amount=math.ceil((hours or 0) * 3600)))


def expiry(state: State) -> float | None:
    """The seconds after which a query that nobody holds expires."""
    tally = state.tally
    if tally.expiry is None and tally.allowance:
        return _EXPIRY_WITH_ALLOWANCE
    return tally.expiry or None


def pass_over_backlog(state: State) -> None:
    """The items that a new live session starts with are predicted, but earn and get no label."""
    state.append(Event("backlog", position=len(state.items)))


def is_behind(state: State) -> bool:
    """Whether `catch_up` would change the queue."""
    return bool(_stale(state) or _affordable(state) or (state.tally.deferred and _accrued(state)))


def catch_up(state: State) -> None:
    """Expire stale queries, grant what has accrued, and open the queries that waited for it."""
    if stale := _stale(state):
        queries.settle_all(state, stale, "expire", "")
    if (labels := _accrued(state)) and (daily := state.tally.allowance):
        amount = min(labels, _room(state, daily.per_day))
        at = daily.paid_after(labels)
        state.append(Event("grant", position=len(state.items), amount=amount, at=at))
    if waited := _affordable(state):
        state.append(*(Event("resume", query_id=query_id) for query_id in waited))


def _stale(state: State) -> list[QueryRecord]:
    if not (limit := expiry(state)):
        return []
    tally, now = state.tally, time.time()
    old = [key for key in tally.open if now - tally.waiting_since(key) > limit]
    leases = journal.leases(state.database, state.id) if old else {}
    held = {key for key, lease in leases.items() if lease.expires_at > now}
    return [tally.open[key] for key in old if key not in held and not tally.open[key].purpose]


def _accrued(state: State) -> int:
    return state.tally.allowance.accrued(time.time()) if state.tally.allowance else 0


def _room(state: State, per_day: int) -> int:
    return max(per_day - state.budget.left, 0)


def _affordable(state: State) -> list[int]:
    if not state.tally.deferred:
        return []
    budget = state.budget
    return list(state.tally.deferred)[: budget.left - budget.held_back]


def _require_live(state: State, what: str) -> None:
    if not state.settings.live:
        raise InputError(f"{what} is for a live session. Make the session live.", Remedy("live"))

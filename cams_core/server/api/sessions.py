"""`status`, `add`, `ask`, `tell`, `skip` and `undo` over HTTP."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request
from fastapi.responses import JSONResponse

from cams_core.server.access.rules import require_owner
from cams_core.server.api.limits import BATCH_ROWS, check_cells
from cams_core.server.api.shapes import Decision, Label, OpenQuery, QueryKey, open_query
from cams_core.session.catalog import Store
from cams_core.session.views import Status

router = APIRouter(prefix="/sessions", tags=["sessions"])

_ROW = {"id": "r1", "text": "Arrived broken.", "pred_small": "negative", "pred_large": "negative"}
Rows = Annotated[list[dict[str, Any]], Body(max_length=BATCH_ROWS, examples=[[_ROW]])]


def _store(request: Request) -> Store:
    return request.app.state.store


@router.get("")
def list_sessions(request: Request) -> list[str]:
    """The sessions' names, oldest first."""
    return _store(request).names()


@router.get("/{name}")
def status(name: str, request: Request) -> Status:
    return _store(request).open(name).status()


@router.post("/{name}/items", response_model=list[Decision])
def add_items(name: str, rows: Rows, request: Request) -> JSONResponse:
    """Owners only. Decides the items at once, and stores all of them or none.

    An item that is sent again gets its first answer, so a request is safe to repeat.
    """
    require_owner(request.user)
    check_cells(rows)
    return JSONResponse(_store(request).open(name).add(rows))


@router.get("/{name}/query")
def ask(name: str, request: Request) -> OpenQuery | None:
    """Your open query, or null when there is nothing to ask now. Asking again renews its lease."""
    session = _store(request).open(name)
    return open_query(session, session.ask(request.user.name))


@router.post("/{name}/labels")
def tell(name: str, answer: Label, request: Request) -> Status:
    """Answers a query. With a 200, the label is on disk."""
    session = _store(request).open(name)
    query = session.query(answer.query_id, answer.opening, request.user.name)
    session.tell(query, answer.label, correct=answer.correct)
    return session.status()


@router.post("/{name}/skip")
def skip(name: str, key: QueryKey, request: Request) -> Status:
    """Leaves the item unlabeled, and spends no budget."""
    session = _store(request).open(name)
    session.skip(session.query(key.query_id, key.opening, request.user.name))
    return session.status()


@router.post("/{name}/undo")
def undo(name: str, request: Request) -> OpenQuery | None:
    """Reopens your own last answer or skip. Null if you have none."""
    session = _store(request).open(name)
    return open_query(session, session.undo(request.user.name))

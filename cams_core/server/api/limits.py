"""How much one request may carry. docs/live.md states the same figures."""

from typing import Any

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cams_core.errors import InputError

BODY_BYTES = 16 * 2**20
BATCH_ROWS = 10_000
BATCH_CELLS = 5_000_000
TOO_LARGE = f"A request's body can have {BODY_BYTES // 2**20} MiB at most. Send smaller batches."


def check_cells(rows: list[dict[str, Any]]) -> None:
    """Rows that each name other columns make a table far larger than the body."""
    if len(rows) * len(set().union(*rows)) > BATCH_CELLS:
        raise InputError(
            f"A batch can have {BATCH_CELLS:,} cells (rows × columns) at most. "
            "Send fewer rows, or only the session's columns."
        )


class BodyLimit:
    """Starlette's own limit answers in plain text, and does not say what the limit is."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        announced, received = int(Headers(scope=scope).get("content-length", 0)), 0

        async def counted_receive() -> Message:
            nonlocal received
            if announced <= BODY_BYTES:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= BODY_BYTES:
                    return message
            raise HTTPException(413, TOO_LARGE)

        await self._app(scope, counted_receive, send)

"""How much one request may carry. docs/live.md states the same figures."""

import time
from typing import Any

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cams_core.errors import InputError

BODY_BYTES = 16 * 2**20
BATCH_ROWS = 10_000
BATCH_CELLS = 5_000_000
_DRAINED_BYTES, _DRAIN_SECONDS = 2**30, 10  # of a body that is refused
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
        headers, received = Headers(scope=scope), 0
        announced = int(headers.get("content-length", 0))

        async def counted_receive() -> Message:
            nonlocal received
            more = announced <= _DRAINED_BYTES and "expect" not in headers
            if announced <= BODY_BYTES:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= BODY_BYTES:
                    return message
                more = message.get("more_body", False)
            if more:
                await _drain(receive)
            raise HTTPException(413, TOO_LARGE)

        await self._app(scope, counted_receive, send)


async def _drain(receive: Receive) -> None:
    """A client that reads no reply until it has sent all would see only a reset connection."""
    dropped, more = 0, True
    deadline = time.monotonic() + _DRAIN_SECONDS
    while more and dropped <= _DRAINED_BYTES and time.monotonic() < deadline:
        message = await receive()
        dropped, more = dropped + len(message.get("body", b"")), message.get("more_body", False)

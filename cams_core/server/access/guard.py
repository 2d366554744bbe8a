"""The ASGI middleware that every request passes before Streamlit or a route sees it."""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cams_core.errors import CamsError, StoreError
from cams_core.server.access import rules
from cams_core.server.access.people import SignInError, Viewer, identify
from cams_core.server.access.site import Site, is_loopback
from cams_core.server.access.tokens import cookie_name, token_in
from cams_core.session.store.database import Database

_COOKIE_SECONDS = 365 * 24 * 3600
_CLOSE = {"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION}
_HEADERS = {
    "X-Frame-Options": "SAMEORIGIN",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Guard:
    """Leaves the `Viewer` in `scope["user"]`. `for_owners` judges a websocket's message."""

    def __init__(
        self, app: ASGIApp, database: Database, site: Site, for_owners: Callable[[bytes], bool]
    ) -> None:
        self._app, self._database, self._site, self._for_owners = app, database, site, for_owners

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Passes the request on, signs its sender in, or refuses it."""
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._websocket(HTTPConnection(scope), receive, send)
        else:
            await self._destination(HTTPConnection(scope))(scope, receive, _with_headers(send))

    def _destination(self, request: HTTPConnection) -> ASGIApp:
        path = request.scope["path"]
        try:
            rules.require_own_site(self._site, path, request.headers)
            if "token" in request.query_params and request.scope["method"] == "GET":
                return self._sign_in(request)
            if path != rules.HEALTH:
                self._admit(request)
        except CamsError as error:
            return _refusal(request, error)
        return self._app

    async def _websocket(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        try:
            rules.require_own_site(self._site, request.scope["path"], request.headers)
            admitted = self._admit(request)
        except CamsError:
            await send(_CLOSE)
            return

        # Streamlit runs callbacks and fragments without app.py, so each message is checked here.
        async def checked_receive() -> Message:
            message = await receive()
            if message["type"] != "websocket.receive":
                return message
            while not admitted.is_owner and self._for_owners(message.get("bytes") or b""):
                message = await receive()
            with suppress(CamsError):
                if self._admit(request) == admitted:
                    return message
            await send(_CLOSE)
            return {"type": "websocket.disconnect", "code": WS_1008_POLICY_VIOLATION}

        await self._app(request.scope, checked_receive, send)

    def _admit(self, request: HTTPConnection) -> Viewer:
        # A read waits for no writer, so it may run on the event loop.
        local = self._site.is_private and _is_from_this_machine(request)
        viewer = identify(self._database, token_in(request.headers), local=local)
        rules.require_role(viewer, request.scope["path"])
        request.scope["user"] = viewer
        return viewer

    def _sign_in(self, request: HTTPConnection) -> Response:
        """Moves the token from the address bar into a cookie that no script can read."""
        token = request.query_params["token"]
        identify(self._database, token, local=False)
        rest = urlencode(
            [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
        )
        path = "/" + quote(request.scope["path"].lstrip("/"))  # two slashes would name a host
        response = RedirectResponse(f"{path}?{rest}" if rest else path, status_code=303)
        response.headers["Cache-Control"] = "no-store"
        host = request.headers["host"]
        response.set_cookie(
            cookie_name(host),
            token,
            max_age=_COOKIE_SECONDS,
            httponly=True,
            samesite="lax",  # a strict one is withheld after a click in a mail or a chat
            secure=request.scope["scheme"] == "https" or self._site.url == f"https://{host}",
        )
        return response


def _is_from_this_machine(request: HTTPConnection) -> bool:
    """uvicorn takes the client from X-Forwarded-For, so a proxy's visitors do not count."""
    return request.client is not None and is_loopback(request.client.host)


def _refusal(request: HTTPConnection, error: CamsError) -> Response:
    status, message, headers = 403, str(error), {"Cache-Control": "no-store"}
    if isinstance(error, SignInError):
        status, headers["WWW-Authenticate"] = 401, "Bearer"
    elif isinstance(error, StoreError):
        status = 503
        if not _is_from_this_machine(request):  # the full message holds a path
            message = error.without_path
    if request.scope["path"].startswith(rules.API):
        return JSONResponse({"detail": message}, status, headers)
    # An open page that is cut off shows the reply to its next ping, but only if that is JSON.
    if request.scope["path"].startswith("/_stcore/"):
        return JSONResponse(message, status, headers)
    return PlainTextResponse(message, status, headers)


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_HEADERS)
        await send(message)

    return sending

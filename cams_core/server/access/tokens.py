"""Where a request carries its token."""

from collections.abc import Mapping

from starlette.requests import cookie_parser

from cams_core.server.access.site import split_host


def cookie_name(host: str) -> str:
    """A host's ports share their cookies, and two apps on it must not sign each other out."""
    return f"cams_token{split_host(host)[1]}"


def token_in(headers: Mapping[str, str]) -> str | None:
    """The bearer token, or else the one in this app's cookie."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    return cookie_parser(headers.get("cookie", "")).get(cookie_name(headers.get("host", "")))

"""Tells a service's refusal to serve from an error that one item caused."""

import re
from typing import NamedTuple

# The clients of different services share no base class, so their errors are known by these signs.
_RATE_LIMITED = re.compile(r"rate.?limit|too.?many.?requests|throttl|resource.?exhausted", re.I)
_OUT_OF_CREDIT = re.compile(r"insufficient.?quota|credit balance", re.I)
_STATUS_IN_TEXT = re.compile(r"(?:^|\b(?:HTTP|status|code|error)\W{1,3})(429|50[234])\b", re.I)
_UNAVAILABLE = re.compile(r"Connect(ion)?Error|Unavailable|Overloaded")
_UNAUTHORIZED = re.compile(r"Authentication|Unauthorized")
_LONGEST_WAIT = 120.0  # seconds


class Refusal(NamedTuple):
    """The service will not serve for now, whatever it is asked."""

    waits: tuple[float, ...]  # the seconds to wait before each further try


class RefusedError(Exception):
    """Raised by a caller that knows for itself that it was refused."""

    def __init__(self, message: str, refusal: Refusal) -> None:
        super().__init__(message)
        self.refusal = refusal


def refusal_of(error: Exception, rate_limit_tries: int = 3) -> Refusal | None:
    """None if the error may be an item's fault."""
    if isinstance(error, RefusedError):
        return error.refusal
    kinds, text = " ".join(kind.__name__ for kind in type(error).__mro__), str(error)[:1000]
    status = _status(error, text)
    if status in (401, 402) or _UNAUTHORIZED.search(kinds) or _OUT_OF_CREDIT.search(text):
        return Refusal(())
    if status == 429 or _RATE_LIMITED.search(f"{kinds} {text}"):
        return _waiting(error, rate_limit_tries)
    if status in (502, 503, 504, 529) or _UNAVAILABLE.search(kinds):
        return _waiting(error, 2)
    return None


def _status(error: Exception, text: str) -> int | None:
    for owner in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            if isinstance(status := getattr(owner, name, None), int):
                return status
    found = None if isinstance(error, LookupError) else _STATUS_IN_TEXT.search(text)
    return int(found[1]) if found else None


def _waiting(error: Exception, tries: int) -> Refusal:
    """As long as the Retry-After header asks, or else twice as long each time."""
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    try:
        asked = float(headers.get("Retry-After", headers.get("retry-after", "")))
    except (TypeError, ValueError, AttributeError):
        return Refusal(tuple(min(2.0**each, 30) for each in range(tries)))
    return Refusal((asked,) * tries if 0 <= asked <= _LONGEST_WAIT else ())

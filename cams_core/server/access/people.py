"""Users, their tokens, and the sessions that each may open."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from cams_core.errors import CamsError, ConflictError, InputError, UnknownSessionError
from cams_core.server.access import ROLES
from cams_core.session.catalog import Store
from cams_core.session.session import LOCAL, Session
from cams_core.session.store import sessions, users
from cams_core.session.store.database import Database

_LONGEST_NAME = 60


class SignInError(CamsError):
    """The request carries no token that is good."""


@dataclass(frozen=True)
class Viewer:
    """The user behind a request."""

    name: str
    role: str  # one of ROLES

    @property
    def is_owner(self) -> bool:
        """An owner may do everything, in every session."""
        return self.role == "owner"


def add_user(
    database: Database, name: str, role: str, session_names: Sequence[str] | None = None
) -> str:
    """Returns the token, which is not kept. A revoked name may be added again.

    An annotator works on the sessions named, or with None on every session.
    """
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise InputError(
            f"A user's name needs 1 to {_LONGEST_NAME} characters on one line, "
            "with no space at either end."
        )
    if role not in ROLES:
        raise InputError(f"There is no role {role!r}. The roles are: {', '.join(ROLES)}.")
    if name.casefold() == LOCAL and role != "owner":
        raise InputError(f"{LOCAL!r} signs the labels given with no login. Choose another name.")
    token = f"cams_{secrets.token_urlsafe(32)}"
    with database.write():
        for user in active_users(database):
            if user.name.casefold() == name.casefold():
                raise ConflictError(
                    f"There is a user named {user.name!r} already. "
                    "For a new link, revoke them and add them again."
                )
        users.put(database, name, role, _hashed(token))
        if session_names is not None:
            assign_sessions(database, name, session_names)
    return token


def assign_sessions(database: Database, name: str, session_names: Sequence[str] | None) -> None:
    """Replaces an annotator's sessions. None gives them every session, also future ones."""
    with database.write():
        roles, ids = (
            {user.name: user.role for user in active_users(database)},
            sessions.ids(database),
        )
        _require_user(name, list(roles))
        if roles[name] != "annotator":
            raise InputError(
                f"Only annotators are given sessions, and the role of {name!r} is {roles[name]}."
            )
        if unknown := [each for each in session_names or () if each not in ids]:
            there = f"The sessions are: {', '.join(ids)}." if ids else "It has no sessions yet."
            raise UnknownSessionError(f"The store has no session named {unknown[0]!r}. {there}")
        users.assign(
            database, name, None if session_names is None else map(ids.__getitem__, session_names)
        )


def sessions_for(store: Store, viewer: Viewer) -> list[str]:
    """The names of the sessions that the viewer may open, oldest first."""
    if viewer.role == "guest":
        return []
    own = None if viewer.is_owner else users.assigned(store.database, viewer.name)
    return store.names() if own is None else own


def open_session(store: Store, viewer: Viewer, name: str) -> Session:
    """To an annotator, someone else's session looks like one that does not exist."""
    if not viewer.is_owner and name not in (own := sessions_for(store, viewer)):
        there = f"Your sessions are: {', '.join(own)}." if own else "Ask the owner for one."
        raise UnknownSessionError(f"You have no session named {name!r}. {there}")
    return store.open(name)


def revoke_user(database: Database, name: str) -> None:
    """Ends their access at once. Their labels stay."""
    with database.write():
        _require_user(name, [user.name for user in users.everyone(database)])
        users.revoke(database, name)


def active_users(database: Database) -> list[users.User]:
    """Those who have not been revoked, oldest first."""
    return [user for user in users.everyone(database) if user.revoked_at is None]


def identify(database: Database, token: str | None, *, local: bool) -> Viewer:
    """`local`: the request was made on this machine, to a server that no other can reach."""
    with database.read():
        if local and not users.any_ever_added(database):
            return Viewer(LOCAL, "owner")
        user = users.holder(database, _hashed(token)) if token else None
    if not token:
        raise SignInError(
            "This app needs a personal link, or its token as `Authorization: Bearer TOKEN`. "
            "Its owner makes one with `cams users add NAME`."
        )
    if user is None or user.revoked_at is not None:
        raise SignInError(
            "Your link is incomplete or has been revoked. Ask the owner for a new one."
        )
    return Viewer(user.name, user.role)


def personal_link(url: str, token: str, session_name: str | None = None) -> str:
    """The address that signs a user in, and opens that session."""
    session = {} if session_name is None else {"session": session_name}
    return f"{url}/?{urlencode(session | {'token': token})}"


def _require_user(name: str, names: list[str]) -> None:
    if name not in names:
        there = f"The users are: {', '.join(names)}." if names else "It has no users."
        raise InputError(f"The store has no user named {name!r}. {there}")


def _hashed(token: str) -> str:
    # A token is 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()

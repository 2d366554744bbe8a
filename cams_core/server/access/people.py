"""Users and their tokens."""

import hashlib
import secrets
from dataclasses import dataclass

from cams_core.errors import CamsError, ConflictError, InputError
from cams_core.server.access import ROLES
from cams_core.session.session import LOCAL
from cams_core.session.store import users
from cams_core.session.store.database import Database

_LONGEST_NAME = 60


class SignInError(CamsError):
    """The request carries no token that is good."""


@dataclass(frozen=True)
class Viewer:
    name: str
    role: str  # one of ROLES

    @property
    def is_owner(self) -> bool:
        return self.role == "owner"


def add_user(database: Database, name: str, role: str) -> str:
    """Returns the token, which is not kept. A revoked name may be added again."""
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
    return token


def revoke_user(database: Database, name: str) -> None:
    with database.write():
        names = [user.name for user in users.everyone(database)]
        if name not in names:
            there = f"The users are: {', '.join(names)}." if names else "It has no users."
            raise InputError(f"The store has no user named {name!r}. {there}")
        users.revoke(database, name)


def active_users(database: Database) -> list[users.User]:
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


def personal_link(url: str, token: str) -> str:
    return f"{url}/?token={token}"


def _hashed(token: str) -> str:
    # A token is 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()

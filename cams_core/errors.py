"""Errors whose message is written for the user: what is wrong, where, and what to do next."""

NOT_SAVED = "Nothing was saved. "


class CamsError(Exception):
    """Any failure that the pages, the command line and the routes show as one plain message."""


class InputError(CamsError, ValueError):
    """A file, table or argument that cannot be used."""


class UnknownSessionError(InputError):
    """No session has that name."""


class ConflictError(InputError):
    """The request contradicts the store: a query already settled, an id with other content."""


class StoreError(CamsError):
    """The database cannot be read or written."""

    def __init__(self, message: str, cause: str = "tell the app's owner") -> None:
        super().__init__(message)
        self.without_path = f"{NOT_SAVED}The store cannot be used: {cause}."


def message_for(error: CamsError, is_owner: bool) -> str:
    """Only an owner is told where the store is."""
    return error.without_path if isinstance(error, StoreError) and not is_owner else str(error)

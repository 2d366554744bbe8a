"""Does the work of a first visit while the server waits for it."""

import threading
from contextlib import suppress
from importlib import import_module

from cams_core.errors import CamsError
from cams_core.session.catalog import Store

_PAGE_MODULES = ("labeling", "sections", "cascade", "downloads")


def warm_up(store: Store) -> None:
    """In the background, for the newest session, which is the one that opens first."""
    threading.Thread(target=_prepare, args=[store], daemon=True).start()


def _prepare(store: Store) -> None:
    with suppress(CamsError):  # the page will meet the same error, and show it
        for name in store.names()[-1:]:
            session = store.open(name)
            with session.view() as view:
                view.prepare_strategy()
            for module in _PAGE_MODULES:
                import_module(f"cams_core.server.ui.{module}")
            import_module("cams_core.workflows.results.verdicts").warm_up(session)

"""The one `Store` of this process, which the pages and the routes share."""

from functools import cache

from cams_core.session.catalog import Store
from cams_core.session.store.database import default_path

_store_at = cache(Store)


def current_store() -> Store:
    """The store that `CAMS_DB` names, or the default one."""
    return _store_at(default_path())

"""Takes results out of a session. docs/export.md describes the files."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cams_core.session.session import Session


def export(
    session: "Session",
    path: str | Path,
    *,
    rows: str | None = None,
    weights: bool = False,
    force: bool = False,
    own_table: bool = False,
) -> int:
    """Write the session's items, or its `weights`, in the format that the suffix names.

    `rows` is "all" or "labeled"; by default all, but only the labeled in Label Studio's `.json`.
    With `own_table`, the items keep the headers, order and cells of the table that you gave.
    A file that is not an earlier export is replaced only with `force`. Returns the rows written.
    """
    # Imported here, so that the table writers can be had without the store and the router.
    from cams_core.session.export.sessions import export_to_path

    return export_to_path(session, path, rows, weights, force, own_table)

"""Finds the file behind each path in the `image` and `audio` columns."""

from collections.abc import Sequence

from cams_core.streams.media import SUFFIXES, Folder, Reader, media_kind
from cams_core.streams.names import MEDIA, quoted
from cams_core.streams.table import Named


def find_media(named: Named, folders: Sequence[Folder], notes: list[str]) -> dict[str, Reader]:
    readers = {}
    for kind in MEDIA:
        if kind not in named:
            continue
        paths, missing = named[kind].distinct[0], []
        for index, path in enumerate(paths):
            tidy = path.strip().replace("\\", "/")
            tries = (folder.find(tidy) for folder in folders if media_kind(tidy))
            if reader := next(filter(None, tries), None):
                readers[path] = reader
            else:
                missing.append(index)
        if missing:
            what = "pictures" if kind == "image" else "sound clips"
            notes.append(
                f"{len(missing):,} of {len(paths):,} {what} are missing, such as "
                f"{quoted(paths[missing[0]])} ({named[kind].at(named[kind].first_row(missing[0]))})"
                f". A path must lead to a {', '.join(SUFFIXES[kind][:2])} or similar file inside "
                "the table's own folder or zip; nothing outside it is read."
            )
    return readers

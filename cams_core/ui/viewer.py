"""Who is looking at the page."""

from dataclasses import dataclass

from cams_core.session.session import LOCAL


@dataclass(frozen=True)
class Viewer:
    name: str
    role: str  # owner, annotator or guest

    @property
    def is_owner(self) -> bool:
        return self.role == "owner"


def viewer() -> Viewer:
    return Viewer(LOCAL, "owner")

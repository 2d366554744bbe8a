"""What a format needs to know besides the file."""

from collections.abc import Callable
from dataclasses import dataclass, field

from cams_core.streams import limits
from cams_core.streams.mapping import InputMapping
from cams_core.streams.media import Reader


@dataclass(frozen=True)
class ReadOptions:
    """The options for one file."""

    encoding: str | None = None
    sheet: str | None = None
    advance: Callable[[int], None] = lambda done: None  # the bytes of the file read so far
    streaming: bool = False  # the parts are not kept, so the file may have any length
    embedded: dict[str, Reader] = field(default_factory=dict)  # is given the files in its cells
    usual: InputMapping = field(default_factory=InputMapping)  # how an earlier file was read

    def check_size(self, source: str, size: int) -> None:
        """Refuses a file that is too large to be kept in memory."""
        if not self.streaming:
            limits.check_size(source, size, limits.UNPACKED_BYTES)

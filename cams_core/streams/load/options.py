"""What a format needs to know besides the file."""

from collections.abc import Callable
from dataclasses import dataclass, field

from cams_core.streams import limits
from cams_core.streams.encode.media import Reader


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    sheet: str | None = None
    advance: Callable[[int], None] = lambda done: None  # the bytes of the file read so far
    streaming: bool = False  # the parts are not kept, so the file may have any length
    embedded: dict[str, Reader] = field(default_factory=dict)  # is given the files in its cells

    def check_size(self, source: str, size: int) -> None:
        if not self.streaming:
            limits.check_size(source, size, limits.UNPACKED_BYTES)

"""A file and a page on their way to the descriptors, which are known by their numbers."""

from dataclasses import dataclass, field

import numpy as np

from hwgender_torch.storage.records import PageRecord


@dataclass(slots=True)
class Loaded:
    """A file that has been read, or an array that stands in for one."""

    name: str
    # None if every descriptor's records are cached, or there is a fault.
    content: bytes | np.ndarray | None = None
    stamp: str = ""
    digest: str = ""
    # Why it cannot be read.
    fault: str = ""
    cached: dict[int, list[PageRecord]] = field(default_factory=dict)
    seconds: float = 0.0

    @property
    def size(self) -> int:
        return (
            self.content.size if isinstance(self.content, np.ndarray) else len(self.content or b"")
        )


@dataclass(slots=True)
class Page:
    # One for each descriptor.
    records: list[PageRecord]
    # The descriptors that have yet to see the cleaned pixels, which go once there are none.
    wanted: set[int] = field(default_factory=set)
    pixels: np.ndarray | None = None
    # Of one thread.
    reading_seconds: float = 0.0
    decoding_seconds: float = 0.0
    # Of all the cores.
    computing_seconds: float = 0.0

    @property
    def size(self) -> int:
        return 0 if self.pixels is None else self.pixels.size

"""What a run needs of its input, be it one camera, several or a live one."""

import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.frame import Bookmark, Frame, Gap


class Source(Protocol):
    path: Path
    start_time: datetime | None
    """On the wall clock, at `time_s` = 0, if it is known."""

    @property
    def fps(self) -> float: ...

    @property
    def site_file(self) -> Path | None: ...

    def __len__(self) -> int: ...

    def fingerprint(self) -> str: ...

    def frames(self, after: Bookmark | None = None, threads: int | None = None) -> Iterator[Any]:
        """Each has an `index`, a `time_s` and a `bookmark`."""

    def take_gaps(self, last_frame: float = math.inf) -> list[Gap]: ...


class DepthSource(Source, Protocol):
    """One depth camera. It gives `Frame`s."""

    camera: Camera

    def sample(self, count: int) -> list[Frame]:
        """Up to `count` frames to find the floor in."""

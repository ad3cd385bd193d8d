"""What every source gives."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from rgbdgpu.schema import Schema

Stream = Literal["depth", "color", "camera", "view"]
GapKind = Literal["unreadable", "missing", "dropped", "clock", "ended", "knocked", "outage"]
Position = tuple[int, ...]
"""A place in a recording, which only its format understands. Later places compare greater, and () is the start."""


class LoadColor(Protocol):
    def __call__(self, shrink: int = 1) -> np.ndarray | None:
        """uint8 BGR of (ceil(height / shrink), ceil(width / shrink), 3), or None. `shrink` is 1, 2, 4 or 8."""


def no_color(shrink: int = 1) -> None:
    return None


class Bookmark(Schema):
    """All that is needed to go on after a frame."""

    index: int
    time_s: float
    origin_s: float
    """The device's time stamp that stands for time 0."""
    position: Position
    """Where reading starts again: some frames earlier, since their colour images may belong to later ones."""
    position_index: int
    """Of the first frame from `position` on."""


@dataclass(frozen=True)
class Frame:
    index: int
    time_s: float
    depth: np.ndarray
    """(height, width) uint16, along the optical axis, in the camera's `unit_m`; 0 where there is none."""
    load_color: LoadColor = no_color
    """Colour is costly, so it is decoded only on demand: on any thread, at any later time."""
    bookmark: Bookmark | None = None
    """Set by `Recording.frames`."""


class Gap(Schema):
    """Time that was not observed, or was tracked without colour ("color") or without some of a rig ("view")."""

    frame: int
    """The frame at fault or, for a gap between frames, the next one."""
    time_s: float
    stream: Stream
    reason: str
    kind: GapKind = "unreadable"
    duration_s: float = 0.0
    """The time lost. In a merged span it is the sum over its events."""
    events: int = 1
    last_frame: int | None = None
    """Of a merged span's last event."""
    end_s: float | None = None
    """Where a merged span's last event ends."""

    @property
    def unobserved(self) -> bool:
        return self.stream in ("depth", "camera")

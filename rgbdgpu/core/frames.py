"""One frame at a time: its images, its detections and its people. These are views of the rows of a block."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from rgbdgpu.core.schema import Array, Schema

Position = tuple[int, ...]
"""A place in a recording, which only its format understands. Later places compare greater, and () is the start."""


class LoadColor(Protocol):
    def __call__(self, shrink: int = 1) -> np.ndarray | None:
        """uint8 BGR of (ceil(height / shrink), ceil(width / shrink), 3), or None. `shrink` is 1, 2, 4 or 8."""


def no_color(shrink: int = 1) -> None:
    return None


class Bookmark(Schema):
    """A source's cursor: all that it needs to go on after a frame."""

    index: int
    time_s: float
    origin_s: float = 0.0
    """The device's time stamp that stands for time 0."""
    position: Position = ()
    """Where reading starts again: some frames earlier, since their colour images may belong to later ones."""
    position_index: int = 0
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


@dataclass(frozen=True)
class Detections:
    """One frame's heads, best first. A score above 0 says person; those below are near misses."""

    frame: int
    time_s: float
    xy_m: Array
    """(n, 2): the middle of each head, on the floor plan."""
    height_m: Array
    """(n,): the top of each head."""
    score: Array
    appearance: Array | None = None
    """(n, layers, shades): each body's JHCH, which sums to 1, or is all 0 where no colour was seen."""
    visibility: Any = field(default=None, compare=False, repr=False)
    """As in `DetectionBlock`."""

    def __len__(self) -> int:
        return len(self.score)

    def where(self, chosen: np.ndarray) -> Self:
        columns = {name: getattr(self, name)[chosen] for name in ("xy_m", "height_m", "score")}
        return replace(self, **columns, appearance=None if self.appearance is None else self.appearance[chosen])


class Person(NamedTuple):
    track_id: int
    x_m: float
    y_m: float
    height_m: float
    observed: bool
    """False where the position fills a gap between two sightings."""
    static: bool
    """The track has not moved so far."""


class TrackedFrame(NamedTuple):
    frame: int
    time_s: float
    people: list[Person]

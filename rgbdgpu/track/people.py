"""What a tracker gives."""

from dataclasses import dataclass
from typing import NamedTuple

from rgbdgpu.detect import Detections


class Person(NamedTuple):
    track_id: int
    x_m: float
    y_m: float
    height_m: float
    observed: bool
    """False where the position fills a gap between two sightings."""
    static: bool
    """The track has not moved so far."""


@dataclass(frozen=True)
class TrackedFrame:
    detections: Detections
    people: list[Person]

    @property
    def frame(self) -> int:
        return self.detections.frame

    @property
    def time_s(self) -> float:
        return self.detections.time_s

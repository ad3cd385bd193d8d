"""What every source gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rgbdgpu.schema import Schema

Stream = Literal["depth", "color"]


def no_color() -> None:
    return None


@dataclass(frozen=True)
class Frame:
    index: int
    time_s: float
    depth: np.ndarray
    """(height, width) uint16, along the optical axis, in the camera's `unit_m`; 0 where there is none."""
    load_color: Callable[[], np.ndarray | None] = no_color
    """Gives (height, width, 3) uint8 BGR, or None. Colour is costly, so it is decoded only on demand."""


class Gap(Schema):
    """An image that could not be used. Without depth the frame is skipped; without colour it is still tracked."""

    frame: int
    time_s: float
    stream: Stream
    reason: str

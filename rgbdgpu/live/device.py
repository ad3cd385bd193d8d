"""What `live` needs of a camera's SDK."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

import numpy as np

from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.live.settings import LiveSettings

WAIT_MS = 100


class Lost(Exception):
    """The connection is of no more use."""


class Capture(NamedTuple):
    stamp_s: float
    """On the device's clock, which may start anew with each connection."""
    depth: np.ndarray
    color: Callable[[Lens, int], np.ndarray] | None
    """Decodes it for that lens, shrunk so many times, or raises `Unreadable`."""


class Device(Protocol):
    """One connection to one camera."""

    serial: str

    def __init__(self, settings: LiveSettings, serial: str | None, held: Collection[str] = ()) -> None:
        """Starts the camera with that serial number, or the first that is free. This process has those `held` open."""

    def camera(self) -> Camera: ...

    def capture(self) -> Capture | None:
        """None if no depth came within `WAIT_MS`."""

    def close(self) -> None: ...


def is_wanted(serial: str, wanted: str | None) -> bool:
    """YAML reads 000123 as the number 123."""
    return wanted is None or serial.lstrip("0").lower() == wanted.strip().lstrip("0").lower()


def has_depth(depth: np.ndarray) -> bool:
    return bool(depth[len(depth) // 2].any() or depth.any())

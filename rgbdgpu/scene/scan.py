"""The frames of a camera that was carried through a place."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rgbdgpu.geometry.camera import Lens


@dataclass(frozen=True)
class Scan:
    numbers: list[int]
    """Of the frames that were taken, counted from 0 among all `length` frames of the input."""
    length: int
    size: tuple[int, int]
    """Width and height of the input's frames."""
    greys: Sequence[np.ndarray]
    """They may have been shrunk. A depth camera may have none."""
    lens: Lens | None
    """Of `greys`, if it is known."""
    depths_m: Sequence[np.ndarray] = ()
    depth_lens: Lens | None = None
    """Of `depths_m`, without distortion."""
    color_from_depth: np.ndarray = field(default_factory=lambda: np.eye(4))
    unreadable: int = 0
    """Frames that would have been taken."""

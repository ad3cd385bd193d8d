"""Keep frames of one camera position apart from the rest, before any pose is known."""

from collections.abc import Sequence

import numpy as np

from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.watch.comparison import Comparison
from rgbdgpu.geometry.watch.grid import LEAST_SHARE, Grid
from rgbdgpu.geometry.watch.search import Search
from rgbdgpu.geometry.watch.settings import WatchSettings

_LEAST_AGREEING = 0.25


def unmoved(depths: Sequence[np.ndarray], lens: DepthLens, settings: WatchSettings) -> list[np.ndarray]:
    """Those taken from where the first was. Frames that show nothing are kept, and do not count as the first.

    A large pan may pass, since it leaves the floor, and so the pose, as it was.
    """
    grid = Grid(lens)
    frames = [grid.nearness(grid.readings(depth)) for depth in depths]
    first = next((frame for frame in frames if np.isfinite(frame).mean() >= LEAST_SHARE), None)

    def moved(depth: np.ndarray, nearness: np.ndarray) -> bool:
        if first is None or (seen := Comparison(grid, first, depth, np.eye(4))).blind or seen.calm:
            return False
        return seen.agreeing < _LEAST_AGREEING or Search(seen, nearness, None, settings).nearby() is not None

    return [depth for depth, nearness in zip(depths, frames, strict=True) if not moved(depth, nearness)]

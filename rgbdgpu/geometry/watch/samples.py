"""Keep frames of one camera position apart from the rest, before any pose is known."""

from collections.abc import Sequence

import numpy as np

from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.watch.grid import Grid
from rgbdgpu.geometry.watch.locate import LEAST_SHARE, Comparison
from rgbdgpu.geometry.watch.settings import WatchSettings
from rgbdgpu.geometry.watch.surfaces import Surfaces

_LEAST_AGREEING = 0.25


def unmoved(depths: Sequence[np.ndarray], lens: DepthLens, settings: WatchSettings) -> list[np.ndarray]:
    """Those taken from where the first was. Frames that show nothing are kept, and do not count as the first.

    A large pan may pass, since it leaves the floor, and so the pose, as it was.
    """
    grid = Grid(lens)
    frames = [Surfaces(grid.nearness(grid.readings(depth)), grid) for depth in depths]
    first = next((frame for frame in frames if frame.flat.mean() >= LEAST_SHARE), None)
    if first is None:
        return list(depths)
    comparisons = (Comparison(first, frame, np.eye(4), settings) for frame in frames)
    return [depth for depth, seen in zip(depths, comparisons, strict=True) if seen.blind or not _moved(seen)]


def _moved(seen: Comparison) -> bool:
    if seen.agreeing < _LEAST_AGREEING:
        return True
    motion = seen.nearby()
    return motion is not None and seen.beats_held(motion)

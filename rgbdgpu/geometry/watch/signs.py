"""Signs that a camera has moved which need no alignment, and which nothing put in front of it can give."""

import numpy as np

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.watch.grid import ALIKE, GROSS, slack
from rgbdgpu.geometry.watch.surfaces import Surfaces, on_floor

_PLANES_TRIED = 64
_FAR_M = 4.0


def plainly_moved(room: Surfaces, sure: np.ndarray, frame: Surfaces, pose: Pose) -> bool:
    """`room` is the view from `pose`, and `sure` marks those of its cells that have lasted."""
    nearness = 1 / room.points_m[2]
    slacks = (nearness - 1 / frame.points_m[2]) / slack(nearness)
    met = room.flat & frame.flat
    agrees, through, in_front = np.abs(slacks) < ALIKE, slacks > GROSS, slacks < -GROSS
    low = on_floor(room.points_m, pose)
    floor = met & low
    if floor.mean() > 0.02 and agrees[floor].mean() < 0.15:
        replaced = agrees[met].mean() < 0.15 and _shows_floor(frame, ~(np.abs(slacks) < GROSS), pose.height_m)
        if replaced or through[floor].mean() > 0.1:
            return True

    # A pan leaves the floor as it was, and replaces all that stands on it. A rack that leaves brings nothing new.
    standing = np.isfinite(slacks) & ~low & sure
    if standing.mean() < 0.05 or agrees[standing].mean() > 0.25 or (met & in_front).mean() < 0.03:
        return False
    # Near the lens, only flat things count: the others may be people who had stood there.
    gone = standing & through & (met | (room.points_m[2] > _FAR_M))
    return bool(gone.mean() > 0.02)


def _shows_floor(frame: Surfaces, cells: np.ndarray, height_m: float) -> bool:
    """Whether these cells hold a plane that fills much of the view and is as far from the lens as the floor was."""
    cells = cells & frame.flat
    planes, points_m = frame.planes[:, cells], frame.points_m[:, cells]
    planes = planes[:, np.abs(np.linalg.norm(planes, axis=0) * height_m - 1) < 0.15]
    planes = planes[:, :: 1 + planes.shape[1] // _PLANES_TRIED]
    members = (np.abs(planes.T @ points_m - 1) < 0.04).sum(axis=1)
    return bool(members.max(initial=0) > 0.3 * frame.flat.sum())

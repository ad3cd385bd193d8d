"""Whether two views were taken from one place, judged without aligning them. Furniture may have moved in between."""

from typing import Literal

import cv2
import numpy as np

from rgbdgpu.calibrate.motion.background import GROSS, INLIER, noise
from rgbdgpu.calibrate.motion.icp import Surfels, on_floor, standing
from rgbdgpu.calibrate.motion.search import share
from rgbdgpu.geometry.pose import Pose

_FAR_M = 4.0
_SCREEN_NEARER = 1.5
_BARE, _BARE_OF_FLAT = 0.05, 0.008  # of the cells; a view in which less stands cannot tell


def same_place(one: Surfels, other: Surfels, pose: Pose, if_bare: bool = True, hit: float = 1.0) -> bool:
    """The floor is where it was, and so is a good part of the furniture or else, exactly, what shows of the walls.

    `if_bare` is the answer where the floor fits, and one of the views has too little else to tell by.
    `hit` is the residual up to which a wall is in its place.
    """
    residuals = (one.inverse_depth - other.inverse_depth) / noise(one.inverse_depth)
    met, agrees = np.isfinite(residuals), np.abs(residuals) < INLIER
    floors = [met & on_floor(view.points_m, pose) for view in (one, other)]
    sunk = (floors[0] & (residuals > GROSS)) | (floors[1] & (residuals < -GROSS))
    if met.mean() > _BARE and (share(agrees, met) < 0.15 or share(sunk, floors[0] | floors[1]) > 0.25):
        return False

    stands = [met & standing(view.points_m, pose) for view in (one, other)]
    flats = stands[0] & one.flat, stands[1] & other.flat
    if min(cells.mean() for cells in stands) < _BARE or min(cells.mean() for cells in flats) < _BARE_OF_FLAT:
        return if_bare and (met.mean() <= _BARE or share(agrees, met) > 0.35)
    both, flat = stands[0] & stands[1], flats[0] & flats[1]
    if share(agrees, both & ~flat) > 0.6 and share(agrees, min(stands, key=np.count_nonzero)) > 0.3:
        return True
    # Walls that cross, or that lie nearly alike, have as many near misses as hits.
    sums, counts = (cv2.blur(image.astype(np.float32), (3, 3)) for image in (np.where(agrees, residuals, 0), agrees))
    drift = np.median(residuals[agrees])  # of the sensor, as it warms up
    off = np.abs(np.where(agrees, sums / np.maximum(counts, 0.1), residuals) - drift)
    return share(off < 1, both) > 0.15 and share(off < hit, flat & (off < 3)) > 0.68


def is_screened(room: np.ndarray, frame: Surfels, most_hidden: float) -> bool:
    """Whether one flat thing stands well in front of most of the room's inverse depth. A crowd is never flat."""
    in_front = frame.inverse_depth > _SCREEN_NEARER * room
    known = np.count_nonzero(np.isfinite(room))
    if known < _BARE * room.size or np.count_nonzero(in_front) <= most_hidden * known:
        return False
    return bool(frame.largest_plane(in_front)[1] > 0.8 * most_hidden * known)  # Its rim is not flat.


def change_of_view(
    room: Surfels, view: Surfels, pose: Pose, most_hidden: float
) -> Literal["knocked", "blocked"] | None:
    """Why a lasting `view` no longer shows the `room`, if it does not. A pan to a near wall looks like a screen."""
    if room.flat.mean() < _BARE:
        return None
    if is_screened(room.inverse_depth, view, most_hidden):
        return "blocked"
    residuals = (room.inverse_depth - view.inverse_depth) / noise(room.inverse_depth)
    stands = standing(room.points_m, pose)
    if is_screened(view.inverse_depth, room, 0.5) or same_place(room, view, pose):  # The first: a screen has gone.
        return None
    if share(residuals > GROSS, stands) > 0.2:
        return "knocked"
    return "blocked" if stands.mean() > 3 * _BARE and most_hidden < 1 else None


def plainly_moved(background: Surfels, sure: np.ndarray, frame: Surfels, pose: Pose) -> bool:
    """Signs of a motion in a single frame, which nothing put in front of the camera can give.

    `background` is the view from `pose`, and `sure` marks those of its cells that have lasted.
    """
    residuals = (background.inverse_depth - frame.inverse_depth) / noise(background.inverse_depth)
    met = background.flat & frame.flat
    agrees, through, in_front = np.abs(residuals) < INLIER, residuals > GROSS, residuals < -GROSS
    low = on_floor(background.points_m, pose)
    floor = met & low
    if floor.mean() > 0.02 and agrees[floor].mean() < 0.15:
        replaced = agrees[met].mean() < 0.15 and _shows_floor(frame, ~(np.abs(residuals) < GROSS), pose.height_m)
        if replaced or through[floor].mean() > 0.1:
            return True

    # A pan leaves the floor as it was, and replaces all that stands on it. A rack that leaves brings nothing new.
    stands = np.isfinite(residuals) & ~low & sure
    if stands.mean() < _BARE or agrees[stands].mean() > 0.25 or (met & in_front).mean() < 0.03:
        return False
    # Near the lens, only flat things count: the others may be people who had stood there.
    gone = stands & through & (met | (background.points_m[2] > _FAR_M))
    return bool(gone.mean() > 0.02)


def _shows_floor(frame: Surfels, cells: np.ndarray, height_m: float) -> bool:
    """Whether these cells hold a plane that fills much of the view and is as far from the lens as the floor was."""
    as_far = np.abs(np.linalg.norm(frame.planes, axis=0) * height_m - 1) < 0.15
    return bool(frame.largest_plane(cells & as_far)[1] > 0.3 * frame.flat.sum())

"""Where the camera hangs when a recording starts."""

from typing import NamedTuple

import numpy as np

from rgbdgpu.config import Settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.floor import FloorFit, NoFloor, contradiction, find_floor
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.watch import unmoved
from rgbdgpu.sources import DepthSource

_FRAMES_TO_CHECK = 5
_DOUBT_DEG, _DOUBT_M = 5.0, 0.15


class Survey(NamedTuple):
    pose: Pose
    residual_m: float | None = None
    doubt: str | None = None


def calibrate(recording: DepthSource, settings: Settings) -> FloorFit:
    depths = _first_view(recording, settings.calibrate.frames, settings)
    try:
        return find_floor(depths, recording.camera.depth, settings.calibrate)
    except UserError as error:
        raise UserError(f"{recording.path}: {error}") from None


def survey(recording: DepthSource, stated: Pose | None, origin: object, settings: Settings) -> Survey:
    if stated:
        return Survey(stated, doubt=_check_pose(recording, stated, origin, settings))
    fit = calibrate(recording, settings)
    return Survey(fit.pose, residual_m=fit.residual_m)


def _check_pose(recording: DepthSource, pose: Pose, origin: object, settings: Settings) -> str | None:
    """Refuse a pose from a site, `origin`, that the depth rules out. If the floor seems to lie elsewhere, say where."""
    depths, lens = _first_view(recording, _FRAMES_TO_CHECK, settings), recording.camera.depth
    if not depths:
        return None
    if reason := contradiction(depths, lens, pose):
        raise UserError(
            f"{origin}: the camera pose does not fit {recording.path}: {reason}. "
            "Correct it, or leave it out so that the floor is found"
        )
    try:
        found = find_floor(depths, lens, settings.calibrate).pose
    except NoFloor:
        return None
    if found.up @ pose.up > np.cos(np.radians(_DOUBT_DEG)) and abs(found.height_m - pose.height_m) < _DOUBT_M:
        return None
    return f"the depth suggests {found}; if that is right, positions are wrong until the site's camera is corrected"


def _first_view(recording: DepthSource, count: int, settings: Settings) -> list[np.ndarray]:
    return unmoved([frame.depth for frame in recording.sample(count)], recording.camera.depth, settings.watch)

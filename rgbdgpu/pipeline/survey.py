"""Where the camera hangs when a recording starts."""

import numpy as np

from rgbdgpu.config import Settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.floor import FloorFit, contradiction, find_floor
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.watch import unmoved
from rgbdgpu.sources import Recording

_FRAMES_TO_CHECK = 3


def calibrate(recording: Recording, settings: Settings) -> FloorFit:
    depths = _first_view(recording, settings.calibrate.frames, settings)
    try:
        return find_floor(depths, recording.camera.depth, settings.calibrate)
    except UserError as error:
        raise UserError(f"{recording.path}: {error}") from None


def check_pose(recording: Recording, pose: Pose, origin: object, settings: Settings) -> None:
    """Refuse a pose from a site file, `origin`, that the depth plainly contradicts."""
    if reason := contradiction(_first_view(recording, _FRAMES_TO_CHECK, settings), recording.camera.depth, pose):
        raise UserError(
            f"{origin}: the camera pose does not fit {recording.path}: {reason}. "
            "Correct it, or leave it out so that the floor is found"
        )


def _first_view(recording: Recording, count: int, settings: Settings) -> list[np.ndarray]:
    return unmoved([frame.depth for frame in recording.sample(count)], recording.camera.depth, settings.watch)

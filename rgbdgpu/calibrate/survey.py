"""Where a depth camera hangs when its recording starts: found from the floor, or stated and checked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rgbdgpu.calibrate.floor import FloorFit, FloorSettings, NoFloor, contradiction, find_floor
from rgbdgpu.calibrate.motion import MonitorSettings, unmoved
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.pose import Pose

_FRAMES_TO_CHECK = 5
_DOUBT_DEG, _DOUBT_M = 5.0, 0.15


class Survey(NamedTuple):
    name: object
    """Of the recording, for messages."""
    sample: Callable[[int], Sequence[Frame]]
    lens: DepthLens
    floor: FloorSettings
    monitor: MonitorSettings

    def fit(self) -> FloorFit:
        depths = self._first_view(self.floor.frames)
        try:
            return find_floor(depths, self.lens, self.floor)
        except UserError as error:
            raise UserError(f"{self.name}: {error}") from None

    def doubt(self, pose: Pose, origin: object) -> str | None:
        """Refuse a pose from `origin` that the depth rules out. If the floor seems to lie elsewhere, say where."""
        if not (depths := self._first_view(_FRAMES_TO_CHECK)):
            return None
        if reason := contradiction(depths, self.lens, pose):
            raise UserError(
                f"{origin}: the camera pose does not fit {self.name}: {reason}. "
                "Correct it, or leave it out so that the floor is found. If it is right, check the depth's unit_m"
            )
        try:
            found = find_floor(depths, self.lens, self.floor).pose
        except NoFloor:
            return None
        if found.up @ pose.up > np.cos(np.radians(_DOUBT_DEG)) and abs(found.height_m - pose.height_m) < _DOUBT_M:
            return None
        return f"the depth suggests {found}; if that is right, positions are wrong until the site's camera is corrected"

    def _first_view(self, count: int) -> list[np.ndarray]:
        return unmoved([frame.depth for frame in self.sample(count)], self.lens, self.monitor)

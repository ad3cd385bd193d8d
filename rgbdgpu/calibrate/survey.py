"""Where a depth camera hangs when its recording starts: found from the floor, or stated and checked."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from rgbdgpu.calibrate.floor import FloorFit, FloorSettings, NoFloor, contradiction, find_floor
from rgbdgpu.calibrate.motion import MonitorSettings, unmoved
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose

_FRAMES_TO_CHECK = 5
_DOUBT_DEG, _DOUBT_M = 5.0, 0.15


class Footage(Protocol):
    path: Path

    @property
    def camera(self) -> Camera: ...

    def sample(self, count: int) -> list[Frame]: ...


class Surveyed(NamedTuple):
    pose: Pose
    floor_residual_m: float | None
    """Where the floor was found, and not stated."""
    verdict: Verdict


class Survey:
    def __init__(self, footage: Footage, floor: FloorSettings, monitor: MonitorSettings) -> None:
        self.name, self.sample, self.lens = footage.path, footage.sample, footage.camera.depth
        self.floor, self.monitor = floor, monitor

    def settle(self, stated: Pose | None, origin: object) -> Surveyed:
        """The pose to track with, and what the footage says of it. `origin` is where a stated pose comes from."""
        fit = None if stated else self.fit()
        if stated and (doubt := self.doubt(stated, origin)):
            return Surveyed(stated, None, Verdict(state="contradicted", reason=doubt))
        verdict = Verdict(state="unverified", reason="it was not checked against people")
        return Surveyed(stated or fit.pose, fit and fit.residual_m, verdict)  # type: ignore[union-attr,arg-type]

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

"""One known length makes a model metric."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.scene.scan import Scan

_SHORTEST = 0.2  # of the camera's height: the errors of the two ends would swamp a shorter length


class ScaleMark(NamedTuple):
    """What a pixel of a frame shows or, without a pixel, where the camera was."""

    frame: int
    pixel: tuple[float, float] | None = None

    def __str__(self) -> str:
        return str(self.frame) + (f":{self.pixel[0]:g},{self.pixel[1]:g}" if self.pixel else "")


class Length(NamedTuple):
    start: ScaleMark
    end: ScaleMark
    length_m: float

    def __str__(self) -> str:
        return f"{self.length_m:g} m from {self.start} to {self.end}"


class CameraHeight(NamedTuple):
    height_m: float

    def __str__(self) -> str:
        return f"a camera carried {self.height_m:g} m above the floor"


Scale = Length | CameraHeight


def check_marks(scale: Scale | None, scan: Scan) -> None:
    """Before the long work starts."""
    for mark in (scale.start, scale.end) if isinstance(scale, Length) else ():
        if mark.frame not in scan.numbers:
            nearest = min(scan.numbers, key=lambda number: abs(number - mark.frame))
            raise UserError(f"the mark {mark} is in no frame that is taken; the nearest is {nearest}, counted from 0")
        if mark.pixel and not all(0 <= at < side for at, side in zip(mark.pixel, scan.size, strict=True)):
            raise UserError(f"the mark {mark} lies outside the {scan.size[0]}x{scan.size[1]} image; give FRAME:X,Y")


def metres_a_unit(scale: Scale, scan: Scan, lens: Lens, poses: np.ndarray, mesh: Callable[[], Mesh]) -> float:
    """Of a model whose floor is at z = 0."""
    height = float(np.nanmedian(poses[:, 2, 3]))
    if isinstance(scale, CameraHeight):
        return scale.height_m / height
    start, end = (_place(mark, scan, lens, poses, mesh) for mark in (scale.start, scale.end))
    if (length := float(np.linalg.norm(end - start))) < _SHORTEST * height:
        raise UserError(f"the marks {scale.start} and {scale.end} are too near each other; measure a metre or more")
    return scale.length_m / length


def _place(mark: ScaleMark, scan: Scan, lens: Lens, poses: np.ndarray, mesh: Callable[[], Mesh]) -> np.ndarray:
    pose = poses[scan.numbers.index(mark.frame)]
    if np.isnan(pose[0, 0]):
        raise UserError(f"the mark {mark} is in a frame that is not in the model; choose another frame")
    if mark.pixel is None:
        return pose[:3, 3]
    ray = pose[:3, :3] @ lens.resized(*scan.size).unproject(np.array([mark.pixel]))[0]
    ray /= np.linalg.norm(ray)
    if not np.isfinite(reach := mesh().reach_m(pose[:3, 3], ray)):
        raise UserError(f"the model has a hole at the mark {mark}; choose a point on a surface with some pattern")
    return pose[:3, 3] + reach * ray

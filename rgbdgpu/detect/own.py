"""A detector of the user's, in the place of Liu's."""

import hashlib
import inspect
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from rgbdgpu.core.blocks import DetectionBlock, FrameBlock
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.parallel import Pending
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose

_TALLEST_M = 10


class HeadDetector(Protocol):
    def detect(self, frames: FrameBlock) -> DetectionBlock:
        """The heads in each of these frames, on the floor below the camera. Blocks come in order, on one thread."""


MakeDetector = Callable[[Camera, Pose], HeadDetector]


class OwnDetector(NamedTuple):
    make: MakeDetector
    identity: str
    """Differs whenever its detections may."""

    @classmethod
    def given(cls, make: MakeDetector) -> Self:
        """Nothing tells what an object holds, so no two count as the same."""
        if not callable(make):
            raise UserError(f"detector= takes the class {type(make).__name__}, and calls it with a camera and its pose")
        return cls(make, uuid.uuid4().hex)

    @classmethod
    def configured(cls, node: dict[str, Any]) -> Self:
        """From a Hydra `_target_` and its arguments. It stays the same while the file that defines it does."""
        from hydra.errors import InstantiationException
        from hydra.utils import instantiate

        try:
            make: partial[HeadDetector] = instantiate(node, _partial_=True, _convert_="all")
            inspect.signature(make.func).bind("camera", "pose", **make.keywords)
        except InstantiationException as error:
            raise UserError(
                f"detector._target_: {node['_target_']} cannot be loaded ({error.__cause__ or error}); "
                "name a class as module.Class, and install its module or put its folder on PYTHONPATH".replace(
                    "\n", " "
                )
            ) from None
        except TypeError as error:
            raise UserError(
                f"detector._target_: {node['_target_']}(camera, pose, ...) cannot be called: {error}"
            ) from None
        file = getattr(inspect.getmodule(make.func), "__file__", None)
        return cls(make, hashlib.sha256(Path(file).read_bytes()).hexdigest()) if file else cls.given(make)

    def at(self, camera: Camera, pose: Pose) -> "_Checked":
        return _Checked(self.make(camera, pose))


class _Checked:
    """Takes the calls that `Detector` does, and lets no faulty block reach the tracker."""

    def __init__(self, detector: HeadDetector) -> None:
        self._detector = detector

    def submit(self, frames: FrameBlock) -> Pending[DetectionBlock]:
        found = self._detector.detect(replace(frames, depth=frames.depth.astype(np.uint16, copy=False)))
        if fault := _fault(found, frames):
            name, first, last = type(self._detector).__name__, frames.frame[0], frames.frame[-1]
            raise UserError(f"{name}.detect, on frames {first} to {last}: {fault}")
        kinds = {"start": int, "xy_m": float, "height_m": float, "score": float, "appearance_row": int}
        columns: dict[str, Any] = {name: np.array(getattr(found, name), kind) for name, kind in kinds.items()}
        own = replace(found, **columns, time_s=frames.time_s, appearance=np.array(found.appearance, np.float32))
        return lambda: own

    def state(self) -> None:
        """What it knows cannot be stored."""


def _fault(found: object, frames: FrameBlock) -> str | None:
    if not isinstance(found, DetectionBlock):
        return f"it gave a {type(found).__name__}; give DetectionBlock.of(a list of each frame's Detections)"
    if not np.array_equal(found.frame, frames.frame):
        return "its block must have the same frames, those without any head too"
    rows, start = len(found.score), np.asarray(found.start)
    if start.shape != (len(frames) + 1,) or start[0] != 0 or start[-1] != rows or (np.diff(start) < 0).any():
        return "start must rise from 0 to the number of heads, and have one entry more than there are frames"
    for name, shape in (("xy_m", (rows, 2)), ("height_m", (rows,)), ("score", (rows,)), ("appearance_row", (rows,))):
        if np.shape(column := getattr(found, name)) != shape:
            return f"{name} has the shape {np.shape(column)}, but {rows} scores need {shape}"
        if not np.isfinite(column).all():
            return f"{name} holds NaN or infinity"
    if rows and not 0 < np.min(found.height_m) <= np.max(found.height_m) < _TALLEST_M:
        return f"height_m must be the top of each head above the floor, in metres, between 0 and {_TALLEST_M}"
    looks = np.asarray(found.appearance)
    if looks.ndim != 3 or np.max(found.appearance_row, initial=-1) >= len(looks) or not (looks >= 0).all():
        return "appearance must hold histograms (described, layers, shades), and appearance_row must point into it"
    return None

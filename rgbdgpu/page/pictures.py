"""The depth view and the floor check. Neither ever loads a frame's colour."""

import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from rgbdgpu.calibrate.floor import draw_floor
from rgbdgpu.core.frames import Person
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.results.render.painter import Painter
from rgbdgpu.results.render.people import DrawnPerson
from rgbdgpu.results.render.view import CameraView
from rgbdgpu.results.render.window import upright_turns

_DEPTH_SIDE_PX = 320
_VIEW_HEIGHT_PX = 480
_BETWEEN_FLOORS_S = 2.0


def below_camera(people: list[Person], mount: Mount) -> list[DrawnPerson]:
    """In the floor frame of the camera as it hangs now, and in the form that is drawn."""
    places_m = mount.from_world(np.reshape([(person.x_m, person.y_m) for person in people], (-1, 2)))
    return [
        DrawnPerson(person.track_id, xy_m, person.height_m, person.observed, person.static, xy_m[None])
        for person, xy_m in zip(people, places_m, strict=True)
    ]


class DepthPictures:
    def __init__(self, camera: Camera, mount: Mount, fps: float) -> None:
        shrink = -(-max(camera.depth.width, camera.depth.height) // _DEPTH_SIDE_PX)
        self._mount = mount
        self._camera = camera.model_copy(update={"depth": camera.depth.shrunk(shrink), "color": None})
        self._view = CameraView(self._camera, mount.pose, _VIEW_HEIGHT_PX, False, Painter(round(1.5 * _VIEW_HEIGHT_PX)))
        self._depth, self._floor = _Latest(1 / fps), _Latest(_BETWEEN_FLOORS_S)

    def depth(self, depth: np.ndarray, people: list[Person]) -> bytes:
        return self._depth.jpeg(lambda: self._view.draw(None, self._shrunk(depth), below_camera(people, self._mount)))

    def floor(self, depth: np.ndarray) -> bytes:
        return self._floor.jpeg(lambda: draw_floor(self._shrunk(depth), None, self._camera, self._mount.pose))

    @cached_property
    def optics(self) -> dict[str, Any]:
        """What the page needs to lay the drawing over the depth view."""
        lens, pose = self._camera.depth, self._mount.pose
        return lens.model_dump(include={"width", "height", "fx", "fy", "cx", "cy"}) | {
            "distortion": lens.coefficients.tolist(),
            "widest_r2": lens.widest_r2(),
            "camera_from_world": np.linalg.inv(self._mount.world_from_camera).tolist(),
            "turns": upright_turns(pose.up),
            "pose": pose.model_dump(),
        }

    def _shrunk(self, depth: np.ndarray) -> np.ndarray:
        lens = self._camera.depth
        return cv2.resize(depth, (lens.width, lens.height), interpolation=cv2.INTER_NEAREST_EXACT)


class _Latest:
    """A picture that is drawn at most once an interval, however many ask for it."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s, self._lock = interval_s, threading.Lock()
        self._drawn_s, self._jpeg = -np.inf, b""

    def jpeg(self, draw: Callable[[], np.ndarray]) -> bytes:
        with self._lock:
            if (now_s := time.monotonic()) - self._drawn_s >= self._interval_s:
                self._jpeg = cv2.imencode(".jpg", draw(), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
                self._drawn_s = now_s
            return self._jpeg

"""One depth camera, for as long as it hangs in one place. Nothing is worked out until a browser asks."""

import math
import threading
from collections import deque
from functools import cached_property
from typing import Any

from rgbdgpu.config import Settings
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.watch import Mount
from rgbdgpu.page.pictures import Pictures
from rgbdgpu.page.room import LOOKS, Look, Room
from rgbdgpu.sources import Frame
from rgbdgpu.track import Person

_BETWEEN_LOOKS_S = 0.5


class Outlook:
    def __init__(self, camera: Camera, mount: Mount, settings: Settings) -> None:
        self._camera, self.mount, self._settings = camera, mount, settings
        self._noted: deque[Look] = deque(maxlen=LOOKS)
        self._noted_s, self._lock = -math.inf, threading.Lock()

    def moved(self, mount: Mount) -> "Outlook":
        return self if mount == self.mount else Outlook(self._camera, mount, self._settings)

    def note(self, frame: Frame, people: list[Person]) -> None:
        if abs(frame.time_s - self._noted_s) >= _BETWEEN_LOOKS_S:
            self._noted_s = frame.time_s
            self._noted.append((frame.depth, people))

    def plan(self, height_m: float) -> dict[str, Any]:
        with self._lock:
            if self._noted:
                self._room.look([self._noted.popleft() for _ in range(len(self._noted))])
            return self._room.plan(height_m) | {"optics": self.pictures.optics}

    @cached_property
    def pictures(self) -> Pictures:
        return Pictures(self._camera, self.mount, self._settings.page.view_fps)

    @cached_property
    def _room(self) -> Room:
        return Room(self._camera.depth, self.mount, self._settings)

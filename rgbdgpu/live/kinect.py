"""A camera that may stall or be unplugged, as one unbroken feed."""

import time
from collections.abc import Iterator
from pathlib import Path
from threading import Event

import numpy as np

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Frame, LoadColor, no_color
from rgbdgpu.core.gaps import Gap, GapKind
from rgbdgpu.live.clock import DeviceClock
from rgbdgpu.live.device import Capture, Device, Lost
from rgbdgpu.live.feed import Arrival, Note
from rgbdgpu.live.settings import LiveSettings
from rgbdgpu.sources import Recording, SourceSettings
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.images import decode_color

_WAKING_STALLS = 3  # The first frame of a connection takes longer.


class Kinect:
    recording: Recording | None = None

    def __init__(self, settings: LiveSettings, source: SourceSettings) -> None:
        """What is wrong now is an error. What goes wrong later is an outage."""
        self._settings, self._device = settings, Device(settings, settings.serial)
        self.serial, self.path = self._device.serial, Path(f"kinect:{self._device.serial}")
        self.trouble: str | None = None
        try:
            camera = read_camera(source.camera) if source.camera else self._device.camera()
        except UserError:
            self._device.close()
            raise
        self.camera, self._period_s = camera.replace(fps=settings.fps), 1 / settings.fps
        self._color_lens = camera.color_lens

    def arrivals(self, stop: Event, note: Note) -> Iterator[Arrival]:
        clock, wait_s = DeviceClock(self.camera.fps, self._settings.stall_s, note), self._settings.retry_s
        while True:
            try:
                for capture in self._captures(stop):
                    index, time_s = clock.tick(capture.stamp_s, at_s := time.monotonic())
                    wait_s, self.trouble = self._settings.retry_s, None
                    load_color = self._loader(capture.jpeg, index, time_s, note)
                    yield Arrival(Frame(index, time_s, capture.depth, load_color), at_s)
            except Lost as lost:
                self.trouble = str(lost)
                clock.interrupt(self.trouble)
            finally:
                self._device.close()
            while not stop.wait(wait_s):
                wait_s = min(2 * wait_s, self._settings.max_retry_s)
                try:
                    self._device = Device(self._settings, self.serial)
                    break
                except UserError as error:
                    self.trouble = str(error)
            else:
                return

    def _captures(self, stop: Event) -> Iterator[Capture]:
        stall_s, lens = self._settings.stall_s, self.camera.depth
        until_s = time.monotonic() + _WAKING_STALLS * stall_s
        while not stop.is_set():
            if capture := self._device.capture():
                if (size := capture.depth.shape[::-1]) != (lens.width, lens.height):
                    raise UserError(
                        f"{self.path}: its depth is {size[0]}x{size[1]}, but the calibration says "
                        f"{lens.width}x{lens.height}; make live.depth_mode and source.camera agree"
                    )
                yield capture
                until_s = time.monotonic() + stall_s
            elif time.monotonic() > until_s:
                raise Lost("the camera sends no depth: it has stalled, or its lens is covered")

    def _loader(self, jpeg: bytes | None, index: int, time_s: float, note: Note) -> LoadColor:
        def no_use(kind: GapKind, reason: str) -> None:
            note(Gap(frame=index, time_s=time_s, duration_s=self._period_s, stream="color", kind=kind, reason=reason))

        if jpeg is None:
            if self._settings.color != "none":
                no_use("missing", "the camera sent depth without colour")
            return no_color

        def load_color(shrink: int = 1) -> np.ndarray | None:
            try:
                return decode_color(jpeg, self._color_lens, shrink)
            except Unreadable as fault:
                no_use("unreadable", f"the colour image {fault}")
                return None

        return load_color

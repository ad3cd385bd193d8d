"""A camera that is opened anew whenever it stalls or is unplugged."""

import time
from collections.abc import Iterator
from threading import Event

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.live.device import Capture, Device, Lost
from rgbdgpu.live.settings import LiveSettings
from rgbdgpu.sources import SourceSettings
from rgbdgpu.sources.camera_file import read_camera

_WAKING_STALLS = 3  # The first frame of a connection takes longer.


class Connection:
    serial: str
    camera: Camera

    def __init__(self, kind: type[Device], settings: LiveSettings, held: set[str]) -> None:
        """`held` has the serial numbers of the open cameras, and a rig's connections share it."""
        self._kind, self._settings, self._held = kind, settings, held
        self._device: Device | None = None

    def open(self, serial: str | None, source: SourceSettings) -> None:
        """For the first time. What is wrong now is an error."""
        device = self._open(serial)
        try:
            camera = read_camera(source.camera) if source.camera else device.camera()
        except UserError:
            self.close()
            raise
        self.serial, self.camera = device.serial, camera.replace(fps=self._settings.fps)

    def captures(self, stop: Event) -> Iterator[Capture | str]:
        """In place of captures, it gives the reason whenever the camera is lost, or cannot be opened again."""
        wait_s = self._settings.retry_s
        while True:
            try:
                for capture in self._until_lost(self._device or self._reopened(), stop):
                    wait_s = self._settings.retry_s
                    yield capture
            except Lost as lost:
                yield str(lost)
            finally:
                self.close()
            if stop.wait(wait_s):
                return
            wait_s = min(2 * wait_s, self._settings.max_retry_s)

    def close(self) -> None:
        if device := self._device:
            self._device = None
            self._held.discard(device.serial)
            device.close()

    def _open(self, serial: str | None) -> Device:
        self._device = self._kind(self._settings, serial, set(self._held))
        self._held.add(self._device.serial)
        return self._device

    def _reopened(self) -> Device:
        try:
            return self._open(self.serial)
        except UserError as error:
            raise Lost(str(error)) from None

    def _until_lost(self, device: Device, stop: Event) -> Iterator[Capture]:
        stall_s, lens = self._settings.stall_s, self.camera.depth
        until_s = time.monotonic() + _WAKING_STALLS * stall_s
        while not stop.is_set():
            if capture := device.capture():
                if (size := capture.depth.shape[::-1]) != (lens.width, lens.height):
                    raise UserError(
                        f"camera {self.serial}: its depth is {size[0]}x{size[1]}, but the calibration says "
                        f"{lens.width}x{lens.height}; make live.depth_mode and source.camera agree"
                    )
                yield capture
                until_s = time.monotonic() + stall_s
            elif time.monotonic() > until_s:
                raise Lost("the camera sends no depth: it has stalled, or its lens is covered; check the lens")

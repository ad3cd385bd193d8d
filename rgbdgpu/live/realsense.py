"""One connection to an Intel RealSense. Every call of pyrealsense2 is here."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from types import MappingProxyType
from typing import Any

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.live.device import WAIT_MS, Capture, Lost, has_depth, is_wanted
from rgbdgpu.live.settings import LiveSettings
from rgbdgpu.sources.images import raw_color
from rgbdgpu.sources.lens_file import refuse_other_models

_USB_ONLY = '{"dds": false}'  # Otherwise the SDK may look for cameras on the network.
_ENCODINGS = MappingProxyType({"yuyv": "yuy2", "bgr8": "bgr8", "rgb8": "rgb8"})
"""By the SDK's names. The camera's own comes first, as it is converted only if somebody is in view."""
_CABLES = "plug it straight into a USB 3 port"


class RealSenseDevice:
    def __init__(self, settings: LiveSettings, serial: str | None, held: Collection[str] = ()) -> None:
        self._rs, self._settings, self._opened = _pyrealsense2(), settings, ExitStack()
        try:
            self._context = self._rs.context(_USB_ONLY)
            self._device, self.serial = self._find(serial, held)
            self._start()
        except RuntimeError as error:
            self.close()
            raise UserError(
                f"{f'camera {serial}' if serial else 'the camera'} cannot be opened ({error}); close any other program "
                "that uses it (realsense-viewer, another 'rgbdgpu live'), or install the SDK's udev rules"
            ) from None

    def camera(self) -> Camera:
        (sensor, depth), origin = self._depth, f"camera {self.serial}"
        try:
            unit_m = float(f"{sensor.get_option(self._rs.option.depth_units):.6g}")
            document: dict[str, Any] = {"fps": self._settings.fps, "depth": _lens(depth, origin) | {"unit_m": unit_m}}
            if self._color:
                rigid = depth.get_extrinsics_to(color := self._color[1])
                rotation = np.reshape(rigid.rotation, (3, 3)).T.tolist()  # The SDK's goes by columns.
                placed = {"rotation_from_depth": rotation, "translation_from_depth_m": rigid.translation}
                document["color"] = _lens(color, origin) | placed
        except RuntimeError as error:
            raise UserError(f"{origin}: its calibration cannot be read ({error}); give one as source.camera") from None
        return Camera.parse(document, f"{origin}, its calibration")

    def capture(self) -> Capture | None:
        try:
            has_come, frames = self._syncer.try_wait_for_frames(WAIT_MS)
            if not (has_come or self._device.is_connected()):
                raise Lost(f"the camera was disconnected; {_CABLES}")
            if not (has_come and (depth := frames.get_depth_frame())):
                return None
            # Copies, because the SDK has only a few buffers, and drops frames while they are all held.
            image, color, decode = np.array(depth.get_data()), frames.get_color_frame(), None
            if color:
                data, encoding = np.asarray(color.get_data()).tobytes(), _ENCODINGS[color.profile.format().name]
                decode = partial(_decoded, data, encoding)
        except RuntimeError as error:
            raise Lost(f"the camera has failed ({error}); {_CABLES}") from None
        return Capture(depth.get_timestamp() / 1000, image, decode) if has_depth(image) else None

    def close(self) -> None:
        with suppress(RuntimeError):
            self._opened.close()

    def _find(self, wanted: str | None, held: Collection[str]) -> tuple[Any, str]:
        devices, key = self._context.query_devices(), self._rs.camera_info.serial_number
        found = {device.get_info(key): device for device in devices if device.supports(key)}
        if not found:
            raise UserError(f"no camera is connected; {_CABLES}, and install the SDK's udev rules")
        if serial := next((own for own in found if is_wanted(own, wanted) and own not in held), None):
            return found[serial], serial
        raise UserError(f"camera {wanted} is not connected, only {', '.join(found)}; check its cable, or the serial")

    def _start(self) -> None:
        """Sensor by sensor, since the SDK's pipeline gives no depth until colour has come."""
        sensors, settings = self._device.query_sensors(), self._settings
        depths = {_size(profile): (sensor, profile) for sensor, profile in self._modes(sensors, "depth", ("z16",))}
        if settings.realsense_size not in depths:
            raise UserError(
                f"camera {self.serial} has no depth of {settings.realsense_size} at {settings.fps} fps, but "
                f"{', '.join(depths) or 'none at that rate'}; set live.realsense_size or live.fps, or {_CABLES}"
            )
        self._depth, self._color = depths[settings.realsense_size], None
        if settings.color != "none":
            if not (colors := list(self._modes(sensors, "color", _ENCODINGS))):
                raise UserError(f"camera {self.serial} has no colour at {settings.fps} fps; add live.color=none")
            rows = int(settings.color.removesuffix("p"))
            self._color = min(colors, key=lambda mode: abs(mode[1].height() - rows))
        self._syncer = self._rs.syncer()
        for sensor in sensors:
            if profiles := [profile for own, profile in filter(None, (self._depth, self._color)) if own is sensor]:
                sensor.open(profiles)
                self._opened.callback(sensor.close)
                sensor.start(self._syncer)
                self._opened.callback(sensor.stop)

    def _modes(self, sensors: list[Any], stream: str, formats: Collection[str]) -> Iterator[tuple[Any, Any]]:
        for wanted in ((stream, own, self._settings.fps) for own in formats):
            for sensor in sensors:
                for profile in sensor.get_stream_profiles():
                    if (profile.stream_type().name, profile.format().name, profile.fps()) == wanted:
                        yield sensor, profile.as_video_stream_profile()


def _decoded(data: bytes, encoding: str, lens: Lens, shrink: int) -> np.ndarray:
    return raw_color(data, lens, encoding, shrink)


def _size(profile: Any) -> str:
    return f"{profile.width()}x{profile.height()}"


def _lens(profile: Any, origin: str) -> dict[str, Any]:
    own = profile.get_intrinsics()
    refuse_other_models(own.model.name, origin)
    lens = {"width": own.width, "height": own.height, "fx": own.fx, "fy": own.fy, "cx": own.ppx, "cy": own.ppy}
    return lens | {"distortion": own.coeffs if any(own.coeffs) else ()}


def _pyrealsense2() -> Any:
    try:
        return import_module("pyrealsense2")
    except ModuleNotFoundError:
        raise UserError(
            "pyrealsense2 is not installed; install the extra realsense (pip install pyrealsense2)"
        ) from None
    except ImportError as error:
        raise UserError(f"pyrealsense2 cannot be loaded ({error}); apt install libusb-1.0-0 libudev1") from None

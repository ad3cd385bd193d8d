"""Frames to a Matroska file laid out as an Azure Kinect's recorder does it."""

import json
import struct
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.sources.kinect.calibration import (
    BROWN_CONRADY,
    COLOR_LOCATION,
    DEPTH_CROPS,
    DEPTH_LOCATION,
    Crop,
    color_crop,
)
from rgbdgpu.sources.kinect.ebml import Id
from rgbdgpu.sources.kinect.matroska import EPOCH

_COLOR_TRACK, _DEPTH_TRACK = 1, 2


class MkvWriter:
    """Use it in a `with` block. Left by an exception, the file reads as cut off.

    `camera` has the depth size of an Azure Kinect mode, and without a `color` block there is no colour track.
    """

    def __init__(
        self,
        path: str | Path,
        camera: Camera,
        start_time: datetime | None = None,
        color_fourcc: bytes = b"MJPG",
        depth_fourcc: bytes = b"b16g",
        tags: Mapping[str, str] | None = None,
    ) -> None:
        if (camera.depth.width, camera.depth.height) not in DEPTH_CROPS or camera.depth.unit_m != 0.001:
            raise UserError("an MKV holds only an Azure Kinect's images; film with simulate.sensor=azure_kinect")
        self._start_time, self._last_s = start_time, 0.0
        tracks = [_track(_COLOR_TRACK, "COLOR", camera.color, color_fourcc, camera.fps)] if camera.color else []
        tracks.append(_track(_DEPTH_TRACK, "DEPTH", camera.depth, depth_fourcc, camera.fps))
        file = {Id.FILE_NAME: "calibration.json", Id.FILE_TYPE: "application/octet-stream", Id.FILE_UID: 1}
        attachment = {Id.ATTACHMENT: {**file, Id.FILE_DATA: _calibration(camera)}}
        self._contents = _elements({Id.TRACKS: b"".join(tracks), Id.ATTACHMENTS: attachment})
        if tags:
            pairs = (_elements({Id.SIMPLE_TAG: {Id.TAG_NAME: name, Id.TAG_STRING: tags[name]}}) for name in tags)
            self._contents += _elements({Id.TAGS: {Id.TAG: b"".join(pairs)}})
        self._file = Path(path).open("wb")  # noqa: SIM115
        self._file.write(self._header(None))

    def write(self, time_s: float, depth: np.ndarray | bytes | None, color: bytes | None = None) -> None:
        """`color` is encoded already. So is `depth` if it is bytes, which makes writing one frame many times quick."""
        depth = depth.astype(">u2").tobytes() if isinstance(depth, np.ndarray) else depth
        parts = [_elements({Id.CLUSTER_TICKS: round(1e6 * time_s)})]
        for track, data in ((_COLOR_TRACK, color), (_DEPTH_TRACK, depth)):
            if data is not None:
                parts += [_head(Id.SIMPLE_BLOCK, 4 + len(data)) + bytes((0x80 + track, 0, 0, 0x80)), data]
        self._file.writelines([_head(Id.CLUSTER, sum(map(len, parts))), *parts])
        self._last_s = max(self._last_s, time_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._file as file:
            if failure is None:
                header = self._header(file.tell())
                file.seek(0)
                file.write(header)

    def _header(self, file_bytes: int | None) -> bytes:
        kind = _elements({Id.EBML: {Id.DOC_TYPE: "matroska", Id.DOC_TYPE_VERSION: 2, Id.DOC_TYPE_READ_VERSION: 2}})
        info = {Id.TICK_NS: 1000, Id.MUXING_APP: "rgbdgpu", Id.WRITING_APP: "rgbdgpu", Id.DURATION: 1e6 * self._last_s}
        if self._start_time:
            info[Id.DATE] = 1000 * ((self._start_time - EPOCH) // timedelta(microseconds=1))
        size = (1 << 56) - 1 if file_bytes is None else file_bytes - len(kind + _head(Id.SEGMENT, 0))
        return kind + _head(Id.SEGMENT, size) + _elements({Id.INFO: info}) + self._contents


def _track(number: int, name: str, lens: Lens, fourcc: bytes, fps: float) -> bytes:
    bits = {b"MJPG": 24, b"NV12": 12, b"BGRA": 32}.get(fourcc, 16)
    entry = {
        Id.TRACK_NUMBER: number,
        Id.TRACK_UID: number,
        Id.TRACK_TYPE: 1,
        Id.TRACK_NAME: name,
        Id.CODEC: "V_MS/VFW/FOURCC",
        Id.CODEC_PRIVATE: struct.pack("<IIIHH4s20x", 40, lens.width, lens.height, 1, bits, fourcc),
        Id.PERIOD_NS: round(1e9 / fps),
        Id.VIDEO: {Id.WIDTH: lens.width, Id.HEIGHT: lens.height},
    }
    return _elements({Id.TRACK: entry})


def _calibration(camera: Camera) -> str:
    depth, color = camera.depth, camera.color
    cameras = [_lens(DEPTH_LOCATION, depth, DEPTH_CROPS[depth.width, depth.height], np.eye(4))]
    if color:
        cameras.append(_lens(COLOR_LOCATION, color, color_crop(color.width, color.height), color.color_from_depth))
    return json.dumps({"CalibrationInformation": {"Cameras": cameras}})


def _lens(location: str, lens: Lens, crop: Crop, from_depth: np.ndarray) -> dict[str, Any]:
    k1, k2, p1, p2, k3, k4, k5, k6 = lens.coefficients.tolist()
    centre = (lens.cx + crop.left + 0.5) / crop.width, (lens.cy + crop.top + 0.5) / crop.height
    parameters = [*centre, lens.fx / crop.width, lens.fy / crop.height, k1, k2, k3, k4, k5, k6, 0, 0, p2, p1]
    return {
        "Intrinsics": {"ModelParameterCount": 14, "ModelParameters": parameters, "ModelType": BROWN_CONRADY},
        "Location": location,
        "MetricRadius": lens.max_radius or 0,
        "Rt": {"Rotation": from_depth[:3, :3].ravel().tolist(), "Translation": from_depth[:3, 3].tolist()},
    }


def _elements(values: dict[Id, Any]) -> bytes:
    bodies = {name: _body(value) for name, value in values.items()}
    return b"".join(_head(name, len(body)) + body for name, body in bodies.items())


def _body(value: dict[Id, Any] | str | float | bytes) -> bytes:
    if isinstance(value, dict):
        return _elements(value)
    if isinstance(value, int | float):
        return struct.pack(">q" if isinstance(value, int) else ">d", value)
    return value.encode() if isinstance(value, str) else value


def _head(name: Id, size: int) -> bytes:
    return name.to_bytes((name.bit_length() + 7) // 8) + (1 << 56 | size).to_bytes(8)

"""A Matroska file with the tracks DEPTH and, optionally, COLOR."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import MappingProxyType

import numpy as np

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Position
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.binary import File, Malformed, Span
from rgbdgpu.sources.clock import usual_fps
from rgbdgpu.sources.images import decode_color, raw_color
from rgbdgpu.sources.kinect.calibration import kinect_camera
from rgbdgpu.sources.kinect.matroska import Matroska, MatroskaBlock
from rgbdgpu.sources.pairing import Damage, Packet
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings

_FRAMES_SURVEYED = 64
_LITTLE_ENDIAN = (b"YUY2", b"Y1\0\x10", b"Y16 ")  # Early recorders tagged their depth as YUY2.
_RAW_COLOR = MappingProxyType({b"NV12": "nv12", b"YUY2": "yuy2", b"BGRA": "bgra8", b"\0\0\0\0": "bgra8"})


class KinectRecording(Recording):
    _unit_is_certain = _marks_no_depth_with_0 = True

    def __init__(self, path: Path, settings: SourceSettings) -> None:
        try:
            self._mkv = mkv = Matroska(File(path))
        except Malformed:
            raise UserError(f"{path}: its header is cut off or damaged; record or copy it again") from None
        if "DEPTH" not in mkv.tracks:
            raise UserError(
                f"{path}: has no DEPTH track; it must come from an Azure Kinect or Orbbec recorder, "
                "in a depth mode other than OFF and PASSIVE_IR. Ordinary cameras need a rig.yaml that lists two or more"
            )
        self._depth_track, self._color_track = mkv.tracks["DEPTH"], mkv.tracks.get("COLOR")
        self._has_color = self._color_track is not None
        if self._color_track and self._color_track.fourcc not in (b"MJPG", *_RAW_COLOR):
            raise UserError(f"{path}: its colour is not MJPG, NV12, YUY2 or BGRA; use the file that the recorder wrote")
        self._depth_type = "<u2" if self._depth_track.fourcc in _LITTLE_ENDIAN else ">u2"
        self._depth_delay_s = _seconds(mkv.tags.get("K4A_DEPTH_DELAY_NS", ""), 10)
        self._clock_offset_s = _seconds(mkv.tags.get("K4A_START_OFFSET_NS", ""), 20)
        self.serial, self._is_closed = mkv.tags.get("K4A_DEVICE_SERIAL_NUMBER", ""), mkv.closed
        self._stored_bytes = mkv.file.size - mkv.start
        depths = (p for p in self._packets(()) if isinstance(p, Packet) and p.stream == "depth")
        first = list(islice(depths, _FRAMES_SURVEYED))
        period_ns = self._depth_track.period_ns
        self._fps = round(1e9 / period_ns, 3) if period_ns else usual_fps([p.stamp_s for p in first]) or 30
        self._length = self._estimate_length(first)
        super().__init__(path, settings, mkv.date)

    def __len__(self) -> int:
        return self._length

    def _estimate_length(self, first: list[Packet]) -> int:
        """By the header's duration, unless the file's size tells that it was cut or that its clock jumped."""
        if len(first) < _FRAMES_SURVEYED:
            return len(first)
        start, end = first[0].position[0], first[-1].position[0]
        by_size = (self._mkv.file.size - start) / (end - start) * (len(first) - 1)
        by_time = ((self._mkv.duration_s or 0) - first[0].stamp_s) * self._fps + 1
        return round(by_time if self._mkv.closed and 0.7 < by_time / by_size < 1.4 else by_size)

    def _own_camera(self) -> Camera:
        depth, color = self._depth_track, self._color_track
        document = self._mkv.attachments.get(self._mkv.tags.get("K4A_CALIBRATION_FILE", "calibration.json"), b"")
        color_size = (color.width, color.height) if color else None
        return kinect_camera(document, (depth.width, depth.height), color_size, self._fps, str(self.path))

    def _names(self) -> list[str]:
        return [""]

    def _packets(self, position: Position) -> Iterator[Packet | Damage]:
        for block in self._mkv.blocks(position):
            if not isinstance(block, MatroskaBlock):
                yield block
            elif block.track == self._depth_track.number:
                yield Packet("depth", block.stamp_s, block.position, block.data)
            elif self._color_track and block.track == self._color_track.number:
                yield Packet("color", block.stamp_s + self._depth_delay_s, block.position, block.data)

    def _seek(self, index: float) -> Position | None:
        mkv = self._mkv
        at = mkv.cluster_after(mkv.start + int(self._stored_bytes * (2 * index - 1) // (2 * len(self))))
        return None if at is None else (at, 0)

    def _depth(self, content: Span, out: np.ndarray) -> np.ndarray:
        if content.size != out.nbytes or self._mkv.file.read_into(content.at, out) != out.nbytes:
            raise Unreadable(
                f"the depth image at byte {content.at} has {content.size} bytes, "
                f"but an image of the calibration's size has {out.nbytes}"
            )
        return out

    def _color(self, content: Span, shrink: int) -> np.ndarray:
        try:
            if self._color_track and (encoding := _RAW_COLOR.get(self._color_track.fourcc)):
                return raw_color(content.read(), self._color_lens, encoding, shrink)
            return decode_color(content.read(), self._color_lens, shrink)
        except Unreadable as fault:
            raise Unreadable(f"the colour image at byte {content.at} {fault}", fault.misfit) from None


def _seconds(nanoseconds: str, most_digits: int) -> float:
    return int(nanoseconds) / 1e9 if re.fullmatch(rf"-?[0-9]{{1,{most_digits}}}", nanoseconds) else 0.0

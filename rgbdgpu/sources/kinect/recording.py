"""A Matroska file with the tracks DEPTH and, optionally, COLOR."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from types import MappingProxyType

import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.binary import File, Malformed, Span
from rgbdgpu.sources.clock import usual_fps
from rgbdgpu.sources.frame import Position
from rgbdgpu.sources.images import Unreadable, decode_color, raw_color, raw_depth
from rgbdgpu.sources.kinect.calibration import kinect_camera
from rgbdgpu.sources.kinect.matroska import Block, Matroska
from rgbdgpu.sources.pairing import Damage, Packet
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings

_FRAMES_SURVEYED = 64
_LITTLE_ENDIAN = (b"YUY2", b"Y1\0\x10", b"Y16 ")  # Early recorders tagged their depth as YUY2.
_RAW_COLOR = MappingProxyType({b"NV12": "nv12", b"YUY2": "yuy2", b"BGRA": "bgra8", b"\0\0\0\0": "bgra8"})


class KinectRecording(Recording):
    _unit_is_certain = True
    _most_threads = 1  # Its depth is raw: reading it costs less than handing it to a thread.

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
        delay_ns = mkv.tags.get("K4A_DEPTH_DELAY_NS", "")
        self._depth_delay_s = int(delay_ns) / 1e9 if re.fullmatch(r"-?[0-9]{1,10}", delay_ns) else 0.0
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
            if not isinstance(block, Block):
                yield block
            elif block.track == self._depth_track.number:
                yield Packet("depth", block.stamp_s, block.position, block.data)
            elif self._color_track and block.track == self._color_track.number:
                yield Packet("color", block.stamp_s + self._depth_delay_s, block.position, block.data)

    def _seek(self, index: int) -> Position | None:
        mkv = self._mkv
        at = mkv.cluster_after(mkv.start + (mkv.file.size - mkv.start) * (2 * index - 1) // (2 * len(self)))
        return None if at is None else (at, 0)

    def _depth(self, content: Span) -> np.ndarray:
        try:
            return raw_depth(content.read(), self.camera.depth, self._depth_type)
        except Unreadable as fault:
            raise Unreadable(f"the depth image at byte {content.at} {fault}", fault.misfit) from None

    def _color(self, content: Span, shrink: int) -> np.ndarray:
        try:
            if self._color_track and (encoding := _RAW_COLOR.get(self._color_track.fourcc)):
                return raw_color(content.read(), self._color_lens, encoding, shrink)
            return decode_color(content.read(), self._color_lens, shrink)
        except Unreadable as fault:
            raise Unreadable(f"the colour image at byte {content.at} {fault}", fault.misfit) from None

"""A bag: one file, or a ROS 2 folder of them."""

from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.bags import calibration, mcap, messages, ros1
from rgbdgpu.sources.bags.sqlite import SqliteFile
from rgbdgpu.sources.bags.storage import Channel, Message, Storage
from rgbdgpu.sources.bags.survey import Survey
from rgbdgpu.sources.binary import Malformed, Span
from rgbdgpu.sources.clock import usual_fps, wall_time
from rgbdgpu.sources.folder import by_number
from rgbdgpu.sources.frame import Position, Stream
from rgbdgpu.sources.images import Unreadable
from rgbdgpu.sources.pairing import Damage, Packet
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings

_STREAMS: tuple[Stream, Stream] = ("depth", "color")
_IMAGES_TO_LEARN_IDS = 8
_MESSAGES_TO_FIND_DEPTH = 500


class Bag(Recording):
    """A position is the file's number, the place in it, and the ids that the depth and the colour topic have there.

    An id changes when the camera's driver restarts, and the file says so only once.
    """

    def __init__(self, path: Path, settings: SourceSettings) -> None:
        self._files = _bag_files(path)
        self._sizes = [file.stat().st_size for file in self._files]
        if (storage := _open(self._files[0])) is None:
            raise UserError(
                f"{self._files[0]}: is no bag, or its header is cut off or damaged; record or copy it again"
            )
        self._survey = survey = Survey(storage.events(()), str(path))
        self._topics = depth, color = survey.choose(settings)
        self._has_color = color is not None
        self._unit_is_certain = calibration.unit_m(survey, depth) is not None
        (stamp_s, logged_s, first), (*_, last) = depth.seen[0], depth.seen[-1]
        covered = storage.share(last) - storage.share(first)
        in_file = len(depth.seen) if survey.reached_end or not covered else (len(depth.seen) - 1) / covered
        self._length = round(in_file * sum(self._sizes) / self._sizes[0])
        start = wall_time(stamp_s) or wall_time(logged_s) or wall_time(calibration.system_time_s(survey, depth))
        super().__init__(path, settings, start)

    def __len__(self) -> int:
        return self._length

    def _own_camera(self) -> Camera:
        depth, color = self._topics
        fps = self._settings.fps or usual_fps([stamp_s for stamp_s, _, _ in depth.seen]) or 30
        return calibration.bag_camera(self._survey, depth, color, fps)

    def _names(self) -> list[str]:
        return [file.name for file in self._files] if self.path.is_dir() else [""]

    def _packets(self, position: Position) -> Iterator[Packet | Damage]:
        part, place, ids = position[0] if position else 0, position[1:3], list(position[3:]) or [-1, -1]
        channels = [topic and topic.channel for topic in self._topics]
        for number in range(part, len(self._files)):
            storage, file = _open(self._files[number]), self._files[number]
            for event in storage.events(place) if storage else [Damage(f"the header of {file.name} is damaged")]:
                if isinstance(event, Damage):
                    yield event
                    continue
                for side, channel in enumerate(channels):
                    if channel and isinstance(event, Channel) and event.topic == channel.topic:
                        ids[side] = event.id
                    elif channel and isinstance(event, Message) and event.channel == ids[side]:
                        stamp_s, at = messages.stamp_s(channel, event), (number, *event.position, *ids)
                        yield Packet(_STREAMS[side], stamp_s, at, (channel, event.data))
            place, ids = (), [-1, -1]

    def _seek(self, index: int) -> Position | None:
        byte = sum(self._sizes) * (index - 0.5) / len(self)
        part, end = next((part, end) for part, end in enumerate(accumulate(self._sizes)) if end > byte)
        storage = _open(self._files[part])
        place = storage.seek(1 - (end - byte) / self._sizes[part]) if storage else None
        if storage is None or place is None:
            return None
        first = (
            packet for packet in islice(self._packets((part,)), _IMAGES_TO_LEARN_IDS) if isinstance(packet, Packet)
        )
        ids = max((packet.position for packet in first), default=())[3:]
        near = (
            event.channel
            for event in islice(storage.events(place), _MESSAGES_TO_FIND_DEPTH)
            if isinstance(event, Message)
        )
        return (part, *place, *ids) if ids and ids[0] in near else None

    def _depth(self, content: tuple[Channel, Span]) -> np.ndarray:
        return _decoded(*content, lambda image: messages.depth_image(image, self.camera.depth))

    def _color(self, content: tuple[Channel, Span], shrink: int) -> np.ndarray:
        return _decoded(*content, lambda image: messages.color_image(image, self._color_lens, shrink))


def _decoded(channel: Channel, data: Span, decode: Callable[[Any], np.ndarray]) -> np.ndarray:
    try:
        return decode(messages.parse(channel, data.read()))
    except Unreadable as fault:
        raise Unreadable(f"an image on {channel.topic} {fault}", fault.misfit) from None


def _bag_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if file.suffix in (".db3", ".mcap") and not file.name.startswith(".")]
    if not files:
        raise UserError(f"{path}: holds no .db3 or .mcap file; if they end in .zstd, unpack a copy with 'zstd -d'")
    return sorted(files, key=lambda file: by_number(file.stem))


def _open(path: Path) -> Storage | None:
    with path.open("rb") as file:
        start = file.read(len(ros1.MAGIC))
    try:
        if start == ros1.MAGIC:
            return ros1.Ros1File(path)
        return mcap.McapFile(path) if start.startswith(mcap.MAGIC) else SqliteFile(path)
    except Malformed:
        return None

"""A bag: one file, or a ROS 2 folder of them."""

from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import numpy as np

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Position
from rgbdgpu.core.gaps import Stream
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.bags import calibration, mcap, messages, ros1
from rgbdgpu.sources.bags.sqlite import SqliteFile
from rgbdgpu.sources.bags.storage import Channel, Message, Storage
from rgbdgpu.sources.bags.survey import BagSurvey, Topic
from rgbdgpu.sources.binary import Malformed, Span
from rgbdgpu.sources.clock import first_stamp_s, usual_fps, wall_time
from rgbdgpu.sources.foreign import refuse_foreign
from rgbdgpu.sources.numbering import by_number
from rgbdgpu.sources.pairing import OWN_CLOCK_S, REACH_FRAMES, Damage, Packet
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings

_STREAMS: tuple[Stream, Stream] = ("depth", "color")
_IMAGES_TO_LEARN_IDS = 8
_MESSAGES_TO_FIND_DEPTH = 500
_LONGEST_DELAY_S = 1.0
_SAME_ARRIVAL_S = 1e-5


class Bag(Recording):
    """A position is the file's number, the place in it, and the ids that the topics that are read have there.

    An id changes when the camera's driver restarts, and the file says so only once.
    """

    _states_rate = False

    def __init__(self, path: Path, settings: SourceSettings) -> None:
        self._files = _bag_files(path)
        self._sizes = [file.stat().st_size for file in self._files]
        if (storage := _open(self._files[0])) is None:
            refuse_foreign(self._files[0])
            raise UserError(
                f"{self._files[0]}: is no bag, or its header is cut off or damaged; record or copy it again"
            )
        self._survey = survey = BagSurvey(storage.events(()), str(path))
        self._topics = depth, color = survey.choose(settings)
        self._has_color, self._stored_bytes = color is not None, sum(self._sizes)
        self.serial = calibration.serial(survey, depth)
        self._unit_is_certain = calibration.unit_m(survey, depth) is not None
        self._unit_is_assumed = not self._unit_is_certain
        stamps = [topic and survey.stamps_of(topic) for topic in self._topics]
        self._channels = [
            topic.channel if topic else None for topic in (*self._topics, *(stamps if any(stamps) else ()))
        ]
        """Of the depth and the colour, and then of their time stamps, if those come apart from them."""
        stamps_s = [stamp_s for stamp_s, _, _ in depth.seen]
        self._fps = usual_fps(stamps_s) or 30
        self._delay_s = max(_LONGEST_DELAY_S, 2 * REACH_FRAMES / self._fps)
        """Colour whose stamp is further than this from its arrival is timed by its arrival."""
        if ahead_s := _clock_ahead_s(depth, color, min(OWN_CLOCK_S, REACH_FRAMES / self._fps)) if color else 0:
            self._delay_s = 0
            self.assumptions = [f"colour has its own clock, {abs(ahead_s):.1f} s off, so it is paired by its arrival"]
        stamp_s, (_, logged_s, first), (*_, last) = first_stamp_s(stamps_s), depth.seen[0], depth.seen[-1]
        covered = storage.share(last) - storage.share(first)
        in_file = len(depth.seen) if survey.reached_end or not covered else (len(depth.seen) - 1) / covered
        self._length = round(in_file * sum(self._sizes) / self._sizes[0])
        if wall_time(logged_s) and abs(stamp_s + ahead_s - logged_s) < abs(stamp_s - logged_s):
            stamp_s += ahead_s  # The colour's clock is the recording computer's.
        start = wall_time(stamp_s) or wall_time(logged_s) or wall_time(calibration.system_time_s(survey, depth))
        super().__init__(path, settings, start)

    def __len__(self) -> int:
        return self._length

    def _own_camera(self) -> Camera:
        return calibration.bag_camera(self._survey, *self._topics, self._settings.fps or self._fps)

    def _names(self) -> list[str]:
        return [file.name for file in self._files] if self.path.is_dir() else [""]

    def _packets(self, position: Position) -> Iterator[Packet | Damage]:
        """All on the depth's clock."""
        early, depth_s, depth_logged_s = list[tuple[Packet, float]](), None, 0.0

        def timed(color: Packet, logged_s: float) -> Packet:
            arrival_s = (depth_s or 0) + (logged_s - depth_logged_s)
            return color if abs(color.stamp_s - arrival_s) <= self._delay_s else color._replace(stamp_s=arrival_s)

        for packet, logged_s in self._images(position):
            if isinstance(packet, Damage):
                yield packet
            elif packet.stream == "depth":
                depth_s, depth_logged_s = packet.stamp_s, logged_s
                if early:
                    yield from (timed(*own) for own in early)
                    early = []
                yield packet
            elif depth_s is None:
                early = [*early[-REACH_FRAMES:], (packet, logged_s)]
            else:
                yield timed(packet, logged_s)

    def _images(self, position: Position) -> Iterator[tuple[Packet | Damage, float]]:
        """Each with the time at which it was recorded."""
        channels, unstamped = self._channels, dict[int, Packet]()
        part, place, ids = position[0] if position else 0, position[1:3], list(position[3:]) or [-1] * len(channels)
        for number in range(part, len(self._files)):
            storage, file = _open(self._files[number]), self._files[number]
            for event in storage.events(place) if storage else [Damage(f"the header of {file.name} is damaged")]:
                if isinstance(event, Damage):
                    unstamped.clear()
                    yield event, 0
                elif isinstance(event, Channel):
                    ids = [
                        event.id if own and own.topic == event.topic else old
                        for own, old in zip(channels, ids, strict=True)
                    ]
                elif event.channel in ids and (channel := channels[side := ids.index(event.channel)]):
                    if side >= len(_STREAMS):
                        stamp_s, packet = messages.noted_stamp_s(channel, event), unstamped.pop(side - 2, None)
                        if packet and stamp_s is not None:
                            yield packet._replace(stamp_s=stamp_s), event.logged_s
                        continue
                    at, content = (number, *event.position, *ids), (channel, event.data)
                    if len(channels) > 2 and channels[side + 2]:
                        unstamped[side] = Packet(_STREAMS[side], 0, at, content)
                    else:
                        yield Packet(_STREAMS[side], messages.stamp_s(channel, event), at, content), event.logged_s
            place, ids = (), [-1] * len(channels)

    def _seek(self, index: float) -> Position | None:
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

    def _depth(self, content: tuple[Channel, Span], out: np.ndarray) -> np.ndarray:
        return _decoded(*content, lambda image: messages.depth_image(image, self.camera.depth, out))

    def _color(self, content: tuple[Channel, Span], shrink: int) -> np.ndarray:
        return _decoded(*content, lambda image: messages.color_image(image, self._color_lens, shrink))


def _clock_ahead_s(depth: Topic, color: Topic, least_s: float) -> float:
    """By how much the colour's stamps lead those of the depth that arrived with them, if it has its own clock. Else 0.

    Streams that begin with the same stamp share a clock, and one of them is merely slow to arrive.
    """
    (depth_s, depth_logged_s), (color_s, color_logged_s) = (
        np.array([own[:2] for own in topic.seen]).T for topic in (depth, color)
    )
    beside = np.abs(color_logged_s[:, None] - _SAME_ARRIVAL_S - depth_logged_s).argmin(axis=1)
    leads_s = color_s - depth_s[beside] - (color_logged_s - depth_logged_s[beside])
    ahead_s = float(np.median(leads_s))
    is_steady = np.median(np.abs(leads_s - ahead_s)) < abs(ahead_s) / 4
    return ahead_s if is_steady and min(abs(ahead_s), 2 * abs(color_s.min() - depth_s.min())) > least_s else 0.0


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

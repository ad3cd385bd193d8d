"""What the start of a bag tells: its topics, which of them are the camera's, and how fast they come."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rgbdgpu.errors import UserError
from rgbdgpu.sources.bags import messages
from rgbdgpu.sources.bags.storage import Channel, Event, Message
from rgbdgpu.sources.frame import Position
from rgbdgpu.sources.images import Unreadable
from rgbdgpu.sources.settings import SourceSettings

_ENOUGH_IMAGES, _MOST_IMAGES, _MOST_MESSAGES = 32, 300, 200_000
_MOST_TRANSFORMS = 100
_NOT_COLOR = re.compile(r"infra|fisheye|confidence|(\b|_)ir(\b|_)")
_RESAMPLED = re.compile(r"aligned|registered|_to_")
_ZSTD = b"\x28\xb5\x2f\xfd"


@dataclass
class Topic:
    channel: Channel
    first: list[Any] = field(default_factory=list)
    """Its first message or, for transforms, the first few."""
    seen: list[tuple[float, float, Position]] = field(default_factory=list)
    """Of its images: the time stamp, the time of recording and the position."""

    @property
    def stream(self) -> str | None:
        if not (self.seen and self.first):
            return None
        name, encoding = self.channel.topic.lower(), messages.encoding(self.first[0])
        if encoding.partition(";")[0] in messages.DEPTH_TYPES:
            return "depth" if "depth" in name.replace("compresseddepth", "") else None
        return None if _NOT_COLOR.search(name) or encoding.startswith(("mono", "8uc1")) else "color"


class Survey:
    def __init__(self, events: Iterable[Event], origin: str) -> None:
        self.origin = origin
        self.topics: dict[str, Topic] = {}
        self.channels: dict[int, Channel] = {}
        self.reached_end = False
        for count, event in enumerate(events):
            if isinstance(event, Channel):
                self.channels[event.id] = event
            elif isinstance(event, Message) and (self._note(event) or count > _MOST_MESSAGES):
                return
        self.reached_end = True

    def first(self, name: str, kind: str) -> Any:
        topic = self.topics.get(name)
        return topic.first[0] if topic and topic.first and topic.channel.kind == kind else None

    def choose(self, settings: SourceSettings) -> tuple[Topic, Topic | None]:
        """The depth and the colour: those that the settings name, or else the plainest of their kind."""
        depth = self._topic("depth", settings.depth_topic, "")
        if depth is None:
            raise UserError(f"{self.origin}: no topic has depth images; {self._choices('depth')}")
        if settings.color_topic == "none":
            return depth, None
        return depth, self._topic("color", settings.color_topic, depth.channel.topic)

    def _topic(self, stream: str, wanted: str | None, near: str) -> Topic | None:
        if wanted:
            found = self.topics.get(wanted) or self.topics.get(f"/{wanted}")
            if not (found and found.seen and found.first):
                raise UserError(f"{self.origin}: {wanted} has no images at the bag's start; {self._choices(stream)}")
            return found

        def rank(topic: Topic) -> tuple[bool, int, bool, bool]:
            name = topic.channel.topic.removesuffix("/compressedDepth").removesuffix("/compressed")
            shared = sum(a == b for a, b in zip(name.split("/")[:-2], near.split("/"), strict=False))
            return bool(_RESAMPLED.search(name)), -shared, "rect" in name, topic.channel.kind != "Image"

        best = sorted((topic for topic in self.topics.values() if topic.stream == stream), key=rank)
        if len(best) > 1 and rank(best[0]) == rank(best[1]):
            raise UserError(f"{self.origin}: several topics could be the {stream}; {self._choices(stream)}")
        return best[0] if best else None

    def _choices(self, stream: str) -> str:
        if names := ", ".join(sorted(name for name, topic in self.topics.items() if topic.seen)):
            return f"give source.{stream}_topic one of {names}"
        return "it needs whole ROS messages of the type sensor_msgs/Image or CompressedImage"

    def _note(self, message: Message) -> bool:
        """Whether enough has been seen."""
        channel = self.channels.get(message.channel)
        if channel is None or channel.kind not in messages.PACKAGES:
            return False
        topic = self.topics.setdefault(channel.topic, Topic(channel))
        if len(topic.first) < (_MOST_TRANSFORMS if channel.kind.lower() == "tfmessage" else 1):
            if message.data.read(len(_ZSTD)) == _ZSTD:
                raise UserError(f"{self.origin}: each message is compressed; unpack it with 'ros2 bag convert'")
            with suppress(Unreadable):
                topic.first.append(messages.parse(channel, message.data.read()))
        if channel.kind not in messages.IMAGE_KINDS:
            return False
        topic.seen.append((messages.stamp_s(channel, message), message.logged_s, message.position))
        ready = {topic.stream for topic in self.topics.values() if len(topic.seen) >= _ENOUGH_IMAGES}
        return ready >= {"depth", "color"} or len(topic.seen) >= _MOST_IMAGES

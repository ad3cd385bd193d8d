"""What the start of a bag tells: its topics, which of them are the camera's, and how fast they come."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Position
from rgbdgpu.sources.bags import messages, realsense
from rgbdgpu.sources.bags.storage import Channel, Event, Message
from rgbdgpu.sources.settings import SourceSettings

_ENOUGH_IMAGES, _MOST_IMAGES, _MOST_MESSAGES = 32, 300, 200_000
_MOST_FACTS, _KINDS_OF_FACTS = 100, ("tfmessage", "keyvalue")
_NOT_COLOR = re.compile(r"infra|fisheye|confidence|(\b|_)ir(\b|_)")
_RESAMPLED = re.compile(r"aligned|registered|_to_")
_TRANSPORT = re.compile(r"/(compressedDepth|compressed|zstd|zlib)$")
_TRANSPORTS = ("", "compressedDepth", "compressed", "zstd", "zlib")
"""The plainest first."""
_ORBBEC = re.compile(r"/cam/sensor_\d+/frameType_\d+")


@dataclass
class Topic:
    channel: Channel
    first: list[Any] = field(default_factory=list)
    """Its first message or, for transforms and notes, the first few."""
    seen: list[tuple[float, float, Position]] = field(default_factory=list)
    """Of its images: the time stamp, the time of recording and the position."""

    @property
    def name(self) -> str:
        """Without its transport."""
        return _TRANSPORT.sub("", self.channel.topic)

    @cached_property
    def stream(self) -> str | None:
        """Ask only once it has an image."""
        name, content = self.name.lower(), messages.content(self.first[0])
        if content == "depth":
            return "depth" if "depth" in name else None
        own = "/".join(name.split("/")[-2:])
        shows_depth = "depth" in own and not re.search("colou?r|rgb", own)
        return None if _NOT_COLOR.search(name) or shows_depth else content


class BagSurvey:
    def __init__(self, events: Iterable[Event], origin: str) -> None:
        self.origin = origin
        self.topics: dict[str, Topic] = {}
        self.channels: dict[int, Channel] = {}
        self.reached_end = False
        for count, event in enumerate(events):
            if isinstance(event, Channel):
                self.channels[event.id] = event
                if _ORBBEC.fullmatch(event.topic):
                    raise UserError(
                        f"{origin}: it is a recording of the Orbbec SDK or Viewer, whose own layout cannot be read; "
                        "record an .mkv with the k4arecorder of Orbbec's K4A wrapper, or a bag with its ROS driver"
                    )
            elif isinstance(event, Message) and (self._note(event) or count > _MOST_MESSAGES):
                return
        self.reached_end = True

    def first(self, name: str, kind: str) -> Any:
        topic = self.topics.get(name)
        return topic.first[0] if topic and topic.first and topic.channel.kind == kind else None

    def notes(self, name: str) -> dict[str, str]:
        """Those of RealSense's recorder on that topic."""
        return realsense.notes(self.topics[name].first) if name in self.topics else {}

    def stamps_of(self, topic: Topic) -> Topic | None:
        """The topic that holds the true time stamps of these images, if their headers do not."""
        stream = realsense.STREAM.match(topic.channel.topic)
        name = f"{stream[0]}/image/metadata" if stream else ""
        return self.topics[name] if "timestamp" in self.notes(name) and not topic.channel.is_ros1 else None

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
            if not (found and found.seen):
                raise UserError(f"{self.origin}: {wanted} has no images at the bag's start; {self._choices(stream)}")
            if not found.first:
                raise UserError(f"{self.origin}: the images on {wanted} are damaged, or are not in ROS's layout")
            return found

        def rank(topic: Topic) -> tuple[bool, int, bool, int, bool]:
            name, transport = topic.name, topic.channel.topic[len(topic.name) + 1 :]
            shared = sum(a == b for a, b in zip(name.split("/")[:-2], near.split("/"), strict=False))
            plainness = _TRANSPORTS.index(transport) + (topic.channel.kind != "Image")
            needs_work = messages.encoding(topic.first[0]).startswith(("32f", "bayer"))
            return bool(_RESAMPLED.search(name)), -shared, "rect" in name, plainness, needs_work

        best = sorted((topic for topic in self._images() if topic.stream == stream), key=rank)
        if len(best) > 1 and rank(best[0]) == rank(best[1]):
            raise UserError(f"{self.origin}: several topics could be the {stream}; {self._choices(stream)}")
        return best[0] if best else None

    def _images(self) -> list[Topic]:
        return [topic for topic in self.topics.values() if topic.seen and topic.first]

    def _choices(self, stream: str) -> str:
        fit = (topic for topic in self._images() if messages.content(topic.first[0]) == stream)
        if names := ", ".join(sorted(topic.channel.topic for topic in fit)):
            return f"give source.{stream}_topic one of {names}"
        if others := [f"{topic.channel.topic} ({messages.encoding(topic.first[0]):.30})" for topic in self._images()]:
            return f"its images are of other kinds: {', '.join(others)}"
        return "it needs whole ROS messages of the type sensor_msgs/Image or CompressedImage"

    def _note(self, message: Message) -> bool:
        """Whether enough has been seen."""
        channel = self.channels.get(message.channel)
        if channel is None or channel.kind not in messages.PACKAGES:
            return False
        topic = self.topics.setdefault(channel.topic, Topic(channel))
        if len(topic.first) < (_MOST_FACTS if channel.kind.lower() in _KINDS_OF_FACTS else 1):
            with suppress(Unreadable):
                topic.first.append(messages.parse(channel, message.data.read()))
        if channel.kind == "String" and channel.topic.endswith("/image/metadata"):
            self._restamp(channel, message)
        if channel.kind not in messages.IMAGE_KINDS:
            return False
        topic.seen.append((messages.stamp_s(channel, message), message.logged_s, message.position))
        ready = {topic.stream for topic in self._images() if len(topic.seen) >= _ENOUGH_IMAGES}
        return ready >= {"depth", "color"} or len(topic.seen) >= _MOST_IMAGES

    def _restamp(self, channel: Channel, message: Message) -> None:
        if (stamp_s := messages.noted_stamp_s(channel, message)) is not None:
            for topic in self._images():
                if topic.name == channel.topic.removesuffix("metadata") + "data":
                    topic.seen[-1] = stamp_s, *topic.seen[-1][1:]

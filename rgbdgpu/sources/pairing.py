"""A file's images, in the order stored, become depth images that each have their colour image."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rgbdgpu.core.frames import Position
from rgbdgpu.core.gaps import GapKind, Stream

REACH_FRAMES = 8
"""A colour image may be stored this many depth images before or after its own."""
ORDER_FRAMES = 16
"""A depth image may be stored this many others late, and still be put in its place."""
LATE_PERIODS = 1.5
"""A longer step from one frame to the next lacks a frame."""
OWN_CLOCK_S = 0.4
"""Colour whose stamps are further than this from those of the depth that came with it has a clock of its own."""
_TOLERANCE_PERIODS = 0.75
_SAME_MOMENT_S = 0.001
_MOST_COLORS = 32
# After a clock jump two images may share a stamp. The nearer in the file wins.
_NEAREST_FIRST = sorted(range(-REACH_FRAMES, REACH_FRAMES + 1), key=lambda offset: abs(offset + 0.25))


class Packet(NamedTuple):
    """An image that is not decoded yet. Reading from its `position` gives it again, and all that followed it."""

    stream: Stream
    stamp_s: float
    position: Position
    content: Any


class Damage(NamedTuple):
    """A part of the file that was passed over or, if nothing follows, its untimely end."""

    reason: str
    end_stamp_s: float | None = None
    """Where the recording should have ended, if the file says."""
    kind: GapKind = "unreadable"


@dataclass(slots=True)
class Capture:
    """A depth image, and what is stored between it and the next."""

    index: int
    depth: Packet
    colors: list[Packet] = field(default_factory=list)
    damage_before: Damage | None = None
    damage_after: Damage | None = None
    is_tied: bool = False
    """Reading cannot start here, because the order of what follows depends on what was stored earlier."""
    restart: "Capture | None" = None
    """If so, the latest frame at which it can."""

    def adopt(self, colors: list[Packet]) -> None:
        """Of a frame that is left out, or has moved."""
        self.colors += colors
        del self.colors[_MOST_COLORS // 2 : -_MOST_COLORS // 2]


class Pair(NamedTuple):
    capture: Capture
    color: Packet | None
    next_stamp_s: float | None
    """Of the next depth image, unless this is the last."""
    restart: Capture
    """Reading from this earlier frame gives all later frames the same colour again."""


def pairs(stored: Iterable[Capture], period_s: float) -> Iterator[Pair]:
    """A frame's colour is the nearest in time among its neighbours in the file, and so depends on nothing far off."""
    near: deque[Capture] = deque(maxlen=2 * REACH_FRAMES + 1)

    def pair(place: int) -> Pair:
        capture, count = near[place], len(near)
        stamp_s, best, best_s = capture.depth.stamp_s, None, _TOLERANCE_PERIODS * period_s
        for offset in _NEAREST_FIRST:
            if 0 <= place + offset < count:
                for color in near[place + offset].colors:
                    if abs(color.stamp_s - stamp_s) < best_s - 1e-5:
                        best, best_s = color, abs(color.stamp_s - stamp_s)
                if best_s < _SAME_MOMENT_S:
                    break
        next_stamp_s = near[place + 1].depth.stamp_s if place + 1 < count else None
        first = near[max(place + 1 - REACH_FRAMES, 0)]
        return Pair(capture, best, next_stamp_s, first.restart or first)

    for capture in stored:
        near.append(capture)
        if len(near) > REACH_FRAMES:
            yield pair(len(near) - 1 - REACH_FRAMES)
    yield from map(pair, range(max(len(near) - REACH_FRAMES, 0), len(near)))


def captures(packets: Iterable[Packet | Damage], index: int) -> Iterator[Capture]:
    """What precedes the first depth image goes with it."""
    capture: Capture | None = None
    colors: list[Packet] = []
    damage = None
    for packet in packets:
        if isinstance(packet, Damage):
            damage = packet
        elif packet.stream == "color":
            colors.append(packet)
            if len(colors) > _MOST_COLORS:  # The depth camera is silent: only both ends can find a partner.
                del colors[_MOST_COLORS // 2]
        else:
            if capture:
                yield capture
                colors = []
            capture, damage, index = Capture(index, packet, colors, damage), None, index + 1
    if capture:
        capture.damage_after = damage
        yield capture

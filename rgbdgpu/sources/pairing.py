"""A file's images, in the order stored, become depth images that each have their colour image."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rgbdgpu.sources.frame import Position, Stream

REACH_FRAMES = 8
"""A colour image may be stored this many depth images before or after its own."""
_TOLERANCE_PERIODS = 0.75
_MOST_COLORS = 32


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


@dataclass(slots=True)
class Capture:
    """A depth image, and what is stored between it and the next."""

    index: int
    depth: Packet
    colors: list[Packet] = field(default_factory=list)
    damage_before: Damage | None = None
    damage_after: Damage | None = None


class Pair(NamedTuple):
    capture: Capture
    color: Packet | None
    next_stamp_s: float | None
    """Of the next depth image, unless this is the last."""
    restart: tuple[Position, int]
    """Reading from this position, where this frame comes first, gives all later frames the same colour again."""


def pairs(packets: Iterable[Packet | Damage], first_index: int, period_s: float) -> Iterator[Pair]:
    """A frame's colour is the nearest in time among its neighbours in the file, and so depends on nothing far off."""
    past: deque[Capture] = deque(maxlen=REACH_FRAMES)
    ahead: deque[Capture] = deque()

    def pair() -> Pair:
        capture = ahead.popleft()
        stamp_s, best, best_s = capture.depth.stamp_s, None, _TOLERANCE_PERIODS * period_s
        # After a clock jump two images may share a stamp. The nearer in the file wins.
        for other in sorted((*past, capture, *ahead), key=lambda other: abs(other.index - capture.index + 0.25)):
            for color in other.colors:
                if abs(color.stamp_s - stamp_s) < best_s - 1e-5:
                    best, best_s = color, abs(color.stamp_s - stamp_s)
        past.append(capture)
        restart = (past[0].depth.position, past[0].index) if past[0].index else ((), 0)
        return Pair(capture, best, ahead[0].depth.stamp_s if ahead else None, restart)

    for capture in _captures(packets, first_index):
        ahead.append(capture)
        if len(ahead) > REACH_FRAMES:
            yield pair()
    while ahead:
        yield pair()


def _captures(packets: Iterable[Packet | Damage], index: int) -> Iterator[Capture]:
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

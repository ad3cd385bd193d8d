"""Frames that were stored twice count once, and those that were stored out of turn go to their place in time.

A clock that has jumped back gives falling stamps too. But its images are new ones, and they fill no hole.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from rgbdgpu.core.frames import Position
from rgbdgpu.sources.pairing import LATE_PERIODS, ORDER_FRAMES, Capture, Damage, Packet

_LONGEST_REPLAY_FRAMES = 4000


class Order(NamedTuple):
    period_s: float
    same_image: Callable[[Packet, Packet], bool]
    packets: Callable[[Position], Iterator[Packet | Damage]]
    """A second reader, to look further ahead than is worth keeping in memory."""

    def restored(self, captures: Iterable[Capture], index: int) -> Iterator[Capture]:
        """Numbered anew from `index`. Each tells where reading must start in order to give it, and what follows."""
        free = None
        for capture in self._sorted(captures, is_start=index == 0):
            capture.index, index = index, index + 1
            if capture.is_tied and free:
                capture.restart = free
            else:
                free = capture
            yield capture

    def _sorted(self, captures: Iterable[Capture], is_start: bool) -> Iterator[Capture]:
        waiting, stale = deque[Capture](), 0
        capture = damage = None
        for capture in captures:
            if damage and not capture.damage_before:
                capture.damage_before = damage
            if stale or (waiting and capture.depth.stamp_s <= waiting[-1].depth.stamp_s):
                if stale := stale or self._fit_in(capture, waiting, is_start):
                    waiting[-1].adopt(capture.colors)
                    stale, damage = stale - 1, capture.damage_before
                    continue
            else:
                waiting.append(capture)
            damage = None
            if len(waiting) > ORDER_FRAMES:
                is_start = False
                yield waiting.popleft()
        if capture:
            waiting[-1].damage_after = capture.damage_after
        yield from waiting

    def _fit_in(self, capture: Capture, waiting: deque[Capture], is_start: bool) -> int:
        """Put it among the waiting, or else give the number of frames, from this one on, that are to be left out."""
        stamp_s, latest, place = capture.depth.stamp_s, waiting[-1], len(waiting) - 1
        while place and stamp_s <= waiting[place - 1].depth.stamp_s < waiting[place].depth.stamp_s:
            place -= 1
        after_s = waiting[place].depth.stamp_s
        before_s = waiting[place - 1].depth.stamp_s if place else -float("inf") if is_start else after_s
        if after_s == stamp_s and self.same_image(waiting[place].depth, capture.depth):
            _tie(waiting, place + 1)
            return 1
        is_near = latest.depth.stamp_s - stamp_s < (ORDER_FRAMES + 0.5) * self.period_s
        in_hole = min(stamp_s - before_s, after_s - stamp_s) > self.period_s / 2
        if is_near and in_hole and after_s - before_s > LATE_PERIODS * self.period_s:
            # What lies between two depth images in the file may be the colour of either.
            passed = [color for other in islice(waiting, place, None) for color in other.colors]
            latest.adopt(capture.colors)
            capture.adopt([color for color in passed if abs(color.stamp_s - stamp_s) < self.period_s])
            waiting.insert(place, capture)
            _tie(waiting, place)
            return 0
        latest.is_tied = True
        follows_stray = len(waiting) > 1 and waiting[-2].depth.stamp_s < stamp_s
        if not (stale := 0 if follows_stray else self._stale_frames(latest.depth, capture.depth)):
            waiting.append(capture)
        return stale

    def _stale_frames(self, latest: Packet, first: Packet) -> int:
        """Old frames either end with the latest one again, or their stamps leap to where that left off."""
        behind = round(min((latest.stamp_s - first.stamp_s) / self.period_s, 1e9))
        most = 2 * (ORDER_FRAMES + (behind if behind <= _LONGEST_REPLAY_FRAMES else 0))
        depths = (own for own in self.packets(first.position) if isinstance(own, Packet) and own.stream == "depth")
        before_s, late_s = first.stamp_s, LATE_PERIODS * self.period_s
        for count, packet in enumerate(islice(depths, most)):
            if packet.stamp_s == latest.stamp_s:
                return count + 1 if self.same_image(latest, packet) else 0
            if packet.stamp_s > latest.stamp_s:
                only_stamp_is_wrong = count == 1 and packet.stamp_s - latest.stamp_s > late_s
                return count if packet.stamp_s - before_s > late_s and not only_stamp_is_wrong else 0
            before_s = packet.stamp_s
        return 0


def _tie(waiting: deque[Capture], place: int) -> None:
    for capture in islice(waiting, place, None):
        capture.is_tied = True

"""Crossings of counting lines, frame by frame. `crossings.py` applies the same rule to whole tracks.

For a line from A to B, "in" is to the left. Somebody crosses when they go from clearly on one side to clearly on the
other, and on balance have passed between A and B. A smaller margin holds where somebody appears or vanishes
and is not loitering on the line: in mid-stride, or well past one of its ends.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rgbdgpu.analytics.settings import AnalyticsSettings

if TYPE_CHECKING:
    from rgbdgpu.core.frames import Person

Ends = tuple[tuple[float, float], tuple[float, float]]


class Crossing(NamedTuple):
    line: str
    track_id: int
    time_s: float
    """Of the first row past the line, the last time that they passed it."""
    direction: Literal["in", "out"]


class Line:
    def __init__(self, name: str | int, ends: Ends) -> None:
        self.name, ((self._x_m, self._y_m), (x_m, y_m)) = str(name), ends
        self._length_m, angle = math.dist(*ends), math.atan2(y_m - self._y_m, x_m - self._x_m)
        self._cos, self._sin = math.cos(angle), math.sin(angle)

    def locate(self, x_m: Any, y_m: Any) -> tuple[Any, Any]:
        """How far along the line, and how far to its left. It takes numbers or arrays, as the others do."""
        x_m, y_m = x_m - self._x_m, y_m - self._y_m
        return self._cos * x_m + self._sin * y_m, self._cos * y_m - self._sin * x_m

    def passes(self, before: tuple[Any, Any], after: tuple[Any, Any]) -> Any:
        """Whether a step from one side to the other goes between the ends."""
        along_m = before[0] + (after[0] - before[0]) * before[1] / (before[1] - after[1])
        return (along_m >= 0) & (along_m < self._length_m)

    def is_past_an_end(self, along_m: Any, by_m: float) -> Any:
        return (along_m <= -by_m) | (along_m >= self._length_m + by_m)


class _Approach:
    """One person at one line. A side is 1 for the left, -1 for the right, and 0 if it is not known."""

    def __init__(self, line: Line, settings: AnalyticsSettings, time_s: float, person: "Person") -> None:
        self._line, self._settings, self._track_id = line, settings, person.track_id
        self._place = line.locate(float(person.x_m), float(person.y_m))
        self._side, self._born_s, self._clear_s = self._side_beyond(settings.walker_margin_m), time_s, -math.inf
        self._may_loiter = not line.is_past_an_end(self._place[0], settings.line_margin_m)
        self._passes, self._passed_s = 0, {1: time_s, -1: time_s}

    def step(self, time_s: float, person: "Person") -> Iterator[Crossing]:
        before, self._place = self._place, self._line.locate(float(person.x_m), float(person.y_m))
        if (before[1] > 0) != (self._place[1] > 0) and self._line.passes(before, self._place):
            towards = 1 if self._place[1] > 0 else -1
            self._passes, self._passed_s[towards] = self._passes + towards, time_s
        if side := self._side_beyond(self._settings.line_margin_m):
            self._clear_s = time_s
            yield from self._settle(side, time_s - self._born_s <= self._settings.stride_s)

    def vanish(self, seen_s: float) -> Iterator[Crossing]:
        side = self._side_beyond(self._settings.walker_margin_m)
        past_an_end = self._line.is_past_an_end(self._place[0], self._settings.line_margin_m)
        if side and (past_an_end or seen_s - self._clear_s <= self._settings.stride_s):
            yield from self._settle(side, False)

    def _side_beyond(self, margin_m: float) -> int:
        return (self._place[1] >= margin_m) - (self._place[1] <= -margin_m)

    def _settle(self, side: int, in_first_stride: bool) -> Iterator[Crossing]:
        if side == -self._side and side * self._passes > 0 and (in_first_stride or not self._may_loiter):
            yield Crossing(self._line.name, self._track_id, self._passed_s[side], "in" if side > 0 else "out")
        self._side, self._passes, self._may_loiter = side, 0, False


@dataclass
class _Walker:
    approaches: list[_Approach]
    seen_s: float
    counts: bool = False
    held: list[Crossing] = field(default_factory=list)
    """Until the track is known not to be static."""


class LineCounter:
    """Give it every frame's people, in order of time. It remembers only those seen within `longest_hole_s`."""

    def __init__(self, lines: Mapping[Any, Ends], settings: AnalyticsSettings) -> None:
        self._lines, self._settings = [Line(name, ends) for name, ends in lines.items()], settings
        self._present: dict[int, _Walker] = {}
        self._vanished: dict[int, _Walker] = {}

    def update(self, time_s: float, people: Iterable["Person"]) -> list[Crossing]:
        """The crossings that have just become certain."""
        crossings = self._note_absence(time_s)
        for person in people:
            walker = self._present.pop(person.track_id, None) or self._vanished.pop(person.track_id, None)
            walker = walker or _Walker(
                [_Approach(line, self._settings, time_s, person) for line in self._lines], time_s
            )
            self._present[person.track_id], walker.seen_s = walker, time_s
            walker.counts |= self._settings.include_static or not person.static
            crossings += _released(walker, (c for approach in walker.approaches for c in approach.step(time_s, person)))
        return crossings

    def finish(self) -> list[Crossing]:
        """After the last frame: the crossings of those who were in mid-stride."""
        return self._note_absence(math.inf)

    def _note_absence(self, time_s: float) -> list[Crossing]:
        crossings = []
        while (track_id := _longest_unseen(self._present, time_s, self._settings.stride_s)) is not None:
            walker = self._vanished[track_id] = self._present.pop(track_id)
            crossings += _released(walker, (c for each in walker.approaches for c in each.vanish(walker.seen_s)))
        while (track_id := _longest_unseen(self._vanished, time_s, self._settings.longest_hole_s)) is not None:
            del self._vanished[track_id]
        return crossings


def _longest_unseen(walkers: dict[int, _Walker], time_s: float, over_s: float) -> int | None:
    """`walkers` is in the order in which they were last seen."""
    track_id = next(iter(walkers), None)
    return track_id if track_id is not None and time_s - walkers[track_id].seen_s > over_s else None


def _released(walker: _Walker, crossings: Iterable[Crossing]) -> list[Crossing]:
    walker.held += crossings
    if not walker.counts:
        return []
    released, walker.held = walker.held, []
    return released

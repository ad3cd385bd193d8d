"""Counts and trails. They take in every frame, whether or not anybody looks."""

import math
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rgbdgpu.analytics.lines import LineCounter
from rgbdgpu.config import Settings
from rgbdgpu.core.frames import Person
from rgbdgpu.geometry.site import Point, Site, inside

_TRAIL_POINTS = 40


@dataclass
class _Count:
    counter: LineCounter
    since_s: float = field(default_factory=time.time)
    crossings: Counter[str] = field(default_factory=Counter)


class Counters:
    def __init__(self, site: Site, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._counts: dict[tuple[Point, Point], _Count] = {}
        self._past: deque[tuple[float, list[Person]]] = deque(maxlen=_TRAIL_POINTS)
        self._time_s = -math.inf
        self.follow(site)

    def follow(self, site: Site) -> None:
        """A line keeps its count, under any name, as long as it stays where it is."""
        with self._lock:
            self._site = site
            self._counts = {ends: self._counts.get(ends) or _Count(self._counter(ends)) for ends in site.lines.values()}

    def reset(self) -> None:
        with self._lock:
            self._counts = {ends: _Count(self._counter(ends)) for ends in self._counts}

    def count(self, time_s: float, people: list[Person]) -> None:
        with self._lock:
            for count in self._counts.values():
                count.crossings.update(crossing.direction for crossing in count.counter.update(time_s, people))

    def end_run(self) -> None:
        """The counts go on, but ids and times start afresh."""
        with self._lock:
            for count in self._counts.values():
                count.crossings.update(crossing.direction for crossing in count.counter.finish())

    def trace(self, time_s: float, people: list[Person]) -> None:
        with self._lock:
            if time_s < self._time_s:
                self._past.clear()
            self._time_s = time_s
            if not self._past or time_s - self._past[-1][0] >= self._settings.page.trail_s / _TRAIL_POINTS:
                self._past.append((time_s, people))

    def trails(self, people: list[Person]) -> dict[int, list[Point]]:
        with self._lock:
            recent = [then for time_s, then in self._past if self._time_s - time_s < self._settings.page.trail_s]
        trails: dict[int, list[Point]] = {person.track_id: [] for person in people}
        for then in (*recent, people):
            for person in then:
                if person.track_id in trails:
                    trails[person.track_id].append((round(float(person.x_m), 3), round(float(person.y_m), 3)))
        return trails

    def counts(self, people: list[Person] | None, is_void: bool = False) -> dict[str, Any]:
        """`people` is None while nothing is observed, and then so is their number. Static tracks do not count.

        With `is_void`, the lines' counts are not known either.
        """
        xy_m = np.array([(person.x_m, person.y_m) for person in people or () if not person.static]).reshape(-1, 2)
        with self._lock:
            site = self._site
            lines = [
                {"name": str(name), "since_s": self._counts[ends].since_s}
                | {way: None if is_void else self._counts[ends].crossings[way] for way in ("in", "out")}
                for name, ends in site.lines.items()
            ]
        zones = [
            {"name": str(name), "people": None if people is None else int(inside(polygon, xy_m).sum())}
            for name, polygon in site.zones.items()
        ]
        return {"people": None if people is None else len(xy_m), "lines": lines, "zones": zones}

    def _counter(self, ends: tuple[Point, Point]) -> LineCounter:
        return LineCounter({"": ends}, self._settings.analytics)

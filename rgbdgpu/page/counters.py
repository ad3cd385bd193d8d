"""Counts and trails. They take in every frame, whether or not anybody looks."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from rgbdgpu.analytics.coverage import Coverage, Shape
from rgbdgpu.analytics.lines import Crossing, Ends, LineCounter
from rgbdgpu.config import Settings
from rgbdgpu.core.frames import Person
from rgbdgpu.geometry.site import Point, Site, inside
from rgbdgpu.geometry.visibility import VisibilityMap

_TRAIL_POINTS = 40


def local_time(since_1970_s: float, site: Site) -> str:
    return f"{datetime.fromtimestamp(since_1970_s, site.time_zone):%Y-%m-%dT%H:%M:%S}"


@dataclass
class LineTotal:
    since_s: float = field(default_factory=lambda: time.time())
    """Since 1970."""
    observed_s: float = 0.0
    crossings: Counter[str] = field(default_factory=Counter)
    """By direction."""


class Counters:
    def __init__(self, site: Site, settings: Settings, visibility: VisibilityMap | None = None) -> None:
        """With the cameras' `visibility`, it must be told what they `observe`."""
        self._settings, self._visibility, self._lock = settings, visibility, threading.Lock()
        self._lines: dict[Ends, tuple[LineCounter, LineTotal]] = {}
        self._of_run: list[tuple[LineTotal, Crossing]] = []
        self._past: deque[tuple[float, list[Person]]] = deque(maxlen=_TRAIL_POINTS)
        self._time_s = -math.inf
        self._out = self._unsure = frozenset[int]()
        self.follow(site)

    def follow(self, site: Site) -> None:
        """A line keeps its count, under any name, as long as it stays where it is."""
        with self._lock:
            self._site, self._lost = site, dict[frozenset[int], set[Shape]]()
            self._coverage = Coverage(self._visibility, site) if self._visibility else None
            self._lines = {ends: self._lines.get(ends) or self._new(ends) for ends in site.lines.values()}

    def reset(self, totals: Mapping[str, LineTotal] | None = None) -> None:
        """Each line goes on from its total, or else from 0."""
        with self._lock:
            lines = self._site.lines.items()
            self._lines = {ends: self._new(ends, (totals or {}).get(str(name))) for name, ends in lines}

    def observe(self, period_s: float, out: frozenset[int], unsure: frozenset[int]) -> None:
        """One frame, which lacks the cameras `out`. Those that are `unsure` may not know yet who is there."""
        with self._lock:
            self._out, self._unsure, lost = out, unsure, self._lost_without(out)
            for ends in {ends for name, ends in self._site.lines.items() if ("line", str(name)) not in lost}:
                self._lines[ends][1].observed_s += period_s

    def count(self, time_s: float, people: list[Person]) -> list[Crossing]:
        """Gives the crossings that have just become certain."""
        return self._counted(lambda counter: counter.update(time_s, people))

    def end_run(self, void_from_s: float = math.inf) -> list[Crossing]:
        """The counts go on, but ids and times start afresh. Crossings from that time of the run on are taken back."""
        last = self._counted(LineCounter.finish)
        with self._lock:
            for total, crossing in self._of_run:
                total.crossings[crossing.direction] -= crossing.time_s >= void_from_s
            self._of_run = []
        return last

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
        """What is not known is None. `people` is None while nothing is observed. Static tracks do not count.

        With `is_void`, the lines' counts are not known either.
        """
        xy_m = np.array([(person.x_m, person.y_m) for person in people or () if not person.static]).reshape(-1, 2)
        with self._lock:
            site, unsure = self._site, self._unsure
            blind, unknown = self._lost_without(self._out), self._lost_without(unsure)
            lines = [
                self._line(str(name), ends, is_void or ("line", str(name)) in blind, people is not None)
                for name, ends in site.lines.items()
            ]
            in_zone = {
                str(name): None
                if people is None or ("zone", str(name)) in unknown
                else self._if_in_view(("zone", str(name)), int(inside(polygon, xy_m).sum()))
                for name, polygon in site.zones.items()
            }
        return {
            "people": None if people is None or unsure else len(xy_m),
            "lines": lines,
            "zones": [{"name": name, "people": count} for name, count in in_zone.items()],
            "queues": [
                {"name": str(name), "waiting": in_zone.get(queue.wait), "in_service": in_zone.get(queue.service)}
                for name, queue in site.queues.items()
            ],
        }

    def _line(self, name: str, ends: Ends, is_unknown: bool, has_frame: bool) -> dict[str, Any]:
        total = self._lines[ends][1]
        is_unknown |= self._if_in_view(("line", name), total.crossings.total()) is None
        observed_s = float(total.observed_s) if self._visibility else None
        ways = {way: None if is_unknown or observed_s == 0 else total.crossings[way] for way in ("in", "out")}
        since = {"since_s": total.since_s, "since": local_time(total.since_s, self._site)}
        return {"name": name, **since, "observed_s": observed_s, "is_observed": has_frame and not is_unknown, **ways}

    def _if_in_view(self, shape: Shape, count: int) -> int | None:
        """Where nobody can be seen, 0 is no count."""
        return count if count or not self._coverage or self._coverage.is_in_view(shape) else None

    def _counted(self, step: Callable[[LineCounter], list[Crossing]]) -> list[Crossing]:
        named = []
        with self._lock:
            for ends, (counter, total) in self._lines.items():
                for crossing in step(counter):
                    total.crossings[crossing.direction] += 1
                    self._of_run.append((total, crossing))
                    named += [
                        crossing._replace(line=str(name)) for name, own in self._site.lines.items() if own == ends
                    ]
        return named

    def _lost_without(self, views: frozenset[int]) -> set[Shape]:
        if not (views and self._visibility and self._coverage):
            return set()
        if views not in self._lost:
            out = np.isin([range(len(self._visibility.views))], list(views)).astype(float)
            drawn = (("zone", self._site.zones), ("line", self._site.lines))
            shapes = [(kind, str(name)) for kind, names in drawn for name in names]
            self._lost[views] = {shape for shape in shapes if out.all() or self._coverage.lost(shape, out)[0]}
        return self._lost[views]

    def _new(self, ends: Ends, total: LineTotal | None = None) -> tuple[LineCounter, LineTotal]:
        return LineCounter({"": ends}, self._settings.analytics), total or LineTotal()

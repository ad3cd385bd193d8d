"""What other systems are told: each crossing, and the counts and the health whenever they change."""

import json
import math
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import uuid4

from rgbdgpu.analytics.lines import Crossing
from rgbdgpu.api import analyze
from rgbdgpu.config import Settings
from rgbdgpu.live.moment import ENDED, CrossingEvent, CrossingEvents, Moment, iso
from rgbdgpu.live.outbox import Event
from rgbdgpu.results.run import Run

_RETOLD_S = 120.0


class Events:
    def __init__(self, counts_s: float) -> None:
        self._counts_s, self._counted_s = counts_s, -math.inf
        self._health: dict[str, Any] | None = None
        self._counts: dict[str, Any] | None = None

    def of(self, moment: Moment) -> Iterator[Event]:
        yield from map(_crossing, moment.crossings)
        if moment.health.state == ENDED:
            return
        health = {"state": moment.health.state, "trouble": moment.trouble, "cameras": dict(moment.health.cameras)}
        if health != self._health:
            self._health, self._counted_s = health, -math.inf
            yield event("health", moment.time, health)
        if time.monotonic() >= self._counted_s + self._counts_s:
            lines = {own["name"]: {way: own[way] for way in ("in", "out")} for own in moment.counts["lines"]}
            if (counts := {"people": moment.counts["people"], **moment.present, "lines": lines}) != self._counts:
                self._counts, self._counted_s = counts, time.monotonic()
                yield event("counts", moment.time, counts)


def event(kind: str, at: datetime | None, facts: dict[str, Any]) -> Event:
    own_id = str(uuid4())
    return Event(own_id, kind, json.dumps({"id": own_id, "time": at and iso(at), **facts}))


def last_crossings(run: Run, settings: Settings) -> list[Event]:
    """Of a run that was cut off. Some had not been told yet, and the others keep their ids."""
    if not (run.info.site.lines and run.info.frames_read):
        return []
    as_tracked = settings.replace(analytics=settings.analytics.replace(site_as_tracked=True))
    rows = analyze(run, as_tracked).table("crossings").sort_values("time_s")[list(Crossing._fields)]
    told = map(CrossingEvents(run.path.name, run.info).of, map(Crossing._make, rows.itertuples(index=False)))
    return [_crossing(own) for own in told if own.time_s > run.info.duration_s - _RETOLD_S]


def _crossing(crossing: CrossingEvent) -> Event:
    return Event(crossing.id, "crossings", json.dumps(crossing.as_dict()))

"""What a live tracker knows right now."""

import json
import time
from collections import Counter, deque
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5

from rgbdgpu.analytics.lines import Crossing
from rgbdgpu.core.frames import Frame, Person, TrackedFrame
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.page.health import Health
from rgbdgpu.results.run import RunInfo

RUNNING, ENDED = "running", "ended"
_METERED_S = 2.0


class CrossingEvent(NamedTuple):
    id: str
    """The same whenever this crossing is told again."""
    line: str
    direction: str
    track_id: int
    time: datetime
    run: str
    time_s: float

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"time": iso(self.time), "time_s": _brief(self.time_s)}


class CrossingEvents:
    """Gives one run's crossings their ids. It must be told them all, in order."""

    def __init__(self, run: str, info: RunInfo) -> None:
        assert info.start_time
        self._run, self._start, self._zone = run, info.start_time.astimezone(UTC), info.site.time_zone
        self._space, self._told = uuid5(NAMESPACE_URL, f"{info.input} {self._start}"), Counter[tuple[str, int]]()

    def of(self, crossing: Crossing) -> CrossingEvent:
        # Not by its time, which a run that was cut off may hold a frame earlier or later.
        line, track_id, time_s, direction = crossing
        self._told[line, track_id] += 1
        name = f"{line} {track_id} {self._told[line, track_id]} {direction}"
        at = (self._start + timedelta(seconds=time_s)).astimezone(self._zone)
        return CrossingEvent(str(uuid5(self._space, name)), line, direction, track_id, at, self._run, time_s)


class Moment(NamedTuple):
    run: str
    time: datetime
    frame: Frame | TrackedFrame | None
    """None at a run's end, and while nothing is observed: then nobody knows who is there, and `trouble` says why.

    A rig's has no images, which are in `views`.
    """
    people: list[Person]
    latency_ms: float | None
    """From the frame's arrival until now."""
    health: Health
    counts: dict[str, Any]
    """As `Counters.counts` gives them."""
    mount: Mount | None = None
    """Where the one camera hangs, if it has been knocked."""
    final: Sequence[TrackedFrame] = ()
    """The earlier frames that have just become final, as the run holds them. Its last moment has all the rest."""
    crossings: Sequence[CrossingEvent] = ()
    """Those that these frames have made certain."""
    views: Sequence[Frame | None] = ()
    """Each camera's own frame."""

    @property
    def trouble(self) -> str | None:
        return self.health.trouble

    @property
    def present(self) -> dict[str, Any]:
        """How many people are in each zone and queue."""
        zones = {zone["name"]: zone["people"] for zone in self.counts["zones"]}
        queues = {own["name"]: {key: own[key] for key in ("waiting", "in_service")} for own in self.counts["queues"]}
        return {"zones": zones, "queues": queues}

    def as_json(self) -> str:
        frame = self.frame
        people = [{key: _brief(value) for key, value in person._asdict().items()} for person in self.people]
        return json.dumps(
            {
                "run": self.run,
                "time": iso(self.time),
                "state": self.health.state,
                "frame": frame and (frame.index if isinstance(frame, Frame) else frame.frame),
                "time_s": _brief(frame.time_s) if frame else None,
                "latency_ms": _brief(self.latency_ms),
                "people": people if frame else None,
                "crossings": [crossing.as_dict() for crossing in self.crossings],
                **self.present,
                "unobserved_lines": [line["name"] for line in self.counts["lines"] if not line["is_observed"]],
                "trouble": self.trouble,
            }
        )


class RateMeter:
    """The frame rate and the mean latency of the last few frames."""

    def __init__(self) -> None:
        self._frames: deque[tuple[float, float]] = deque()

    def count(self, arrived_s: float) -> float:
        """Gives this frame's latency, in ms."""
        frames, latency_ms = self._frames, 1000 * (time.monotonic() - arrived_s)
        frames.append((arrived_s, latency_ms))
        while len(frames) > 2 and frames[0][0] < arrived_s - _METERED_S:
            frames.popleft()
        return latency_ms

    def health(self, dropped: int) -> Health:
        frames = self._frames
        fps = (len(frames) - 1) / (frames[-1][0] - frames[0][0]) if frames[-1][0] > frames[0][0] else 0.0
        return Health(fps, sum(latency_ms for _, latency_ms in frames) / len(frames), dropped, RUNNING)


def iso(at: datetime) -> str:
    return at.isoformat(timespec="milliseconds")


def _brief(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value

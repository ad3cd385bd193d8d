"""What a live tracker knows right now."""

import json
import time
from collections import deque
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from rgbdgpu.geometry.watch import Mount
from rgbdgpu.page.health import Health
from rgbdgpu.sources import Frame
from rgbdgpu.track import Person, TrackedFrame

RUNNING, ENDED = "running", "ended"
_PULSE_S = 2.0


class Moment(NamedTuple):
    run: str
    time: datetime
    frame: Frame | None
    """None at a run's end, and while nothing is observed: then nobody knows who is there, and `trouble` says why."""
    people: list[Person]
    latency_ms: float | None
    """From the frame's arrival until now."""
    health: Health
    trouble: str | None = None
    mount: Mount | None = None
    """Where the camera hangs, if it has been knocked."""
    final: Sequence[TrackedFrame] = ()
    """The earlier frames that have just become final, as the run holds them. Its last moment has all the rest."""

    def as_json(self) -> str:
        frame = self.frame
        people = [{key: _brief(value) for key, value in person._asdict().items()} for person in self.people]
        return json.dumps(
            {
                "run": self.run,
                "time": self.time.isoformat(timespec="milliseconds"),
                "state": self.health.state,
                "frame": frame.index if frame else None,
                "time_s": _brief(frame.time_s) if frame else None,
                "latency_ms": _brief(self.latency_ms),
                "people": people if frame else None,
            }
        )


class Pulse:
    """The frame rate and the mean latency of the last few frames."""

    def __init__(self) -> None:
        self._beats: deque[tuple[float, float]] = deque()

    def beat(self, arrived_s: float) -> float:
        """Gives this frame's latency, in ms."""
        beats, latency_ms = self._beats, 1000 * (time.monotonic() - arrived_s)
        beats.append((arrived_s, latency_ms))
        while len(beats) > 2 and beats[0][0] < arrived_s - _PULSE_S:
            beats.popleft()
        return latency_ms

    def health(self, dropped: int) -> Health:
        beats = self._beats
        fps = (len(beats) - 1) / (beats[-1][0] - beats[0][0]) if beats[-1][0] > beats[0][0] else 0.0
        return Health(fps, sum(latency_ms for _, latency_ms in beats) / len(beats), dropped, RUNNING)


def _brief(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value

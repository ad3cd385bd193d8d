"""What a live tracker knows right now."""

import json
import time
from collections import deque
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from rgbdgpu.core.frames import Frame, Person, TrackedFrame
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.page.health import Health

RUNNING, ENDED = "running", "ended"
_METERED_S = 2.0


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


def _brief(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value

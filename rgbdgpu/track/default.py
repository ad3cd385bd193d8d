"""The default tracker: tracks earn an id by evidence, survive occlusion, and are reported smoothed after a lag."""

import math
from dataclasses import dataclass, field
from typing import Literal

from rgbdgpu.detect import Detections
from rgbdgpu.track.follow import Follower
from rgbdgpu.track.identity import Identities, InSight
from rgbdgpu.track.motion import Motion
from rgbdgpu.track.people import Person, TrackedFrame
from rgbdgpu.track.settings import DefaultTrackerSettings
from rgbdgpu.track.track import Track


@dataclass
class DefaultMemory:
    method: Literal["default"] = "default"
    tracks: list[Track] = field(default_factory=list)
    waiting: list[Detections] = field(default_factory=list)
    latest_s: float | None = None
    ids_given: int = 0


class DefaultTracker:
    """A frame comes out between `lag_s` and twice that after it went in.

    Half of the lag goes to judging who a new track is, and half to filling the gap before it.
    """

    def __init__(self, settings: DefaultTrackerSettings, in_sight: InSight, memory: DefaultMemory) -> None:
        self._settings, self._motion, self.memory = settings, Motion(settings), memory
        self._identities = Identities(settings, self._motion, in_sight)
        self._follower = Follower(settings, self._motion, self._identities)

    def update(self, detections: Detections) -> list[TrackedFrame]:
        memory, time_s, lag_s = self.memory, detections.time_s, self._settings.lag_s
        if memory.latest_s is not None and time_s <= memory.latest_s:
            raise ValueError(f"frame {detections.frame} at {time_s} s is not later than the one before it")
        step_s = 0.0 if memory.latest_s is None else time_s - memory.latest_s
        memory.tracks, memory.latest_s = self._follower.advance(memory.tracks, detections, step_s), time_s
        memory.waiting.append(detections.without_appearance())
        self._name(born_by_s=time_s - lag_s / 2)
        if time_s - memory.waiting[0].time_s < 2 * lag_s:
            return []
        return self._report(sum(time_s - frame.time_s >= lag_s for frame in memory.waiting))

    def present(self) -> list[Person]:
        """Those who have an id, at the latest frame, unsmoothed. Who was just missed is where they were heading."""
        time_s, people = self.memory.latest_s or 0.0, []
        for track in self.memory.tracks:
            if track.id is not None and not track.lost:
                state, observed = self._motion.predict(track.state, time_s), track.state.time_s == time_s
                people.append(Person(track.id, state.x_m, state.y_m, track.height_m, observed, track.static))
        return sorted(people)

    def finish(self) -> list[TrackedFrame]:
        self._name(born_by_s=math.inf)
        return self._report(len(self.memory.waiting)) if self.memory.waiting else []

    def _name(self, born_by_s: float) -> None:
        """Each confirmed track that is old enough continues a hidden one, or gets a new id."""
        memory = self.memory
        for new in [t for t in memory.tracks if t.id is None and t.confirmed and t.born_s <= born_by_s]:
            if old := self._identities.predecessor(new, memory.tracks):
                old.continue_with(new, self._motion)
                memory.tracks.remove(new)
            else:
                new.id = memory.ids_given = memory.ids_given + 1

    def _report(self, count: int) -> list[TrackedFrame]:
        memory, settings = self.memory, self._settings
        frames, memory.waiting = memory.waiting[:count], memory.waiting[count:]
        times_s = [frame.time_s for frame in frames]
        by_id = sorted(memory.tracks, key=lambda track: track.id or 0)
        paths = [track.report(times_s, self._motion, settings.lag_s / 2) for track in by_id]
        memory.tracks = [
            track for track in memory.tracks if not track.lost or times_s[-1] < track.state.time_s + settings.max_gap_s
        ]
        return [TrackedFrame(frame, list(filter(None, people))) for frame, *people in zip(frames, *paths, strict=True)]

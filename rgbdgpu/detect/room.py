"""A running model of the static room, shared by all lanes. It only ever adds to a score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rgbdgpu.compute import Lane, Mirror
from rgbdgpu.detect.ensemble import Ensemble
from rgbdgpu.detect.settings import RoomSettings, mm
from rgbdgpu.detect.view import View
from rgbdgpu.schema import Array
from rgbdgpu.sources.frame import Frame


@dataclass(frozen=True)
class RoomMemory:
    depth_mm: Array
    votes: Array
    interval: int | None


class Room:
    def __init__(self, lane: Lane, view: View, settings: RoomSettings, memory: RoomMemory | None = None) -> None:
        self._lane, self._settings = lane, settings
        self._depth_mm, self._votes = lane.mirror((view.samples,), np.uint16), lane.mirror((view.samples,), np.int32)
        self._depth_mm.host[:], self._votes.host[:] = (memory.depth_mm, memory.votes) if memory else (0, 0)
        self._interval = memory.interval if memory else None
        for mirror in (self._depth_mm, self._votes):
            lane.upload(mirror, slice(None))
        self._updated: Any = lane.mark()

    def memory(self) -> RoomMemory:
        """Not while a batch is under way."""
        self._lane.follow(self._updated)
        for mirror in (self._depth_mm, self._votes):
            self._lane.download(mirror, slice(None))
        self._lane.wait()
        return RoomMemory(self._depth_mm.host.copy(), self._votes.host.copy(), self._interval)

    def update(self, ensemble: Ensemble, frames: Sequence[Frame], voting: Mirror) -> None:
        """Mark what has moved. Batches must come in order, one at a time; the first frame of each interval votes."""
        settings, lane = self._settings, ensemble.lane
        for row, frame in enumerate(frames):
            interval = math.floor(frame.time_s / settings.interval_s)
            voting.host[row], self._interval = interval != self._interval, interval
        lane.upload(voting, slice(len(frames)))
        lane.follow(self._updated)
        lane.launch(
            "update_room",
            1,
            512,
            samples_mm=ensemble.samples_mm,
            voting=voting.device,
            frames=len(frames),
            samples=ensemble.view.samples,
            margin_mm=mm(settings.margin_m),
            margin_per_mm=settings.margin_per_m,
            memory_votes=math.ceil(settings.memory_s / settings.interval_s),
            room_mm=self._depth_mm.device,
            votes=self._votes.device,
            moved=ensemble.moved,
        )
        self._updated = lane.mark()

"""A running model of the static room, shared by all lanes. It only ever adds to a score."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rgbdgpu.compute import Lane, Mirror
from rgbdgpu.detect.ensemble import Ensemble
from rgbdgpu.detect.settings import RoomSettings, mm
from rgbdgpu.detect.view import View
from rgbdgpu.sources.frame import Frame


class Room:
    def __init__(self, lane: Lane, view: View, settings: RoomSettings) -> None:
        self._settings = settings
        self._depth_mm = lane.array(np.zeros(view.samples, np.uint16))
        self._votes = lane.array(np.zeros(view.samples, np.int32))
        self._updated: Any = lane.mark()
        self._interval: int | None = None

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
            room_mm=self._depth_mm,
            votes=self._votes,
            moved=ensemble.moved,
        )
        self._updated = lane.mark()

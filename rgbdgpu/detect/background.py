"""The background model: a running vote for each sample's usual depth. It only ever adds to a score."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from rgbdgpu.compute import DeviceArray, Lane, Mirror
from rgbdgpu.core.schema import Array
from rgbdgpu.detect.settings import BackgroundSettings, mm


@dataclass(frozen=True)
class BackgroundState:
    depth_mm: Array
    votes: Array
    interval: int | None


class BackgroundModel:
    """One camera's, shared by all lanes."""

    def __init__(self, lane: Lane, samples: int, settings: BackgroundSettings, state: BackgroundState | None) -> None:
        self._lane, self._settings, self._samples = lane, settings, samples
        self._depth_mm, self._votes = lane.mirror((samples,), np.uint16), lane.mirror((samples,), np.int32)
        self._depth_mm.host[:], self._votes.host[:] = (state.depth_mm, state.votes) if state else (0, 0)
        self._interval = state.interval if state else None
        for mirror in (self._depth_mm, self._votes):
            lane.upload(mirror, slice(None))
        lane.wait()
        self._updated: Any = lane.mark()

    def state(self) -> BackgroundState:
        """Not while a block is under way."""
        self._lane.follow(self._updated)
        for mirror in (self._depth_mm, self._votes):
            self._lane.download(mirror, slice(None))
        self._lane.wait()
        return BackgroundState(self._depth_mm.host.copy(), self._votes.host.copy(), self._interval)

    def update(
        self, lane: Lane, time_s: np.ndarray, samples_mm: DeviceArray, voting: Mirror, moved: DeviceArray
    ) -> None:
        """Mark what has `moved`. Blocks must come in order, one at a time; the first frame of each interval votes."""
        settings = self._settings
        intervals = [self._interval, *np.floor(time_s / settings.interval_s).astype(int).tolist()]
        voting.host[: len(time_s)] = [now != before for before, now in pairwise(intervals)]
        self._interval = intervals[-1]
        lane.upload(voting, slice(len(time_s)))
        lane.follow(self._updated)
        lane.launch(
            "update_background",
            1,
            512,
            samples_mm=samples_mm,
            voting=voting.device,
            frames=len(time_s),
            samples=self._samples,
            margin_mm=mm(settings.margin_m),
            margin_per_mm=settings.margin_per_m,
            memory_votes=math.ceil(settings.memory_s / settings.interval_s),
            background_mm=self._depth_mm.device,
            votes=self._votes.device,
            moved=moved,
        )
        self._updated = lane.mark()

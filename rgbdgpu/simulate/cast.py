"""Who is on stage when, and under which track id."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.studio import Subject

REACH_M = 0.35
"""Someone whose middle is this near the field of view may have a limb in it."""


def frame_count(duration_s: float, fps: float) -> int:
    return max(math.ceil(round(duration_s * fps, 6)), 1)


class Cast:
    """Each stay at the places (n, 2) that are `in_view` has a track id. Ids rise in the order of entry."""

    def __init__(self, actors: Sequence[Actor], in_view: Callable[[np.ndarray], np.ndarray]) -> None:
        self._actors = actors
        self._spans_s = np.array([(actor.first_s, actor.last_s) for actor in actors]).reshape(-1, 2)
        entries = []
        for number, actor in enumerate(actors):
            seen = in_view(actor.path_m) & (actor.times_s >= 0)
            starts = np.flatnonzero(seen & ~np.append(False, seen[:-1]))
            ends = np.flatnonzero(seen & ~np.append(seen[1:], False))
            # An id changes halfway through the time out of view.
            changes_s = [-math.inf, *(actor.times_s[ends[:-1]] + actor.times_s[starts[1:]]) / 2]
            entries_s = actor.times_s[starts] if len(starts) else [math.inf]
            entries += [(entry_s, number, from_s) for entry_s, from_s in zip(entries_s, changes_s, strict=True)]
        self._stays: list[list[tuple[float, int]]] = [[] for _ in actors]
        for track_id, (_, number, from_s) in enumerate(sorted(entries), start=1):
            self._stays[number].append((from_s, track_id))

    def at(self, time_s: float) -> list[Subject]:
        subjects = []
        for number in np.flatnonzero((self._spans_s[:, 0] <= time_s) & (time_s <= self._spans_s[:, 1])).tolist():
            actor, stays = self._actors[number], self._stays[number]
            track_id = next((track_id for from_s, track_id in reversed(stays) if from_s <= time_s), stays[0][1])
            subjects.append(Subject(track_id, actor.look, actor.stance(time_s)))
        return subjects

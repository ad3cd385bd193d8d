"""A scene, filmed."""

import math
from collections.abc import Iterator

import numpy as np

from rgbdgpu.compute import Backend
from rgbdgpu.simulate.cases import named_scene
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.studio import Shot, Studio, Subject

_REACH_M = 0.35
"""Someone whose middle is this near the field of view may have a limb in it."""


class Simulation:
    """Films a scripted scene, or the one that the settings describe. Several threads may take shots at once."""

    def __init__(self, scene: Scene | SimulateSettings, backend: Backend) -> None:
        self.scene = scene if isinstance(scene, Scene) else named_scene(scene)
        self._studio = Studio(self.scene.setup, backend)
        self.camera, self.pose = self.scene.setup.camera, self._studio.pose
        self._spans_s = np.array([(actor.first_s, actor.last_s) for actor in self.scene.actors]).reshape(-1, 2)
        self._stays = self._number_stays()

    def __len__(self) -> int:
        return max(math.ceil(round(self.scene.duration_s * self.camera.fps, 6)), 1)

    def __iter__(self) -> Iterator[Shot]:
        return map(self.shot, range(len(self)))

    def shot(self, index: int) -> Shot:
        if not 0 <= index < len(self):
            raise IndexError(f"frame {index} is outside 0 to {len(self) - 1}")
        time_s, subjects = index / self.camera.fps, []
        for number in np.flatnonzero((self._spans_s[:, 0] <= time_s) & (time_s <= self._spans_s[:, 1])):
            actor, stays = self.scene.actors[number], self._stays[number]
            track_id = next((track_id for from_s, track_id in reversed(stays) if from_s <= time_s), stays[0][1])
            subjects.append(Subject(track_id, actor.look, actor.stance(time_s)))
        return self._studio.shoot(subjects, index, [prop(time_s) for prop in self.scene.props])

    def _number_stays(self) -> list[list[tuple[float, int]]]:
        """Each actor's stays in view: from when on each track id holds. Ids rise in the order of entry."""
        entries = []
        for number, actor in enumerate(self.scene.actors):
            seen = self._studio.view.sees_anyone_at(actor.path_m, _REACH_M) & (actor.times_s >= 0)
            starts = np.flatnonzero(seen & ~np.append(False, seen[:-1]))
            ends = np.flatnonzero(seen & ~np.append(seen[1:], False))
            # An id changes halfway through the time out of view.
            changes_s = [-math.inf, *(actor.times_s[ends[:-1]] + actor.times_s[starts[1:]]) / 2]
            entries_s = actor.times_s[starts] if len(starts) else [math.inf]
            entries += [(entry_s, number, from_s) for entry_s, from_s in zip(entries_s, changes_s, strict=True)]
        stays: list[list[tuple[float, int]]] = [[] for _ in self.scene.actors]
        for track_id, (_, number, from_s) in enumerate(sorted(entries), start=1):
            stays[number].append((from_s, track_id))
        return stays

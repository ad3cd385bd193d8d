"""Whether a new track is somebody who was hidden, or gets a new id. Whole tracks are compared, not detections."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from rgbdgpu.track.association import appearance_gain, best_pairs, height_gain, position_gain
from rgbdgpu.track.motion import Motion
from rgbdgpu.track.settings import DefaultTrackerSettings
from rgbdgpu.track.track import Track

InSight = Callable[[np.ndarray, float], bool]
"""Whether a head at this place and of this height can be followed."""

_STRIDE_S = 0.5  # a track that is this near the edge of sight, at its speed, is crossing it
_SWAY_M = 0.25  # how far the head strays of somebody who stays put
# Somebody who bends can show as two heads for a moment, and then the new track may outlive the old.
_HANDOVER_S, _HANDOVER_GAIN = 1.0, -2.0


class Identities:
    def __init__(self, settings: DefaultTrackerSettings, motion: Motion, in_sight: InSight) -> None:
        self._settings, self._motion, self._in_sight = settings, motion, in_sight
        self._ids = count(1)

    def is_leaving(self, track: Track) -> bool:
        return not self._in_sight(track.state.xy_m + _STRIDE_S * track.state.velocity_m_s, track.usual_height_m)

    def name(self, tracks: list[Track], born_by_s: float) -> None:
        """Give an id to each confirmed track that is old enough. One that continues another is taken off the list."""
        unnamed = [track for track in tracks if track.confirmed and track.id is None]
        while unnamed and (new := unnamed[0]).born_s <= born_by_s:
            rivals = [track for track in unnamed if track.born_s <= new.state.time_s]
            if old := self._predecessor(rivals, [track for track in tracks if track.id is not None]):
                old.continue_with(new, self._motion)
                tracks.remove(new)
            else:
                new.id = next(self._ids)
            del unnamed[0]

    def _predecessor(self, rivals: list[Track], named: list[Track]) -> Track | None:
        """Of the first rival. Who has left never comes back, and who comes in from outside is always new."""
        hidden = [old for old in named if not old.left and self._could_follow(old, rivals[0])]
        if not hidden or self._came_in(rivals[0]):
            return None
        gain = np.array([[self._gain(old, new) for new in rivals] for old in hidden])
        gain += appearance_gain([old.appearance for old in hidden], [new.appearance for new in rivals], self._settings)
        return next((hidden[row] for row, column in best_pairs(gain) if column == 0), None)

    def _came_in(self, track: Track) -> bool:
        early = [sighting.state for sighting in track.sightings if sighting.state.time_s <= track.born_s + _STRIDE_S]
        velocity_m_s = (early or [track.state])[-1].velocity_m_s
        return not self._in_sight(track.origin_m - _STRIDE_S * velocity_m_s, track.usual_height_m)

    def _could_follow(self, old: Track, new: Track) -> bool:
        gap_s = new.born_s - old.state.time_s
        return -_HANDOVER_S <= gap_s <= self._settings.max_gap_s and old.state.time_s < new.state.time_s

    def _gain(self, old: Track, new: Track) -> float:
        if not self._could_follow(old, new):
            return -math.inf
        settings = self._settings
        first = next(sighting for sighting in new.sightings if sighting.state.time_s > old.state.time_s)
        gap_s, predicted = first.state.time_s - old.state.time_s, self._motion.predict(old.state, first.state.time_s)
        # They went on as they were going, they stayed put, or they set off in any direction.
        offsets_m = first.xy_m - np.array([predicted.xy_m, old.state.xy_m, old.state.xy_m])
        roaming_m2 = _SWAY_M**2 + settings.speed_m_s**2 * gap_s * min(gap_s, settings.velocity_memory_s)
        spreads_m2 = np.array([self._motion.spread_m2(predicted), _SWAY_M**2, roaming_m2])
        position = np.logaddexp.reduce(position_gain(offsets_m, spreads_m2, settings.emergers_per_m2)) - math.log(3)
        changes_m = np.array([new.usual_height_m - old.usual_height_m, first.height_m - old.height_m])
        height = np.logaddexp.reduce(height_gain(changes_m, settings)) - math.log(2)
        return float(position + height) + _HANDOVER_GAIN * (new.born_s <= old.state.time_s)

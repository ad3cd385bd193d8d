"""Whether a new track is somebody who was hidden. Whole tracks are compared, not detections."""

import math
from collections.abc import Callable

import numpy as np

from rgbdgpu.track.association import appearance_gain, best_pairs, height_gain, position_gain, stacked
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

    def is_leaving(self, track: Track) -> bool:
        return not self._in_sight(np.array(track.state.ahead(_STRIDE_S)), track.usual_height_m)

    def predecessor(self, new: Track, tracks: list[Track]) -> Track | None:
        """Who has left never comes back, and who comes in from outside is always new."""
        hidden = [old for old in tracks if old.id is not None and not old.left and self._could_follow(old, new)]
        if not hidden or self._came_in(new):
            return None
        unnamed = [track for track in tracks if track.confirmed and track.id is None]
        rivals = [track for track in unnamed if track.born_s <= new.state.time_s]
        gain = np.array([[self._gain(old, rival) for rival in rivals] for old in hidden])
        known, seen = (stacked([track.appearance for track in side]) for side in (hidden, rivals))
        gain += appearance_gain(known, seen, self._settings)
        return next((hidden[row] for row, column in best_pairs(gain) if rivals[column] is new), None)

    def _came_in(self, track: Track) -> bool:
        early = [sighting.state for sighting in track.sightings if sighting.state.time_s <= track.born_s + _STRIDE_S]
        entering = (early or [track.state])[-1]._replace(x_m=track.first.x_m, y_m=track.first.y_m)
        return not self._in_sight(np.array(entering.ahead(-_STRIDE_S)), track.usual_height_m)

    def _could_follow(self, old: Track, new: Track) -> bool:
        gap_s = new.born_s - old.state.time_s
        return -_HANDOVER_S <= gap_s <= self._settings.max_gap_s and old.state.time_s < new.state.time_s

    def _gain(self, old: Track, new: Track) -> float:
        if not self._could_follow(old, new):
            return -math.inf
        settings, last = self._settings, old.state
        first = next(sighting for sighting in new.sightings if sighting.state.time_s > last.time_s)
        gap_s, predicted = first.state.time_s - last.time_s, self._motion.predict(last, first.state.time_s)
        # They went on as they were going, they stayed put, or they set off in any direction.
        apart_m2 = np.array([(first.x_m - s.x_m) ** 2 + (first.y_m - s.y_m) ** 2 for s in (predicted, last, last)])
        roaming_m2 = _SWAY_M**2 + settings.speed_m_s**2 * gap_s * min(gap_s, settings.velocity_memory_s)
        spreads_m2 = np.array([predicted.pp + self._motion.noise_m2, _SWAY_M**2, roaming_m2])
        position = np.logaddexp.reduce(position_gain(apart_m2, spreads_m2, settings.emergers_per_m2)) - math.log(3)
        changes_m = np.array([new.usual_height_m - old.usual_height_m, first.height_m - old.height_m])
        height = np.logaddexp.reduce(height_gain(changes_m, settings)) - math.log(2)
        return float(position + height) + _HANDOVER_GAIN * (new.born_s <= last.time_s)

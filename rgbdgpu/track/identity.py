"""Whether a new track is somebody who was hidden. Whole tracks are compared, not detections."""

import math
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from rgbdgpu.geometry.hideouts import Hideout
from rgbdgpu.geometry.sight import Door, Whereabouts
from rgbdgpu.track.association import appearance_gain, best_pairs, height_gain, position_gain
from rgbdgpu.track.motion import Motion, State
from rgbdgpu.track.settings import DefaultTrackerSettings
from rgbdgpu.track.track import Track

InSight = Callable[[np.ndarray, float], Whereabouts]
"""Whether a head at this place and of this height can be followed."""

_STRIDE_S = 0.5  # a track that is this near the edge of sight, at its speed, is crossing it
_WALKING_M_S, _DIP_S, _DIP_M, _SAME_LOOK_GAIN = 0.4, 3.0, 1.0, 0.5
_SWAY_M = 0.25  # how far the head strays of somebody who stays put
# Somebody who bends can show as two heads for a moment, and then the new track may outlive the old.
_HANDOVER_S, _HANDOVER_GAIN = 1.0, -2.0
_DOOR_SAMPLES, _PAST_THE_DOOR_S = 9, 2.0
_CLOSED_GAIN = 2.0  # hardly anybody steps out of a closed hideout who was not seen to go in
_UNSEEN_CROSSING_GAIN = -3.0  # to turn up elsewhere, somebody in a hideout must cross open floor and be missed


class Identities:
    def __init__(self, settings: DefaultTrackerSettings, motion: Motion, in_sight: InSight) -> None:
        self._settings, self._motion, self._in_sight = settings, motion, in_sight

    def is_at_edge(self, track: Track) -> bool:
        last, height_m = track.state, track.usual_height_m
        if self._leaves(last, _STRIDE_S, height_m):
            return True
        return last.time_s - track.born_s > _PAST_THE_DOOR_S and self._crosses_a_door(last, height_m)

    def predecessor(self, new: Track, tracks: list[Track]) -> Track | None:
        hidden = [old for old in tracks if old.id is not None and self._could_follow(old, new)]
        if not hidden:
            return None
        unnamed = [track for track in tracks if track.confirmed and track.id is None]
        rivals = [track for track in unnamed if track.born_s <= new.state.time_s]
        came_in = [self._came_in(rival) for rival in rivals]
        gains = {}
        for (row, old), (column, rival) in product(enumerate(hidden), enumerate(rivals)):
            look = appearance_gain(old.appearance, rival.appearance, self._settings)
            dipped_out = look >= _SAME_LOOK_GAIN and _kept_to_the_edge(old, _entry(rival))
            if self._could_follow(old, rival) and (dipped_out or not (old.at_edge or came_in[column])):
                gains[row, column] = look + self._gain(old, rival)
        return next((hidden[row] for row, column in best_pairs(gains) if rivals[column] is new), None)

    def _came_in(self, track: Track) -> bool:
        entry, height_m = _entry(track), track.usual_height_m
        return self._leaves(entry, -_STRIDE_S, height_m) or self._crosses_a_door(entry, height_m)

    def _leaves(self, state: State, stride_s: float, height_m: float) -> bool:
        """Whether the stride leads out of sight. Beside a hideout, the edge must be nearer to get the blame."""
        beside = isinstance(self._in_sight(np.array(state.ahead(0)), height_m), Hideout)
        return not self._in_sight(np.array(state.ahead(stride_s / 2 if beside else stride_s)), height_m)

    def _crosses_a_door(self, state: State, height_m: float) -> bool:
        """A doorway may be shallower than a stride, and people may be seen a little way beyond it."""
        path_m = np.linspace(state.ahead(-_STRIDE_S), state.ahead(_STRIDE_S), _DOOR_SAMPLES)
        return any(self._in_sight(place_m, height_m) is Door.ENTRANCE for place_m in path_m)

    def _hideout(self, state: State, stride_s: float, height_m: float) -> Hideout | None:
        found = (self._in_sight(np.array(state.ahead(time_s)), height_m) for time_s in (stride_s, 0))
        return next((hideout for hideout in found if isinstance(hideout, Hideout)), None)

    def _could_follow(self, old: Track, new: Track) -> bool:
        gap_s = new.born_s - old.state.time_s
        return -_HANDOVER_S <= gap_s <= self._settings.max_gap_s and old.state.time_s < new.state.time_s

    def _gain(self, old: Track, new: Track) -> float:
        settings, last = self._settings, old.state
        first = next(sighting for sighting in new.sightings if sighting.state.time_s > last.time_s)
        gap_s, predicted = first.state.time_s - last.time_s, self._motion.predict(last, first.state.time_s)
        # They went on as they were going, they stayed put, or they set off in any direction.
        roaming_m2 = _SWAY_M**2 + settings.speed_m_s**2 * gap_s * min(gap_s, settings.velocity_memory_s)
        guesses = (predicted, predicted.pp + self._motion.noise_m2), (last, _SWAY_M**2), (last, roaming_m2)
        onward, stayed, roamed = (
            position_gain((first.x_m - at.x_m) ** 2 + (first.y_m - at.y_m) ** 2, spread_m2, settings.emergers_per_m2)
            for at, spread_m2 in guesses
        )
        hideout = self._hideout(last, _STRIDE_S, old.usual_height_m)
        if hideout and self._hideout(_entry(new), -_STRIDE_S, old.usual_height_m) is hideout:
            # They did not stay where they were seen, and they roamed only within it, however long they were away.
            roamed += math.log(max(math.tau * roaming_m2 / hideout.area_m2, 1))
            position = _either([onward, roamed]) + _CLOSED_GAIN * hideout.closed
        else:
            crossing = _UNSEEN_CROSSING_GAIN * min(gap_s / _DIP_S, 1) if hideout else 0
            position = _either([onward + crossing, stayed, roamed + crossing])
        changes_m = new.usual_height_m - old.usual_height_m, first.height_m - old.height_m
        height = _either(height_gain(change_m, settings.height_noise_m) for change_m in changes_m)
        return position + height + _HANDOVER_GAIN * (new.born_s <= last.time_s)


def _either(gains: Iterable[float]) -> float:
    """The gain if one of these equally likely accounts holds."""
    each = list(gains)
    return float(np.logaddexp.reduce(each)) - math.log(len(each))


def _entry(track: Track) -> State:
    """Where and when it was first seen, with the velocity of its first stride."""
    early = [sighting.state for sighting in track.sightings if sighting.state.time_s <= track.born_s + _STRIDE_S]
    moving = (early or [track.state])[-1]
    return track.first.state._replace(vx_m_s=moving.vx_m_s, vy_m_s=moving.vy_m_s)


def _kept_to_the_edge(old: Track, entry: State) -> bool:
    """Who walks out has left, and who walks in is new, however alike they look.

    The exceptions are somebody who stands at the edge of sight, or walks along it, and dips out for a moment.
    """
    last = old.state
    if math.hypot(last.vx_m_s, last.vy_m_s) < _WALKING_M_S:
        return math.hypot(entry.x_m - last.x_m, entry.y_m - last.y_m) < _DIP_M
    return entry.time_s - last.time_s < _DIP_S and last.vx_m_s * entry.vx_m_s + last.vy_m_s * entry.vy_m_s > 0

"""The default tracker: tracks earn an id by evidence, survive occlusion, and are reported smoothed after a lag."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import count

import numpy as np

from rgbdgpu.detect import Detections
from rgbdgpu.track.association import appearance_gain, best_pairs, height_gain, position_gain
from rgbdgpu.track.motion import DampedVelocity
from rgbdgpu.track.people import TrackedFrame
from rgbdgpu.track.settings import DefaultTrackerSettings
from rgbdgpu.track.track import Sighting, Track

InSight = Callable[[np.ndarray, float], bool]
"""Whether a head at this place and of this height can be followed."""

_LONGEST_STEP_S = 0.35  # one frame speaks for no more time than this, however long the wait for it was
_SURE_SCORE = 1.0  # the SVM's margin: a higher score is no more evidence
_MISS_SCORE = -0.5
_UNCONFIRMED_HANDICAP = 1.0
_LOOK_AHEAD_S = 0.5


class DefaultTracker:
    def __init__(self, settings: DefaultTrackerSettings, in_sight: InSight) -> None:
        self._settings, self._motion, self._in_sight = settings, DampedVelocity(settings), in_sight
        self._tracks: list[Track] = []
        self._ids = count(1)

    def track(self, frames: Iterable[Detections]) -> Iterator[TrackedFrame]:
        """Every frame, in order, between `lag_s` and twice that after it came in."""
        lag_s, before_s = self._settings.lag_s, None
        waiting: list[Detections] = []
        for detections in frames:
            time_s = detections.time_s
            if before_s is not None and time_s <= before_s:
                raise ValueError(f"frame {detections.frame} at {time_s} s is not later than the one before it")
            self._update(detections, 0.0 if before_s is None else time_s - before_s)
            waiting.append(detections)
            before_s = time_s
            if time_s - waiting[0].time_s >= 2 * lag_s:
                due = sum(time_s - frame.time_s >= lag_s for frame in waiting)
                yield from self._report(waiting[:due])
                del waiting[:due]
        if waiting:
            yield from self._report(waiting)

    def _update(self, detections: Detections, step_s: float) -> None:
        settings, time_s = self._settings, detections.time_s
        found = detections.where(detections.score > min(settings.keep_score, settings.min_score))
        self._retire(time_s, step_s)
        step_s = min(step_s, _LONGEST_STEP_S)
        recent = [track for track in self._tracks if not track.lost]
        owners = self._match(recent, found)
        for index in np.flatnonzero(found.score > settings.min_score).tolist():
            if index not in owners:
                owners[index] = self._start(found, index)
        for track in recent:
            if track.state.time_s < time_s:
                track.evidence_score_s += _MISS_SCORE * step_s
        apart_m = np.linalg.norm(found.xy_m[:, None] - found.xy_m[list(owners)], axis=2)
        for index, track in owners.items():
            track.evidence_score_s += min(found.score[index] - settings.min_score, _SURE_SCORE) * step_s
            # Where two bodies overlap, each histogram holds some of the other.
            alone = (apart_m[index] <= settings.overlap_m).sum() == 1
            if found.appearance is not None and found.appearance[index].any() and (alone or track.id is None):
                track.learn(found.appearance[index], -math.expm1(-step_s / settings.appearance_memory_s))
        self._tracks = [track for track in self._tracks if track.id is not None or track.evidence_score_s >= 0]
        self._confirm([track for track in owners.values() if track.id is None and self._is_proven(track)])

    def _retire(self, time_s: float, step_s: float) -> None:
        settings = self._settings
        for track in self._tracks:
            gap_s = time_s - track.state.time_s
            # However slow the camera, a track may take a detection in the frame after its last one.
            missed = gap_s > step_s * 1.001
            if gap_s > settings.max_gap_s and (missed or step_s > _LONGEST_STEP_S):
                track.lost = track.left = True
            elif missed and not track.lost:
                leaving = not self._in_sight(
                    track.state.xy_m + _LOOK_AHEAD_S * track.state.velocity_m_s, track.height_m
                )
                if gap_s > (min(settings.coast_s, _LONGEST_STEP_S) if leaving else settings.coast_s):
                    track.lost, track.left = True, leaving
        self._tracks = [track for track in self._tracks if track.id is not None or not track.lost]

    def _match(self, tracks: list[Track], found: Detections) -> dict[int, Track]:
        """Give detections to the tracks that were seen lately."""
        if not tracks or not len(found):
            return {}
        settings, motion = self._settings, self._motion
        predictions = [motion.predict(track.state, found.time_s) for track in tracks]
        facts = np.array(
            [
                (*predicted.xy_m, motion.spread_m2(predicted), t.height_m, found.time_s - t.state.time_s, t.id is None)
                for t, predicted in zip(tracks, predictions, strict=True)
            ]
        )[:, None]
        spread_m2, height_m, gap_s, unconfirmed = np.moveaxis(facts[..., 2:], -1, 0)
        looks = [] if found.appearance is None else list(found.appearance)
        gain = (
            position_gain(found.xy_m - facts[..., :2], spread_m2, settings)
            + height_gain(found.height_m - height_m, gap_s, settings)
            + appearance_gain([track.appearance for track in tracks], looks, settings)
            + np.minimum(found.score - settings.min_score, _SURE_SCORE)
            - _UNCONFIRMED_HANDICAP * unconfirmed
        )
        owners = {}
        for row, index in best_pairs(gain):
            xy_m, owners[index] = found.xy_m[index], tracks[row]
            tracks[row].see(Sighting(motion.correct(predictions[row], xy_m), xy_m, float(found.height_m[index])))
        return owners

    def _start(self, found: Detections, index: int) -> Track:
        xy_m, height_m = found.xy_m[index], float(found.height_m[index])
        track = Track(xy_m, height_m, [Sighting(self._motion.start(found.time_s, xy_m), xy_m, height_m)])
        self._tracks.append(track)
        return track

    def _is_proven(self, track: Track) -> bool:
        return track.evidence_score_s >= self._settings.confirm_score_s

    def _confirm(self, proven: list[Track]) -> None:
        """Each is somebody who was hidden, or else gets a new id. Who came in from outside is always new."""
        emerged = [
            track
            for track in proven
            if self._in_sight(track.origin_m - _LOOK_AHEAD_S * track.state.velocity_m_s, track.height_m)
        ]
        hidden = [track for track in self._tracks if track.id is not None and not track.left]
        if emerged and hidden:
            gain = np.array([[self._reunion_gain(old, new) for new in emerged] for old in hidden])
            gain += appearance_gain([t.appearance for t in hidden], [t.appearance for t in emerged], self._settings)
            for row, column in best_pairs(gain):
                hidden[row].continue_with(emerged[column], self._motion)
                self._tracks.remove(emerged[column])
                proven.remove(emerged[column])
        for track in proven:
            track.id = next(self._ids)

    def _reunion_gain(self, old: Track, new: Track) -> float:
        first = new.sightings[0]
        gap_s = first.state.time_s - old.state.time_s
        if gap_s <= 0:
            return -np.inf
        predicted = self._motion.predict(old.state, first.state.time_s)
        # They walked on, or they stayed about where they were.
        offsets_m = first.xy_m - np.array([predicted.xy_m, old.state.xy_m])
        spreads_m2 = np.array([self._motion.spread_m2(predicted), self._settings.static_radius_m**2 / 4])
        position = np.logaddexp(*position_gain(offsets_m, spreads_m2, self._settings)) - math.log(2)
        return float(position + height_gain(np.array(new.height_m - old.height_m), np.array(gap_s), self._settings))

    def _report(self, frames: list[Detections]) -> Iterator[TrackedFrame]:
        settings, times_s = self._settings, [frame.time_s for frame in frames]
        paths = [t.report(times_s, self._motion, settings.lag_s, settings.static_radius_m) for t in self._tracks]
        self._tracks = [track for track in self._tracks if not track.left or track.state.time_s > times_s[-1]]
        for index, detections in enumerate(frames):
            yield TrackedFrame(detections, sorted(person for path in paths if (person := path[index])))

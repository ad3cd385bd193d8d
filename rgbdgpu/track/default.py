"""The default tracker: tracks earn an id by evidence, survive occlusion, and are reported smoothed after a lag."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from rgbdgpu.detect import Detections
from rgbdgpu.track.association import appearance_gain, best_pairs, height_gain, position_gain
from rgbdgpu.track.identity import Identities, InSight
from rgbdgpu.track.motion import DampedVelocity
from rgbdgpu.track.people import TrackedFrame
from rgbdgpu.track.settings import DefaultTrackerSettings
from rgbdgpu.track.track import Sighting, Track

_LONGEST_STEP_S = 0.35  # one frame speaks for no more time than this, however long the wait for it was
_OUTAGE_S = 1.0
_SURE_SCORE = 1.0  # the SVM's margin: a higher score is no more evidence
_TIME_TO_MOVE_S = 0.5
_MISS_SCORE = -0.5
_UNCONFIRMED_HANDICAP = 1.0
_WORST_LOOK_GAIN = -5.0  # the lights may change, so one odd look must not end a track
_HEIGHT_JUMP_M, _HEIGHT_SPEED_M_S = 0.3, 1.0  # no head moves up or down faster


class DefaultTracker:
    """Half of the lag goes to judging who a new track is, and half to filling the gap before it."""

    def __init__(self, settings: DefaultTrackerSettings, in_sight: InSight) -> None:
        self._settings, self._motion = settings, DampedVelocity(settings)
        self._identities = Identities(settings, self._motion, in_sight)
        self._tracks: list[Track] = []

    def track(self, frames: Iterable[Detections]) -> Iterator[TrackedFrame]:
        """Every frame, in order, between `lag_s` and twice that after it came in."""
        lag_s, before_s = self._settings.lag_s, None
        waiting: list[Detections] = []
        for detections in frames:
            time_s = detections.time_s
            if before_s is not None and time_s <= before_s:
                raise ValueError(f"frame {detections.frame} at {time_s} s is not later than the one before it")
            self._update(detections, 0.0 if before_s is None else time_s - before_s)
            self._identities.name(self._tracks, born_by_s=time_s - lag_s / 2)
            waiting.append(detections)
            before_s = time_s
            if time_s - waiting[0].time_s >= 2 * lag_s:
                due = sum(time_s - frame.time_s >= lag_s for frame in waiting)
                yield from self._report(waiting[:due])
                del waiting[:due]
        if waiting:
            self._identities.name(self._tracks, born_by_s=math.inf)
            yield from self._report(waiting)

    def _update(self, detections: Detections, step_s: float) -> None:
        settings, time_s = self._settings, detections.time_s
        found = detections.where(detections.score > min(settings.keep_score, settings.min_score))
        recent = [track for track in self._tracks if self._is_recent(track, time_s, step_s)]
        owners = self._match(recent, found)
        for index in np.flatnonzero(found.score > settings.min_score).tolist():
            if index not in owners:
                xy_m, height_m = found.xy_m[index], float(found.height_m[index])
                owners[index] = Track.start(Sighting(self._motion.start(time_s, xy_m), xy_m, height_m))
                self._tracks.append(owners[index])
        step_s = min(step_s, _LONGEST_STEP_S)
        self._learn(owners, found, step_s)
        for track in recent:
            if track.state.time_s < time_s:
                track.weigh(_MISS_SCORE * step_s)
            # Who has once walked is a person, however they look now. The others must go on looking like one.
            track.lost = track.evidence_score_s < 0 and (track.static or not track.confirmed)
        self._tracks = [track for track in self._tracks if track.confirmed or not track.lost]

    def _is_recent(self, track: Track, time_s: float, step_s: float) -> bool:
        """Whether the track may take a detection. If not, it is marked as lost, or as having left."""
        if track.lost:
            return False
        gap_s, settings = time_s - track.state.time_s, self._settings
        # However slow the camera, the next frame is recent, unless it comes after an outage.
        if gap_s <= 1.001 * min(step_s, _OUTAGE_S):
            return True
        coast_s = min(settings.coast_s, settings.max_gap_s)
        if gap_s > min(coast_s, _LONGEST_STEP_S):
            track.left = self._identities.is_leaving(track)
            track.lost = track.left or gap_s > coast_s
        return not track.lost

    def _match(self, tracks: list[Track], found: Detections) -> dict[int, Track]:
        """The best assignment as a whole. A track that was just seen has a narrow gate, and so gains most."""
        if not tracks or not len(found):
            return {}
        settings, motion = self._settings, self._motion
        predictions = [motion.predict(track.state, found.time_s) for track in tracks]
        facts = np.array(
            [
                (*predicted.xy_m, motion.spread_m2(predicted), t.height_m, found.time_s - t.state.time_s, t.confirmed)
                for t, predicted in zip(tracks, predictions, strict=True)
            ]
        )[:, None]
        spread_m2, height_m, gap_s, confirmed = np.moveaxis(facts[..., 2:], -1, 0)
        looks = [] if found.appearance is None else list(found.appearance)
        gain = (
            position_gain(found.xy_m - facts[..., :2], spread_m2, settings.strangers_per_m2)
            + height_gain(found.height_m - height_m, settings)
            + np.maximum(appearance_gain([track.appearance for track in tracks], looks, settings), _WORST_LOOK_GAIN)
            + np.minimum(found.score - settings.min_score, _SURE_SCORE)
            - _UNCONFIRMED_HANDICAP * (1 - confirmed)
        )
        gain[np.abs(found.height_m - height_m) > _HEIGHT_JUMP_M + _HEIGHT_SPEED_M_S * gap_s] = -np.inf
        owners = {}
        for row, index in best_pairs(gain):
            xy_m, owners[index] = found.xy_m[index], tracks[row]
            tracks[row].see(Sighting(motion.correct(predictions[row], xy_m), xy_m, float(found.height_m[index])))
        return owners

    def _learn(self, owners: dict[int, Track], found: Detections, step_s: float) -> None:
        settings = self._settings
        apart_m = np.linalg.norm(found.xy_m[:, None] - found.xy_m[list(owners)], axis=2)
        # Where two bodies overlap, each histogram holds some of the other.
        alone = (apart_m <= settings.overlap_m).sum(axis=1) == 1
        for index, track in owners.items():
            score = min(found.score[index] - settings.min_score, _SURE_SCORE)
            track.static &= math.dist(track.state.xy_m, track.origin_m) <= settings.static_radius_m
            doubted = track.static and found.time_s - track.born_s > _TIME_TO_MOVE_S
            track.weigh((score - settings.static_doubt * doubted) * step_s)
            track.confirmed |= track.evidence_score_s >= settings.confirm_score_s
            look = (
                None if found.appearance is None or not (alone[index] or track.id is None) else found.appearance[index]
            )
            track.learn(float(found.height_m[index]), look, score * step_s, settings.appearance_memory_s)

    def _report(self, frames: list[Detections]) -> Iterator[TrackedFrame]:
        settings, times_s = self._settings, [frame.time_s for frame in frames]
        paths = [t.report(times_s, self._motion, settings.lag_s / 2) for t in self._tracks]
        self._tracks = [
            track
            for track in self._tracks
            if not track.lost or times_s[-1] < track.state.time_s + (0 if track.left else settings.max_gap_s)
        ]
        for index, detections in enumerate(frames):
            yield TrackedFrame(detections, sorted(person for path in paths if (person := path[index])))

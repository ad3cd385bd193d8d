"""From frame to frame: tracks take detections, and earn or lose belief."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rgbdgpu.detect import Detections
from rgbdgpu.track.association import appearance_gain, best_pairs, height_gain, position_gain, rivalled
from rgbdgpu.track.identity import Identities
from rgbdgpu.track.motion import Motion
from rgbdgpu.track.settings import DefaultTrackerSettings
from rgbdgpu.track.track import Sighting, Track

_LONGEST_STEP_S = 0.35  # one frame speaks for no more time than this, however long the wait for it was
_OUTAGE_S = 1.0
_SURE_SCORE = 1.0  # the SVM's margin: a higher score is no more evidence
_MISS_SCORE = -0.5
_TIME_TO_MOVE_S = 0.5
_UNCONFIRMED_HANDICAP = 1.0
_WORST_LOOK_GAIN = -5.0  # the lights may change, so one odd look must not end a track
_HEIGHT_JUMP_M, _HEIGHT_SPEED_M_S = 0.3, 1.0  # no head moves up or down faster


class _Head(NamedTuple):
    x_m: float
    y_m: float
    height_m: float
    score: float
    """Above `min_score`."""
    appearance: np.ndarray | None


class Follower:
    def __init__(self, settings: DefaultTrackerSettings, motion: Motion, identities: Identities) -> None:
        self._settings, self._motion, self._identities = settings, motion, identities
        best_look = settings.appearance_weight * (1 - settings.appearance_neutral)
        self._most_other_gain = height_gain(0, settings.height_noise_m) + best_look + _SURE_SCORE

    def advance(self, tracks: list[Track], detections: Detections, step_s: float) -> list[Track]:
        """The tracks after this frame, oldest first."""
        settings, time_s = self._settings, detections.time_s
        least, looks = min(settings.keep_score, settings.min_score), detections.appearance
        columns = detections.xy_m.tolist(), detections.height_m.tolist(), detections.score.tolist()
        heads = [
            _Head(
                x_m,
                y_m,
                height_m,
                min(score - settings.min_score, _SURE_SCORE),
                None if looks is None else looks[index],
            )
            for index, ((x_m, y_m), height_m, score) in enumerate(zip(*columns, strict=True))
            if score > least
        ]
        recent = [track for track in tracks if not track.lost and self._is_recent(track, time_s, step_s)]
        owners = self._match(recent, heads, time_s)
        born = {
            index: Track.start(Sighting(self._motion.start(time_s, head.x_m, head.y_m), *head[:3]))
            for index, head in enumerate(heads)
            if index not in owners and head.score > 0
        }
        step_s = min(step_s, _LONGEST_STEP_S)
        self._learn([(track, heads[index]) for index, track in (owners | born).items()], step_s)
        for track in recent:
            if track.state.time_s < time_s:
                track.weigh(_MISS_SCORE * step_s)
            # Who has once walked is a person, however they look now. The others must go on looking like one.
            track.lost = track.evidence_score_s < 0 and (track.static or not track.confirmed)
        # Somebody else has taken over such a track. Who they are is then judged as for anybody who turns up.
        limit_s = settings.misfit_gain_s or math.inf
        parts = [t.cut(t.misfit) for t in owners.values() if t.misfit and t.misfit.gain_s > limit_s]
        return [track for track in (*tracks, *born.values(), *filter(None, parts)) if track.confirmed or not track.lost]

    def _is_recent(self, track: Track, time_s: float, step_s: float) -> bool:
        """Whether the track may take a detection. If not, it is marked as lost."""
        gap_s = time_s - track.state.time_s
        # However slow the camera, the next frame is recent, unless it comes after an outage.
        if gap_s <= 1.001 * min(step_s, _OUTAGE_S):
            return True
        coast_s = min(self._settings.coast_s, self._settings.max_gap_s)
        if gap_s > min(coast_s, _LONGEST_STEP_S):
            track.at_edge = self._identities.is_at_edge(track)
            track.lost = track.at_edge or gap_s > coast_s
        return not track.lost

    def _match(self, tracks: list[Track], heads: list[_Head], time_s: float) -> dict[int, Track]:
        """The best assignment as a whole. A track that was just seen has a narrow gate, and so gains most."""
        settings, motion = self._settings, self._motion
        predictions = [motion.predict(track.state, time_s) for track in tracks]
        places_m, gains = [complex(head.x_m, head.y_m) for head in heads], {}
        for row, (track, predicted) in enumerate(zip(tracks, predictions, strict=True)):
            spread_m2, place_m = predicted.pp + motion.noise_m2, complex(predicted.x_m, predicted.y_m)
            on_the_spot = position_gain(0, spread_m2, settings.strangers_per_m2)
            on_the_spot -= 0 if track.confirmed else _UNCONFIRMED_HANDICAP
            reach_m = math.sqrt(2 * spread_m2 * max(on_the_spot + self._most_other_gain, 0))
            for index in [index for index, head_m in enumerate(places_m) if abs(head_m - place_m) < reach_m]:
                change_m = abs(heads[index].height_m - track.height_m)
                if change_m <= _HEIGHT_JUMP_M + _HEIGHT_SPEED_M_S * (time_s - track.state.time_s):
                    position = on_the_spot - abs(places_m[index] - place_m) ** 2 / (2 * spread_m2)
                    gains[row, index] = position + height_gain(change_m, settings.height_noise_m) + heads[index].score
        # Colours are compared only where they could change the outcome.
        for row, index in rivalled(gains).union(pair for pair, gain in gains.items() if gain <= -_WORST_LOOK_GAIN):
            look = appearance_gain(tracks[row].appearance, heads[index].appearance, settings)
            gains[row, index] += max(look, _WORST_LOOK_GAIN)
        owners = {}
        for row, index in best_pairs(gains):
            (x_m, y_m, height_m, *_), owners[index] = heads[index], tracks[row]
            tracks[row].see(Sighting(motion.correct(predictions[row], x_m, y_m), x_m, y_m, height_m))
        return owners

    def _learn(self, seen: list[tuple[Track, _Head]], step_s: float) -> None:
        settings = self._settings
        # Where two bodies overlap, each histogram holds some of the other.
        places_m = [(complex(track.state.x_m, track.state.y_m), track) for track, _ in seen]
        overlapping = {
            t
            for (a, one), (b, two) in combinations(places_m, 2)
            if abs(a - b) <= settings.overlap_m
            for t in (one, two)
        }
        for track, head in seen:
            state, first = track.state, track.first
            if track.static:
                track.static = math.hypot(state.x_m - first.x_m, state.y_m - first.y_m) <= settings.static_radius_m
            doubted = track.static and state.time_s - track.born_s > _TIME_TO_MOVE_S
            track.weigh((head.score - settings.static_doubt * doubted) * step_s)
            track.confirmed |= track.evidence_score_s >= settings.confirm_score_s
            if settings.misfit_gain_s and track.id is not None and head.appearance is not None:
                gain = appearance_gain(track.appearance, head.appearance, settings)
                track.check(head.appearance, max(gain, _WORST_LOOK_GAIN) * step_s)
            look = None if track.misfit or (track in overlapping and track.id is not None) else head.appearance
            track.learn(head.height_m, look, head.score * step_s, settings.appearance_memory_s)

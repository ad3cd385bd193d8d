"""From frame to frame: tracks take detections, and earn or lose belief."""

import math

import numpy as np

from rgbdgpu.detect import Detections
from rgbdgpu.track.association import appearance_gain, best_pairs, height_gain, position_gain, stacked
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


class Follower:
    def __init__(self, settings: DefaultTrackerSettings, motion: Motion, identities: Identities) -> None:
        self._settings, self._motion, self._identities = settings, motion, identities

    def advance(self, tracks: list[Track], detections: Detections, step_s: float) -> list[Track]:
        """The tracks after this frame, oldest first."""
        settings, time_s = self._settings, detections.time_s
        found = detections.where(detections.score > min(settings.keep_score, settings.min_score))
        recent = [track for track in tracks if not track.lost and self._is_recent(track, time_s, step_s)]
        heads = list(zip(*found.xy_m.T.tolist(), found.height_m.tolist(), strict=True))
        scores = np.minimum(found.score - settings.min_score, _SURE_SCORE)
        owners = self._match(recent, found, heads, scores) if recent and heads else {}
        born = {
            index: Track.start(Sighting(self._motion.start(time_s, *head[:2]), *head))
            for index, head in enumerate(heads)
            if index not in owners and scores[index] > 0
        }
        step_s = min(step_s, _LONGEST_STEP_S)
        if owners or born:
            self._learn(owners | born, found, scores.tolist(), step_s)
        for track in recent:
            if track.state.time_s < time_s:
                track.weigh(_MISS_SCORE * step_s)
            # Who has once walked is a person, however they look now. The others must go on looking like one.
            track.lost = track.evidence_score_s < 0 and (track.static or not track.confirmed)
        return [track for track in (*tracks, *born.values()) if track.confirmed or not track.lost]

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

    def _match(
        self, tracks: list[Track], found: Detections, heads: list[tuple[float, float, float]], scores: np.ndarray
    ) -> dict[int, Track]:
        """The best assignment as a whole. A track that was just seen has a narrow gate, and so gains most."""
        settings, motion, time_s = self._settings, self._motion, found.time_s
        predictions = [motion.predict(track.state, time_s) for track in tracks]
        facts = [
            (
                *(predicted.x_m, predicted.y_m, predicted.pp + motion.noise_m2, track.height_m),
                _HEIGHT_JUMP_M + _HEIGHT_SPEED_M_S * (time_s - track.state.time_s),
                0.0 if track.confirmed else _UNCONFIRMED_HANDICAP,
            )
            for track, predicted in zip(tracks, predictions, strict=True)
        ]
        x_m, y_m, spread_m2, height_m, most_change_m, handicap = np.array(facts).T[..., None]
        apart_m2, change_m = (found.xy_m[:, 0] - x_m) ** 2 + (found.xy_m[:, 1] - y_m) ** 2, found.height_m - height_m
        looks = appearance_gain(stacked([track.appearance for track in tracks]), found.appearance, settings)
        gain = position_gain(apart_m2, spread_m2, settings.strangers_per_m2) + height_gain(change_m, settings)
        gain += np.maximum(looks, _WORST_LOOK_GAIN) + scores - handicap
        gain[np.abs(change_m) > most_change_m] = -np.inf
        owners = {}
        for row, index in best_pairs(gain):
            head, owners[index] = heads[index], tracks[row]
            tracks[row].see(Sighting(motion.correct(predictions[row], head[0], head[1]), *head))
        return owners

    def _learn(self, owners: dict[int, Track], found: Detections, scores: list[float], step_s: float) -> None:
        settings, looks = self._settings, found.appearance
        places_m = np.array([complex(track.state.x_m, track.state.y_m) for track in owners.values()])
        # Where two bodies overlap, each histogram holds some of the other.
        company = (np.abs(places_m[:, None] - places_m) <= settings.overlap_m).sum(axis=1).tolist()
        for (index, track), close in zip(owners.items(), company, strict=True):
            state, first = track.state, track.first
            if track.static:
                track.static = math.hypot(state.x_m - first.x_m, state.y_m - first.y_m) <= settings.static_radius_m
            doubted = track.static and state.time_s - track.born_s > _TIME_TO_MOVE_S
            track.weigh((scores[index] - settings.static_doubt * doubted) * step_s)
            track.confirmed |= track.evidence_score_s >= settings.confirm_score_s
            look = looks[index] if looks is not None and (close == 1 or track.id is None) else None
            track.learn(track.sightings[-1].height_m, look, scores[index] * step_s, settings.appearance_memory_s)

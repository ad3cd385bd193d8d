"""The figures of a table of tracks: CLEAR MOT here, IDF1 and HOTA from `identity`."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from rgbdgpu.core.errors import UserError
from rgbdgpu.results.metrics.identity import Couples, hota, identified_rows
from rgbdgpu.results.metrics.matching import Comparison, share


@dataclass(frozen=True)
class TrackScores:
    """The ratios are None where the truth scores nobody, and the error where nothing matches."""

    people: int
    """Scored rows of the truth: a person counts once in each frame."""
    mota: float | None
    idf1: float | None
    hota: float | None
    det_a: float | None
    ass_a: float | None
    misses: int
    false_alarms: int
    switches: int
    mean_error_m: float | None
    truth_tracks: int
    found_tracks: int


def score_tracks(truth: pd.DataFrame, tracks: pd.DataFrame) -> TrackScores:
    """`tracks` holds `frame, track_id, x_m, y_m`."""
    if tracks.duplicated(["frame", "track_id"]).any():
        raise UserError("the results hold a track twice in one frame; give each person an id of their own")
    comparison = _without_unscored(Comparison.of(truth, tracks))
    people, found = len(comparison.people), len(comparison.found)
    matches, switches = _follow(near := comparison.near())
    misses, false_alarms = people - len(matches), found - len(matches)
    couples = Couples.of(comparison)
    overall, det_a, ass_a = hota(comparison, couples) if people else (None, None, None)
    return TrackScores(
        people=people,
        mota=1 - (misses + false_alarms + switches) / people if people else None,
        idf1=2 * identified_rows(comparison, couples) / (people + found) if people else None,
        hota=overall,
        det_a=det_a,
        ass_a=ass_a,
        misses=misses,
        false_alarms=false_alarms,
        switches=switches,
        mean_error_m=share(near.distance_m[matches].sum(), len(matches)),
        truth_tracks=comparison.people["track_id"].nunique(),
        found_tracks=comparison.found["track_id"].nunique(),
    )


def _without_unscored(comparison: Comparison) -> Comparison:
    """Leave out the people who are not scored, and the results that match them."""
    scored, near = comparison.people["scored"].to_numpy(), comparison.near()
    kept = np.ones(len(comparison.found), bool)
    kept[near.result[near.matched() & ~scored[near.person]]] = False
    return comparison.only(scored, kept)


def _follow(near: Comparison) -> tuple[np.ndarray, int]:
    """The matches and the switches. A person keeps their last track while it is near; the rest pair afresh."""
    persons = pd.factorize(near.people["track_id"])[0][near.person].tolist()
    tracks = pd.factorize(near.found["track_id"])[0][near.result].tolist()
    last_track: dict[int, int] = {}
    matches, switches = [], 0
    for pairs, people, found in near.frames(np.unique(near.frame)):
        kept: dict[int, int] = {}
        for pair in pairs:
            if last_track.get(persons[pair]) == tracks[pair] and tracks[pair] not in kept:
                kept[tracks[pair]] = persons[pair]
                matches.append(pair)
        if len(kept) == len(pairs):
            continue
        if free := [pair for pair in pairs if tracks[pair] not in kept and persons[pair] not in kept.values()]:
            for pair in compress(free, near.solve(free, people, found, near.distance_m)):
                switches += last_track.get(persons[pair], tracks[pair]) != tracks[pair]
                last_track[persons[pair]] = tracks[pair]
                matches.append(pair)
    return np.array(matches, int), switches

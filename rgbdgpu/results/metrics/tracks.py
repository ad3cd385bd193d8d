"""The figures of a table of tracks: CLEAR MOT here, IDF1 and HOTA from `identity`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rgbdgpu.errors import UserError
from rgbdgpu.results.metrics.identity import Encounters, hota, identified_rows
from rgbdgpu.results.metrics.matching import MATCH_RADIUS_M, Comparison, match, share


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
    matches, switches, total_error_m = _follow(comparison)
    misses, false_alarms = people - matches, found - matches
    encounters = Encounters.of(comparison)
    overall, det_a, ass_a = hota(encounters, people + found) if people else (None, None, None)
    return TrackScores(
        people=people,
        mota=1 - (misses + false_alarms + switches) / people if people else None,
        idf1=2 * identified_rows(encounters) / (people + found) if people else None,
        hota=overall,
        det_a=det_a,
        ass_a=ass_a,
        misses=misses,
        false_alarms=false_alarms,
        switches=switches,
        mean_error_m=share(total_error_m, matches),
        truth_tracks=comparison.people["track_id"].nunique(),
        found_tracks=comparison.found["track_id"].nunique(),
    )


def _without_unscored(comparison: Comparison) -> Comparison:
    """Leave out the people who are not scored, and the results that match them."""
    scored = comparison.people["scored"].to_numpy()
    if scored.all():
        return comparison
    kept = np.ones(len(comparison.found), bool)
    for people, found, distance_m in comparison.frames():
        rows, columns = match(distance_m)
        kept[found][columns] = scored[people][rows]
    return Comparison(comparison.people[scored], comparison.found[kept])


def _follow(comparison: Comparison) -> tuple[int, int, float]:
    """Matches, switches and summed error. A person keeps their last track while it is near; the rest pair afresh."""
    true_ids, found_ids = comparison.people["track_id"].tolist(), comparison.found["track_id"].tolist()
    last_track: dict[object, object] = {}
    matches, switches, total_error_m = 0, 0, 0.0
    for people, found, distance_m in comparison.frames():
        persons, tracks = true_ids[people], found_ids[found]
        free_columns = {track: column for column, track in enumerate(tracks)}
        rows, columns = [], []
        for row, person in enumerate(persons):
            column = free_columns.get(last_track.get(person))
            if column is not None and distance_m[row, column] <= MATCH_RADIUS_M:
                del free_columns[tracks[column]]
                rows.append(row)
                columns.append(column)
        if free_columns and len(rows) < len(persons):
            free_m = distance_m.copy()
            free_m[rows] = free_m[:, columns] = np.inf
            for row, column in np.transpose(match(free_m)).tolist():
                switches += last_track.get(persons[row], tracks[column]) != tracks[column]
                last_track[persons[row]] = tracks[column]
                rows.append(row)
                columns.append(column)
        matches += len(rows)
        total_error_m += distance_m[rows, columns].sum()
    return matches, switches, total_error_m

"""IDF1 and HOTA, which judge whole tracks. Only tracks that ever come close are paired, so long runs stay cheap."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from rgbdgpu.results.metrics.matching import MATCH_RADIUS_M, Comparison

HOTA_REACH_M = 2 * MATCH_RADIUS_M
"""Similarity falls from 1 to 0 over this distance, so it is 0.5 at the radius of the other figures."""
_HOTA_THRESHOLDS = np.arange(1, 20) / 20 - np.finfo(float).eps


@dataclass(frozen=True)
class Encounters:
    """Each time that a person and a result are within reach in a frame. A couple is a true and a found track."""

    person: np.ndarray
    """(encounters,) the row of the truth."""
    result: np.ndarray
    """(encounters,) the row of the results."""
    distance_m: np.ndarray
    """(encounters,)"""
    couple: np.ndarray
    """(encounters,) an index into the two arrays below."""
    tracks: np.ndarray
    """(2, couples) the true and the found track, each numbered from 0."""
    rows: np.ndarray
    """(couples,) the lengths of both tracks, added."""
    frames: list[tuple[slice, slice, slice]]
    """Each frame's encounters, people and results."""

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        parts, frames, count = [(np.empty(0, int), np.empty(0, int), np.empty(0))], [], 0
        for people, found, distance_m in comparison.frames():
            rows, columns = np.nonzero(distance_m < HOTA_REACH_M)
            parts.append((rows + people.start, columns + found.start, distance_m[rows, columns]))
            frames.append((slice(count, count + len(rows)), people, found))
            count += len(rows)
        person, result, distance_m = map(np.concatenate, zip(*parts, strict=True))
        true_track, found_track = (pd.factorize(t["track_id"])[0] for t in (comparison.people, comparison.found))
        stride = len(found_track) + 1
        couple, keys = pd.factorize(true_track[person] * stride + found_track[result])
        tracks = np.array(np.divmod(keys, stride))
        rows = np.bincount(true_track)[tracks[0]] + np.bincount(found_track)[tracks[1]]
        return cls(person, result, distance_m, couple, tracks, rows, frames)

    def per_couple(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.couple, weights, len(self.rows))


def identified_rows(encounters: Encounters) -> int:
    """The most rows that match when each true track may have just one found track: IDF1's true positives."""
    together = encounters.per_couple(encounters.distance_m <= MATCH_RADIUS_M)
    if not together.any():
        return 0
    # The solver must place every true track, so each gets a stand-in, and every weight is raised by 1.
    weights = sparse.coo_matrix((together + 1, tuple(encounters.tracks)))
    choices = sparse.hstack([weights, sparse.identity(weights.shape[0])], format="csr")
    chosen = min_weight_full_bipartite_matching(choices, maximize=True)
    return int(choices[chosen].sum()) - weights.shape[0]


def hota(encounters: Encounters, total_rows: int) -> tuple[float, float, float]:
    """HOTA, DetA and AssA (Luiten et al., 2021). `total_rows` counts the truth and the results together."""
    similarity = 1 - encounters.distance_m / HOTA_REACH_M
    chosen = _choose(encounters, _alignment(encounters, similarity)[encounters.couple] * similarity)
    detection, association = np.zeros((2, len(_HOTA_THRESHOLDS)))
    for step, threshold in enumerate(_HOTA_THRESHOLDS):
        hits = encounters.per_couple(chosen & (similarity >= threshold))
        detection[step] = hits.sum() / (total_rows - hits.sum())
        association[step] = (hits * hits / (encounters.rows - hits)).sum() / max(hits.sum(), 1)
    return float(np.sqrt(detection * association).mean()), float(detection.mean()), float(association.mean())


def _alignment(encounters: Encounters, similarity: np.ndarray) -> np.ndarray:
    """For each couple, a soft Jaccard index of its two tracks."""
    rivalry = sum(np.bincount(rows, similarity)[rows] for rows in (encounters.person, encounters.result))
    overlap = encounters.per_couple(similarity / (rivalry - similarity))
    return overlap / (encounters.rows - overlap)


def _choose(encounters: Encounters, merit: np.ndarray) -> np.ndarray:
    """Which encounters make up each frame's one-to-one matching of the greatest merit."""
    partner = np.full(encounters.person.max(initial=0) + 1, -1)
    for span, people, found in encounters.frames:
        merits = np.zeros((people.stop - people.start, found.stop - found.start))
        merits[encounters.person[span] - people.start, encounters.result[span] - found.start] = merit[span]
        rows, columns = linear_sum_assignment(merits, maximize=True)
        useful = merits[rows, columns] > 0
        partner[rows[useful] + people.start] = columns[useful] + found.start
    return partner[encounters.person] == encounters.result

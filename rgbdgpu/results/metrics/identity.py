"""IDF1 and HOTA, which judge whole tracks. Only tracks that ever come close are paired, so long runs stay cheap."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from rgbdgpu.results.metrics.matching import MATCH_RADIUS_M, REACH_M, Comparison

_HOTA_THRESHOLDS = np.arange(1, 20) / 20 - np.finfo(float).eps


@dataclass(frozen=True)
class Couples:
    """A couple is a true and a found track that make a close pair in some frame."""

    of_pair: np.ndarray
    """(pairs,) an index into the two arrays below."""
    tracks: np.ndarray
    """(2, couples) the true and the found track, each numbered from 0."""
    rows: np.ndarray
    """(couples,) the lengths of both tracks, added."""

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        true_track, found_track = (pd.factorize(t["track_id"])[0] for t in (comparison.people, comparison.found))
        stride = len(found_track) + 1
        of_pair, keys = pd.factorize(true_track[comparison.person] * stride + found_track[comparison.result])
        tracks = np.array(np.divmod(keys, stride))
        return cls(of_pair, tracks, np.bincount(true_track)[tracks[0]] + np.bincount(found_track)[tracks[1]])

    def total(self, of_pairs: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_pair, of_pairs, len(self.rows))


def identified_rows(comparison: Comparison, couples: Couples) -> int:
    """The most rows that match when each true track may have just one found track: IDF1's true positives."""
    together = couples.total(comparison.distance_m <= MATCH_RADIUS_M)
    if not together.any():
        return 0
    # The solver must place every true track, so each gets a stand-in, and every weight is raised by 1.
    weights = sparse.coo_matrix((together + 1, tuple(couples.tracks)))
    choices = sparse.hstack([weights, sparse.identity(weights.shape[0])], format="csr")
    chosen = min_weight_full_bipartite_matching(choices, maximize=True)
    return int(choices[chosen].sum()) - weights.shape[0]


def hota(comparison: Comparison, couples: Couples) -> tuple[float, float, float]:
    """HOTA, DetA and AssA (Luiten et al., 2021). Similarity is 0.5 at the radius of the other figures."""
    similarity = 1 - comparison.distance_m / REACH_M
    merit = _alignment(comparison, couples, similarity)[couples.of_pair] * similarity
    chosen, total_rows = comparison.matched(-merit, unpaired=0.0), len(comparison.people) + len(comparison.found)
    detection, association = np.zeros((2, len(_HOTA_THRESHOLDS)))
    for step, threshold in enumerate(_HOTA_THRESHOLDS):
        hits = couples.total(chosen & (similarity >= threshold))
        detection[step] = hits.sum() / (total_rows - hits.sum())
        association[step] = (hits * hits / (couples.rows - hits)).sum() / max(hits.sum(), 1)
    return float(np.sqrt(detection * association).mean()), float(detection.mean()), float(association.mean())


def _alignment(comparison: Comparison, couples: Couples, similarity: np.ndarray) -> np.ndarray:
    """For each couple, a soft Jaccard index of its two tracks."""
    rivalry = sum(np.bincount(rows, similarity)[rows] for rows in (comparison.person, comparison.result))
    overlap = couples.total(similarity / (rivalry - similarity))
    return overlap / (couples.rows - overlap)

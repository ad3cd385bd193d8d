"""Precision and recall of scored detections."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rgbdgpu.results.metrics.matching import MATCH_RADIUS_M, Comparison, share


@dataclass(frozen=True)
class DetectionScores:
    """The ratios are None where the truth scores nobody."""

    people: int
    """Scored rows of the truth: a person counts once in each frame."""
    break_even: float | None
    average_precision: float | None
    top_recall: float | None
    curve: pd.DataFrame = field(repr=False, compare=False)
    """`threshold, precision, recall` for each distinct score, from the highest down."""


def score_detections(truth: pd.DataFrame, detections: pd.DataFrame) -> DetectionScores:
    """`detections` holds `frame, x_m, y_m, score`."""
    comparison = Comparison.of(truth, detections)
    people = int(comparison.people["scored"].sum())
    hit, ignored = _claim_people(comparison)
    hit, score = hit[~ignored], comparison.found["score"].to_numpy(float)[~ignored]
    order = np.lexsort((hit, -score))  # Among equal scores the false alarms come first: a tie earns nothing.
    hit, score = hit[order], score[order]
    hits = np.cumsum(hit)
    precision = hits / np.arange(1, len(hits) + 1)
    curve = pd.DataFrame({"threshold": score, "precision": precision, "recall": hits / (people or np.nan)})
    return DetectionScores(
        people=people,
        break_even=share(hit[:people].sum(), people),
        average_precision=share(precision[hit].sum(), people),
        top_recall=share(hit.sum(), people),
        curve=curve.drop_duplicates("threshold", keep="last", ignore_index=True),
    )


def _claim_people(comparison: Comparison) -> tuple[np.ndarray, np.ndarray]:
    """Best score first, each detection takes the nearest free person. Which took a scored one, and which another?"""
    scored, score = comparison.people["scored"].to_numpy(), comparison.found["score"].to_numpy()
    hit, claimed = np.zeros((2, len(score)), bool)
    for people, found, distance_m in comparison.frames():
        order = _best_first(score[found])
        for column in order[distance_m.min(axis=0)[order] <= MATCH_RADIUS_M].tolist():
            row = distance_m[:, column].argmin()
            if distance_m[row, column] <= MATCH_RADIUS_M:
                distance_m[row] = np.inf
                claimed[found.start + column], hit[found.start + column] = True, scored[people.start + row]
    return hit, claimed & ~hit


def _best_first(score: np.ndarray) -> np.ndarray:
    """Reversed twice, so that equal scores fall as pandas' `sort_values(ascending=False)` leaves them."""
    return len(score) - 1 - score[::-1].argsort()[::-1]

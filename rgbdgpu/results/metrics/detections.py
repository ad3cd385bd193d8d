"""Precision and recall of scored detections."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rgbdgpu.results.metrics.matching import Comparison, share, spans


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
    hit, ignored = _claim_people(comparison.near())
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


def _claim_people(near: Comparison) -> tuple[np.ndarray, np.ndarray]:
    """Best score first, each detection takes the nearest free person. Which took a scored one, and which another?"""
    order = np.lexsort((near.distance_m, _turns(near.found)[near.result]))
    taken, owner = [False] * len(near.people), [-1] * len(near.found)
    for person, result in zip(near.person[order].tolist(), near.result[order].tolist(), strict=True):
        if owner[result] < 0 and not taken[person]:
            owner[result], taken[person] = person, True
    owners = np.array(owner, int)
    hit = np.append(near.people["scored"].to_numpy(bool), False)[owners]
    return hit, (owners >= 0) & ~hit


def _turns(found: pd.DataFrame) -> np.ndarray:
    """Each detection's place, by frame and then from the best score down."""
    frame, score = found["frame"].to_numpy(), found["score"].to_numpy()
    order = np.lexsort((-score.astype(float), frame))
    tied = (np.diff(frame) == 0) & (np.diff(score[order]) == 0)
    for rows in spans(frame, np.unique(frame[1:][tied])):
        # Reversed twice, so that equal scores fall as pandas' `sort_values(ascending=False)` leaves them.
        order[rows] = rows[-1] - score[rows][::-1].argsort()[::-1]
    return np.argsort(order)

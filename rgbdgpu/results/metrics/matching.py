"""What all figures share: truth and results side by side, and the pairs of them that are close in a frame."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from rgbdgpu.core.errors import UserError

MATCH_RADIUS_M = 0.5
REACH_M = 2 * MATCH_RADIUS_M
"""No figure pairs a person with a result that is this far away."""
_FORBIDDEN_M = 1e6
_TIE = 1e-6  # Costs this close may differ only by rounding, so the solver chooses between them.
_PAIRS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Comparison:
    """Two tables sorted by frame, and their close pairs in that order. The results are of the truth's frames only."""

    people: pd.DataFrame
    found: pd.DataFrame
    person: np.ndarray
    """(pairs,) the row of `people`."""
    result: np.ndarray
    """(pairs,) the row of `found`."""
    distance_m: np.ndarray
    """(pairs,)"""

    @classmethod
    def of(cls, truth: pd.DataFrame, found: pd.DataFrame) -> Self:
        if not np.isfinite(found.filter(["x_m", "y_m", "score"]).to_numpy(float)).all():
            raise UserError("the results hold a position or a score that is not a finite number; track again")
        people = truth.dropna(subset=["x_m", "y_m"])
        people = people.assign(scored=people["scored"] > 0 if "scored" in people else True)
        found = found[found["frame"].isin(truth["frame"].unique())]
        people, found = (table.sort_values("frame", kind="stable") for table in (people, found))
        return cls(people, found, *_close_pairs(people, found))

    @property
    def frame(self) -> np.ndarray:
        """(pairs,)"""
        return self.people["frame"].to_numpy()[self.person]

    def near(self) -> Self:
        """With only the pairs that may match."""
        near = self.distance_m <= MATCH_RADIUS_M
        return replace(self, person=self.person[near], result=self.result[near], distance_m=self.distance_m[near])

    def only(self, people: np.ndarray, found: np.ndarray) -> Self:
        """With the rows that these masks keep."""
        pairs = people[self.person] & found[self.result]
        person, result = np.cumsum(people)[self.person[pairs]] - 1, np.cumsum(found)[self.result[pairs]] - 1
        return type(self)(self.people[people], self.found[found], person, result, self.distance_m[pairs])

    def frames(self, frames: np.ndarray) -> list[tuple[range, range, range]]:
        """Of each of these frames: its pairs, its rows of people and its rows of results."""
        columns = self.frame, self.people["frame"].to_numpy(), self.found["frame"].to_numpy()
        return list(zip(*(spans(column, frames) for column in columns), strict=True))

    def matched(self, cost: np.ndarray | None = None, unpaired: float = _FORBIDDEN_M) -> np.ndarray:
        """Which pairs make up each frame's one-to-one matching of the least cost.

        By default, as many as can be, and then the shortest. In most frames every person, or every result, simply has
        their cheapest partner, and only the others need a solver.
        """
        cost, frame = self.distance_m if cost is None else cost, self.frame
        by_person, clashes = _cheapest(self.person, self.result, cost)
        by_result, other_clashes = _cheapest(self.result, self.person, cost)
        chosen = np.where(np.isin(frame, frame[clashes]), by_result, by_person)
        for pairs, people, found in self.frames(np.intersect1d(frame[clashes], frame[other_clashes])):
            span = slice(pairs.start, pairs.stop)
            chosen[span] = self.solve(span, people, found, cost, unpaired)
        return chosen

    def solve(
        self, pairs: slice | list[int], people: range, found: range, cost: np.ndarray, unpaired: float = _FORBIDDEN_M
    ) -> np.ndarray:
        """Which of these pairs of one frame make up its matching of the least cost."""
        cells = self.person[pairs] - people.start, self.result[pairs] - found.start
        costs, chosen = np.full((len(people), len(found)), unpaired), np.zeros((len(people), len(found)), bool)
        costs[cells] = cost[pairs]
        chosen[linear_sum_assignment(costs)] = True
        return chosen[cells]


def spans(column: np.ndarray, values: np.ndarray) -> list[range]:
    """Where a sorted column holds each value."""
    return list(map(range, *(column.searchsorted(values, side).tolist() for side in ("left", "right"))))


def _close_pairs(people: pd.DataFrame, found: pd.DataFrame) -> list[np.ndarray]:
    people_xy, found_xy = (table[["x_m", "y_m"]].to_numpy(float).T.copy() for table in (people, found))
    first, stop = (found["frame"].to_numpy().searchsorted(people["frame"], side) for side in ("left", "right"))
    counts = stop - first
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _PAIRS_AT_ONCE)) + 1
    parts = []
    for rows in (np.arange(*ends) for ends in pairwise([0, *cuts, len(people)])):
        person = rows.repeat(count := counts[rows])
        result = np.arange(len(person)) + (stop[rows] - np.cumsum(count)).repeat(count)
        across, along = (ours[person] - theirs[result] for ours, theirs in zip(people_xy, found_xy, strict=True))
        distance_m = np.sqrt(across * across + along * along)
        close = np.flatnonzero(distance_m < REACH_M)
        parts.append((person[close], result[close], distance_m[close]))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _cheapest(chooser: np.ndarray, partner: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which pairs are their chooser's cheapest, and which of those share a chooser or a partner with another."""
    least = np.full(chooser.max(initial=0) + 1, np.inf)
    np.minimum.at(least, chooser, cost)
    cheapest = cost <= least[chooser] + _TIE
    shared = [np.bincount(rows, cheapest)[rows] > 1 for rows in (chooser, partner)]
    return cheapest, cheapest & (shared[0] | shared[1])


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None

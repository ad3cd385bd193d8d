"""What all figures share: truth and results side by side, frame by frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from rgbdgpu.errors import UserError

MATCH_RADIUS_M = 0.5
_FORBIDDEN_M = 1e6


@dataclass(frozen=True)
class Comparison:
    """Two tables sorted by frame. The results are only those of frames that the truth lists."""

    people: pd.DataFrame
    found: pd.DataFrame

    @classmethod
    def of(cls, truth: pd.DataFrame, found: pd.DataFrame) -> Self:
        if not np.isfinite(found.filter(["x_m", "y_m", "score"]).to_numpy(float)).all():
            raise UserError("the results hold a position or a score that is not a finite number; track again")
        people = truth.dropna(subset=["x_m", "y_m"])
        people = people.assign(scored=people["scored"] > 0 if "scored" in people else True)
        found = found[found["frame"].isin(truth["frame"].unique())]
        return cls(people.sort_values("frame", kind="stable"), found.sort_values("frame", kind="stable"))

    def frames(self) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """For each frame that has both: its rows of people, its rows of results, and their distances in metres."""
        frames = np.intersect1d(self.people["frame"], self.found["frame"])
        people_xy, found_xy = (table[["x_m", "y_m"]].to_numpy(float).T.copy() for table in (self.people, self.found))
        for people, found in zip(_spans(self.people, frames), _spans(self.found, frames), strict=True):
            squares = np.square(people_xy[:, people, None] - found_xy[:, None, found])
            yield people, found, np.sqrt(squares[0] + squares[1])


def _spans(table: pd.DataFrame, frames: np.ndarray) -> Iterator[slice]:
    starts, stops = (table["frame"].searchsorted(frames, side).tolist() for side in ("left", "right"))
    return map(slice, starts, stops)


def match(distance_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns, one to one: as many pairs within the radius as can be, and then the shortest."""
    near = distance_m <= MATCH_RADIUS_M
    rows, columns = linear_sum_assignment(np.where(near, distance_m, _FORBIDDEN_M))
    kept = near[rows, columns]
    return rows[kept], columns[kept]


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None

"""What the detector gives."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Detections:
    """One frame's heads, best first. A score above 0 says person; those below are near misses."""

    frame: int
    time_s: float
    xy_m: np.ndarray
    """(n, 2): the middle of each head, on the floor plan."""
    height_m: np.ndarray
    """(n,): the top of each head."""
    score: np.ndarray
    appearance: np.ndarray | None = None
    """(n, layers, shades): each body's JHCH, which sums to 1, or is all 0 where no colour was seen."""

    def __len__(self) -> int:
        return len(self.score)

    def where(self, chosen: np.ndarray) -> Self:
        appearance = None if self.appearance is None else self.appearance[chosen]
        return replace(
            self,
            xy_m=self.xy_m[chosen],
            height_m=self.height_m[chosen],
            score=self.score[chosen],
            appearance=appearance,
        )

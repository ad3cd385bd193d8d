"""What the detector gives."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rgbdgpu.schema import Array


@dataclass(frozen=True)
class Detections:
    """One frame's heads, best first. A score above 0 says person; those below are near misses."""

    frame: int
    time_s: float
    xy_m: Array
    """(n, 2): the middle of each head, on the floor plan."""
    height_m: Array
    """(n,): the top of each head."""
    score: Array
    appearance: Array | None = None
    """(n, layers, shades): each body's JHCH, which sums to 1, or is all 0 where no colour was seen."""

    def __len__(self) -> int:
        return len(self.score)

    def where(self, chosen: np.ndarray) -> Self:
        looks = None if self.appearance is None else self.appearance[chosen]
        return type(self)(self.frame, self.time_s, self.xy_m[chosen], self.height_m[chosen], self.score[chosen], looks)

    def without_appearance(self) -> Self:
        return type(self)(self.frame, self.time_s, self.xy_m, self.height_m, self.score)

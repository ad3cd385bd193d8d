"""Which time was observed."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rgbdgpu.core.gaps import Gap
from rgbdgpu.results.run import RunInfo

LONGEST_BREAK_S = 2.0
"""People are followed across this much time that was not observed, and no more."""
_FEWEST_FPS = 0.2


class Observed:
    """A clock that stops while nothing is observed."""

    def __init__(self, spans: np.ndarray) -> None:
        """`spans` (n, 3): from, until, and the share of that time which is observed or, if negative, lost."""
        self._spans = spans
        self._knots_s, index = np.unique(spans[:, :2], return_inverse=True)
        share = np.bincount(index.ravel(), (spans[:, 2:] * (1, -1)).ravel()).cumsum().round(9).clip(0, 1)
        self._off = share[:-1] == 0
        self._totals_s = np.append(0, np.cumsum(share[:-1] * np.diff(self._knots_s)))
        self.total_s, self.end_s = float(self._totals_s[-1]), float(self._knots_s[-1])

    @classmethod
    def of(cls, info: RunInfo, view: int | None = None) -> Self:
        """By any camera or, given a `view`, what that one of a rig would have observed without the gaps of all."""
        gaps = (gap for gap in info.gaps if (gap.unobserved if view is None else gap.view == view))
        lost = (_lost(gap, info.fps) for gap in gaps if gap.duration_s > 0)
        return cls(np.array([(0, info.duration_s, 1), *lost], float))

    @classmethod
    def joined(cls, runs: Iterable[tuple[Self, float]]) -> Self:
        """From each run's, and the time at which it starts."""
        shifted = [observed._spans + np.array([start_s, start_s, 0]) for observed, start_s in runs]
        return cls(np.concatenate(shifted))

    @classmethod
    def common(cls, every: Sequence[Self]) -> Self:
        """What all of them observed."""
        knots_s = np.unique(np.concatenate([[0], *(own._knots_s for own in every)]))
        share = np.min([np.diff(own.until(knots_s)) for own in every], axis=0) / np.diff(knots_s)
        return cls(np.c_[knots_s[:-1], knots_s[1:], share.round(6)]) if len(every) > 1 else every[0]

    def until(self, time_s: ArrayLike) -> np.ndarray:
        """The seconds observed by then."""
        return np.interp(np.asarray(time_s, float), self._knots_s, self._totals_s)

    def off(self) -> np.ndarray:
        """From when until when (n, 2) nothing at all was observed."""
        return self._knots_s[np.flatnonzero(np.diff(np.r_[False, self._off, False]))].reshape(-1, 2)

    def breaks(self) -> np.ndarray:
        """Those of the times `off` that are long enough to lose people in."""
        off_s = self.off()
        return off_s[off_s[:, 1] - off_s[:, 0] > LONGEST_BREAK_S]

    def holds(self, time_s: ArrayLike) -> np.ndarray:
        """Which moments lie between the start and the end, and in no break."""
        return np.searchsorted(self._edges_s(), np.asarray(time_s, float), "right") % 2 == 1

    def within(self, from_s: float, until_s: float) -> tuple[float, float]:
        """The first and the last observed moment between these two, where there is one."""
        edges_s = self._edges_s().clip(from_s, until_s).reshape(-1, 2)
        spans_s = edges_s[edges_s[:, 1] > edges_s[:, 0]]
        return (spans_s[0, 0], spans_s[-1, 1]) if len(spans_s) else (from_s, until_s)

    def less(self, views: Sequence[Self], lost: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Without the share of each period that is `lost`, given the share (periods, views) that each view loses."""
        knots_s = np.unique(np.concatenate([view._knots_s for view in views]))
        out = np.transpose([view.lost(knots_s[:-1], knots_s[1:]) / np.diff(knots_s) for view in views])
        spans = np.c_[knots_s[:-1], knots_s[1:], -lost(out.round(6))]
        return type(self)(np.concatenate([self._spans, spans[spans[:, 2] < 0]]))

    def never(self) -> Self:
        """As long, with nothing observed."""
        return type(self)(np.array([(0, self.end_s, 0)], float))

    def lost(self, from_s: np.ndarray, until_s: np.ndarray) -> np.ndarray:
        return until_s - from_s - (self.until(until_s) - self.until(from_s))

    def _edges_s(self) -> np.ndarray:
        """Where observation begins and ends, in turn."""
        return np.r_[self._knots_s[0], self.breaks().ravel(), self.end_s]


def _lost(gap: Gap, fps: float) -> tuple[float, float, float]:
    """A merged span does not say when its losses fell, so they are spread evenly. Stray frames observe nothing."""
    span_s = max((gap.end_s or 0) - gap.time_s, gap.duration_s)
    share = gap.duration_s / span_s
    return gap.time_s, gap.time_s + span_s, -1 if (1 - share) * fps < _FEWEST_FPS else -share

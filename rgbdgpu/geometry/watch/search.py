"""Find the motion of a camera: surfaces give its tilt, roll and shift, and the outlines of the furniture its pan."""

import numpy as np

from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.watch.align import aligned, apart, knocked, panned
from rgbdgpu.geometry.watch.comparison import Comparison
from rgbdgpu.geometry.watch.grid import ALIKE
from rgbdgpu.geometry.watch.settings import WatchSettings
from rgbdgpu.geometry.watch.surfaces import Surfaces, on_floor

_WIDE, _NEAR, _FINE = (16, 12, 8, 6, 4, 3, 2, 2), (6, 3, 2), (2, 1.5, 1, 1, 1)  # reaches, in slacks
_WIDE_PANS_DEG, _NEAR_PANS_DEG, _FINE_PANS_DEG = np.arange(-60, 61, 2), np.arange(-4, 5), np.arange(-5, 6) / 5
_FEW_POINTS, _SOME_POINTS = 300, 800
_FLOOR_WEIGHT = 0.15  # it looks the same after any pan
_PRICE_PER_DEG, _PRICE_PER_M = 0.0005, 0.1  # of two motions that fit alike, the smaller wins
_SMALL_DEG = 25
_SETTLING_SHARE = 0.3  # of the least motion that counts: a camera that has just moved is followed more closely


class Search:
    """`nearness` is the frame's, and `pose` the one from which the room was seen, if it is known."""

    def __init__(self, seen: Comparison, nearness: np.ndarray, pose: Pose | None, settings: WatchSettings) -> None:
        self._seen, self._pose, self._settings = seen, pose, settings
        self._room, self.frame = Surfaces(seen.room, seen.grid), Surfaces(nearness, seen.grid)
        self._points_m = self.frame.points_m[:, self.frame.flat]
        self._floor = on_floor(seen.points_m, pose) if pose else np.zeros(seen.points_m.shape[1], bool)

    def nearby(self, settling: bool = False) -> np.ndarray | None:
        """A motion of a few degrees that is clearly better than the one held."""
        held = self._seen.held
        motion = self._panned(self._aligned(held[None], _NEAR, _FEW_POINTS)[0], _NEAR_PANS_DEG, _FEW_POINTS)
        return self._accepted(motion, settling) if self.differs(motion, held, settling=True) else None

    def anywhere(self) -> np.ndarray | None:
        """The same for a motion of any size."""
        held = self._seen.held
        motions = self._aligned(knocked(held), _WIDE, _FEW_POINTS)
        levelled = motions[self._scores(motions, _SOME_POINTS, floor_weight=1).argmax()]
        levelled[:3, 3] += self._back(levelled)
        motions = np.stack([held, levelled, *(self._panned(m, _WIDE_PANS_DEG, _FEW_POINTS) for m in (held, levelled))])
        motions = self._aligned(motions, _NEAR, _SOME_POINTS)
        motions = np.stack([self._panned(motion, _NEAR_PANS_DEG, _FEW_POINTS) for motion in motions])
        motion = motions[self._scores(motions, _SOME_POINTS).argmax()]
        return self._accepted(motion, settling=False) if self.differs(motion, held, settling=True) else None

    def differs(self, one: np.ndarray, other: np.ndarray, settling: bool) -> bool:
        (turn_deg, shift_m), share = apart(one, other), _SETTLING_SHARE if settling else 1
        return bool(turn_deg > share * self._settings.min_turn_deg or shift_m > share * self._settings.min_shift_m)

    def _accepted(self, motion: np.ndarray, settling: bool) -> np.ndarray | None:
        seen = self._seen
        motion = self._panned(self._aligned(motion[None], _FINE, seen.grid.size)[0], _FINE_PANS_DEG, _SOME_POINTS)
        if not self.differs(motion, seen.held, settling) or apart(motion, seen.held)[1] > self._settings.max_shift_m:
            return None
        return motion if seen.fits(motion) and self._pan_holds(motion) and seen.beats_held(motion) else None

    def _pan_holds(self, motion: np.ndarray) -> bool:
        """Any pan fits the floor, so the furniture must fit too. After a small knock there need be none in view."""
        slacks = np.where(self._floor, np.nan, self._seen.beyond(motion))
        agreeing, through = np.mean(np.abs(slacks) < ALIKE), np.mean(slacks > ALIKE)
        turn_deg, shift_m = apart(motion, self._seen.held)
        # After a large turn, so little of the room is left in view that a wrong shift along a wall would fit too.
        supported = turn_deg < _SMALL_DEG or (agreeing > 0.04 and shift_m < 2 * self._settings.min_shift_m)
        return bool(supported and through < 0.3 * agreeing + 0.01)

    def _back(self, motion: np.ndarray) -> np.ndarray:
        """The shift along the floor that undoes a motion's, which is guesswork until the pan is known."""
        shift_m = self._seen.held[:3, 3] - motion[:3, 3]
        return shift_m - (shift_m @ self._pose.up) * self._pose.up if self._pose else shift_m

    def _aligned(self, motions: np.ndarray, reaches: tuple[float, ...], count: int) -> np.ndarray:
        return aligned(self._room, self._points_m[:, _thinned(self._points_m, count)], motions, reaches)

    def _panned(self, motion: np.ndarray, pans_deg: np.ndarray, count: int) -> np.ndarray:
        if self._pose is None:
            return motion
        motions = panned(motion, self._pose.up, pans_deg)
        return motions[self._scores(motions, count).argmax()]

    def _scores(self, motions: np.ndarray, count: int, floor_weight: float = _FLOOR_WEIGHT) -> np.ndarray:
        """A point that agrees counts for a motion, one that is seen through against it, and a hidden one hardly."""
        points = _thinned(self._seen.points_m, count)
        slacks = self._seen.beyond(motions, points)
        agreement = np.fmax(1 - (slacks / ALIKE) ** 2, 0) * np.where(self._floor[points], floor_weight, 1)
        votes = agreement - (slacks > ALIKE) - _FLOOR_WEIGHT * (slacks < -ALIKE)
        turn_deg, shift_m = apart(motions, self._seen.held)
        return votes.sum(axis=-1) / max(votes.shape[-1], 1) - _PRICE_PER_DEG * turn_deg - _PRICE_PER_M * shift_m


def _thinned(points_m: np.ndarray, count: int) -> slice:
    return slice(None, None, max(1, points_m.shape[1] // count))

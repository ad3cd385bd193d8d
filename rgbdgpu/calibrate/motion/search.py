"""Find a camera's motion: ICP gives its tilt, roll and shift, and the outlines of the furniture give its pan.

A motion is judged by looking the background's points up in the whole depth image, so that outlines count to the pixel.
They tell a camera that has turned from a sensor that has drifted, which bends surfaces and leaves outlines in place.
"""

from functools import cached_property

import numpy as np

from rgbdgpu.calibrate.motion.background import GROSS, INLIER, LEAST_SHARE, Grid
from rgbdgpu.calibrate.motion.icp import Surfels, apart, apply, icp, knocked, on_floor, panned, standing
from rgbdgpu.calibrate.motion.settings import MonitorSettings
from rgbdgpu.geometry.pose import OVERHEAD_DEG, Pose

STILL = np.eye(4)
_TILES = 4  # along each side of the image
_LEAST_GAIN = 0.015  # of the points
_WIDE, _NEAR, _FINE = (16, 12, 8, 6, 4, 3, 2, 2), (6, 3, 2), (2, 1.5, 1, 1, 1)  # scales of the residuals
_WIDE_PANS_DEG, _NEAR_PANS_DEG, _FINE_PANS_DEG = np.arange(-60, 61, 2), np.arange(-4, 5), np.arange(-5, 6) / 5
_ALL_PANS_DEG = np.arange(-180, 180, 3)
_FEW_POINTS, _SOME_POINTS = 300, 800
_FLOOR_WEIGHT = 0.15  # it looks the same after any pan
_PRICE_PER_DEG, _PRICE_PER_M = 0.0005, 0.1  # of two motions that fit alike, the smaller wins
_SLIGHT_DEG, _SMALL_DEG = 5, 25
_FEW_EDGES = 30
_LEAST_SUPPORT = 0.03  # of the cells
_SETTLING_SHARE = 0.3  # of the least motion that counts: a camera that has just moved is followed more closely


class Residuals:
    """A frame against the background, which is inverse depth on the grid, under the motion `held` so far."""

    def __init__(self, grid: Grid, background: np.ndarray, depth: np.ndarray, held: np.ndarray = STILL) -> None:
        self.grid, self.background, self.held, self._depth = grid, background, held, depth
        self._cells = np.flatnonzero(np.isfinite(background))
        if held is STILL:
            self._residuals = grid.residuals(grid.readings(depth), background).take(self._cells)
        else:
            self._residuals = self.beyond(held)
        met = int(np.count_nonzero(np.isfinite(self._residuals)))
        self.blind = met < LEAST_SHARE * grid.size
        self.agreeing, beyond, through, displaced = (
            int(np.count_nonzero(cells)) / max(met, 1)
            for cells in (
                _agree(self._residuals),
                self._residuals > INLIER,
                self._residuals > GROSS,
                _contradict(self._residuals),
            )
        )
        self.breached = through > 0.02 or beyond > 0.1
        """The frame sees through the background: something has gone, or the camera has moved."""
        self.doubtful = self.breached or self.agreeing < 0.3
        """A large motion may be the cause."""
        self.calm = not self.doubtful and beyond < 0.01 and displaced < 0.04
        """Things in front of the background explain all that differs."""

    @cached_property
    def points_m(self) -> np.ndarray:
        """The background's, (3, n)."""
        return self.grid.rays.reshape(3, -1).take(self._cells, axis=1) / self.background.take(self._cells)

    def beyond(self, motions: np.ndarray, points: slice = slice(None)) -> np.ndarray:
        """For motions (..., 4, 4), the residual of each point of the background, or NaN."""
        return self.grid.beyond(self._depth, apply(np.linalg.inv(motions), self.points_m[:, points]))

    def fits(self, motion: np.ndarray) -> bool:
        residuals = self.beyond(motion)
        met, agreeing, wrong = (int(test(residuals).sum()) for test in (np.isfinite, _agree, _contradict))
        return bool(agreeing > max(0.3 * met, 0.15 * len(residuals), 4 * wrong))

    def share_agreeing(self, chosen: np.ndarray) -> float:
        """Of these points of the background, under the motion held. One without a reading does not agree."""
        return share(_agree(self._residuals), chosen)

    def beats_held(self, motion: np.ndarray) -> bool:
        """Whether the motion explains more, all over the image, and spoils little. A rack that was moved does not."""
        before, after = self._residuals, self.beyond(motion)
        # Any motion brings some background out from behind people. Only most of it means that they were no people.
        unexplained = ~_agree(before) if _agree(after).sum() > 2 * _agree(before).sum() else _contradict(before)
        gained, spoilt = unexplained & (np.abs(after) < 1), _contradict(after) & (np.abs(before) < 1)
        rows, columns = self.grid.shape
        row, column = np.divmod(self._cells[gained], columns)
        tiles = np.bincount(row * _TILES // rows * _TILES + column * _TILES // columns)
        return bool(gained.sum() > max(3 * spoilt.sum(), _LEAST_GAIN * len(gained)) and (tiles >= 2).sum() > _TILES)


def size(one: np.ndarray, other: np.ndarray, settings: MonitorSettings) -> float:
    """From one motion to the other, in units of the least motion that counts."""
    turn_deg, shift_m = apart(one, other)
    return float(max(turn_deg / settings.min_turn_deg, shift_m / settings.min_shift_m))


def share(cells: np.ndarray, among: np.ndarray) -> float:
    return int(np.count_nonzero(cells & among)) / (int(np.count_nonzero(among)) or 1)


def _agree(residuals: np.ndarray) -> np.ndarray:
    return np.abs(residuals) < INLIER


def _contradict(residuals: np.ndarray) -> np.ndarray:
    """A reading well in front of the background says nothing: it may be anyone."""
    return (np.abs(residuals) > INLIER) & (residuals > -GROSS)


class MotionSearch:
    """`inverse_depth` is the frame's, and `pose` the one from which the background was seen, if it is known."""

    def __init__(
        self, seen: Residuals, inverse_depth: np.ndarray, pose: Pose | None, settings: MonitorSettings
    ) -> None:
        self._seen, self._pose, self._settings = seen, pose, settings
        self._background, self.frame = Surfels(seen.background, seen.grid), Surfels(inverse_depth, seen.grid)
        self._points_m = self.frame.points_m[:, self.frame.flat]
        self._floor = on_floor(seen.points_m, pose) if pose else np.zeros(seen.points_m.shape[1], bool)

    @cached_property
    def _standing(self) -> np.ndarray:
        return standing(self._seen.points_m, self._pose) if self._pose else ~self._floor

    @cached_property
    def _edges(self) -> np.ndarray:
        return self._standing & ~self._background.flat[np.isfinite(self._seen.background)]

    def nearby(self, settling: bool = False) -> np.ndarray | None:
        """A motion of a few degrees that is clearly better than the one held."""
        held = self._seen.held
        motion = self._panned(self._icp(held[None], _NEAR, _FEW_POINTS)[0], _NEAR_PANS_DEG, _FEW_POINTS)
        if not self.differs(motion, held, settling=True):
            return None
        # A sensor's drift bends the surfaces as a turn would. The outlines tell at once, and save the fine alignment.
        promising = settling or self._scores(np.stack([held, motion]), _FEW_POINTS).argmax() == 1
        return self._accepted(motion, settling) if promising else None

    def anywhere(self) -> np.ndarray | None:
        """The same for a motion of any size."""
        motion = self.likeliest()
        return self._accepted(motion, settling=False) if self.differs(motion, self._seen.held, settling=True) else None

    def likeliest(self) -> np.ndarray:
        """Of any size, not yet `refined`, and however badly it fits."""
        held = self._seen.held
        motions = self._icp(knocked(held), _WIDE, _FEW_POINTS)
        levelled = motions[self._scores(motions, _SOME_POINTS, floor_weight=1).argmax()]
        levelled[:3, 3] += self._back(levelled)
        # A camera that looks straight down keeps its view however far it is turned.
        pans_deg = _ALL_PANS_DEG if self._pose and self._pose.down_deg >= OVERHEAD_DEG else _WIDE_PANS_DEG
        motions = np.stack([held, levelled, *(self._panned(m, pans_deg, _FEW_POINTS) for m in (held, levelled))])
        motions = self._icp(motions, _NEAR, _SOME_POINTS)
        motions = np.stack([self._panned(motion, _NEAR_PANS_DEG, _FEW_POINTS) for motion in motions])
        return motions[self._scores(motions, _SOME_POINTS).argmax()]

    def refined(self, motion: np.ndarray) -> np.ndarray:
        return self._panned(self._icp(motion[None], _FINE, self._seen.grid.size)[0], _FINE_PANS_DEG, _SOME_POINTS)

    def support(self, motion: np.ndarray) -> tuple[float, float]:
        """How much of the walls and furniture in view a motion explains: of all their points, and of their edges.

        A bare corner fits in any room. Only the edges are this room's own.
        """
        residuals = np.abs(self._seen.beyond(motion))
        met = self._standing & np.isfinite(residuals)
        enough = min(met.sum() / (_LEAST_SUPPORT * self._seen.grid.size), 1)
        return enough * share(residuals < 1, met), share(residuals < 1, met & self._edges)

    def is_sure_of(self, motion: np.ndarray) -> bool:
        """For two views without people, which may be of different rooms. Over a bare floor, all of it must agree."""
        residuals = self._seen.beyond(motion)
        met, (turn_deg, shift_m) = np.isfinite(residuals), apart(motion, self._seen.held)
        if met.mean() < 0.1 or share(self._floor & (residuals > INLIER), met) > 0.1:
            return False
        if turn_deg >= _SMALL_DEG and share(self._floor & _agree(residuals), met) < 0.1:  # It fixes the height.
            return False
        if turn_deg < _SMALL_DEG and met.mean() > 0.3 and share(_agree(residuals), met) > 0.95:
            return True
        # The larger a motion, the more rooms it can be made to fit. People who stood still and things that were moved
        # lower the support, but give few near misses.
        surfaces, edges = self.support(motion)
        is_sharp = edges > 0.35 and share(np.abs(residuals) < 1, self._standing & (np.abs(residuals) < GROSS)) > 0.8
        return bool(surfaces + edges > (0.75 if is_sharp else 1) + np.interp(turn_deg, (20, 50), (0, 0.6)) + shift_m)

    def differs(self, one: np.ndarray, other: np.ndarray, settling: bool) -> bool:
        return size(one, other, self._settings) > (_SETTLING_SHARE if settling else 1)

    def _accepted(self, motion: np.ndarray, settling: bool) -> np.ndarray | None:
        seen, motion = self._seen, self.refined(motion)
        if not self.differs(motion, seen.held, settling) or apart(motion, seen.held)[1] > self._settings.max_shift_m:
            return None
        return motion if seen.fits(motion) and self._pan_holds(motion) and seen.beats_held(motion) else None

    def _pan_holds(self, motion: np.ndarray) -> bool:
        """Any pan fits the floor, so the furniture must fit too. After a small knock there need be none in view."""
        residuals = np.where(self._floor, np.nan, self._seen.beyond(motion))
        agreeing, through = np.mean(np.abs(residuals) < INLIER), np.mean(residuals > INLIER)
        turn_deg, shift_m = apart(motion, self._seen.held)
        # After a large turn, so little of the background is left in view that a wrong shift along a wall would fit too.
        supported = turn_deg < _SMALL_DEG or (agreeing > 0.04 and shift_m < 2 * self._settings.min_shift_m)
        # One corner of a room looks like the next, but for the edges of what stands in it.
        edges = self._edges & (residuals > -GROSS)
        is_own = turn_deg < _SLIGHT_DEG or edges.sum() < _FEW_EDGES or share(_agree(residuals), edges) > 0.45
        return bool(supported and is_own and through < 0.3 * agreeing + 0.01)

    def _back(self, motion: np.ndarray) -> np.ndarray:
        """The shift along the floor that undoes a motion's, which is guesswork until the pan is known."""
        shift_m = self._seen.held[:3, 3] - motion[:3, 3]
        return shift_m - (shift_m @ self._pose.up) * self._pose.up if self._pose else shift_m

    def _icp(self, motions: np.ndarray, scales: tuple[float, ...], count: int) -> np.ndarray:
        return icp(self._background, self._points_m[:, _thinned(self._points_m, count)], motions, scales)

    def _panned(self, motion: np.ndarray, pans_deg: np.ndarray, count: int) -> np.ndarray:
        if self._pose is None:
            return motion
        motions = panned(motion, self._pose.up, pans_deg)
        return motions[self._scores(motions, count).argmax()]

    def _scores(self, motions: np.ndarray, count: int, floor_weight: float = _FLOOR_WEIGHT) -> np.ndarray:
        """A point that agrees counts for a motion, one that is seen through against it, and a hidden one hardly."""
        points = _thinned(self._seen.points_m, count)
        residuals = self._seen.beyond(motions, points)
        agreement = np.fmax(1 - (residuals / INLIER) ** 2, 0) * np.where(self._floor[points], floor_weight, 1)
        votes = agreement - (residuals > INLIER) - _FLOOR_WEIGHT * (residuals < -INLIER)
        turn_deg, shift_m = apart(motions, self._seen.held)
        return votes.sum(axis=-1) / max(votes.shape[-1], 1) - _PRICE_PER_DEG * turn_deg - _PRICE_PER_M * shift_m


def _thinned(points_m: np.ndarray, count: int) -> slice:
    return slice(None, None, max(1, points_m.shape[1] // count))

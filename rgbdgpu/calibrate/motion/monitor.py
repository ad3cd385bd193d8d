"""The camera-motion monitor: test every frame, inspect the outliers, and follow the camera if it has moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import ValidationError

from rgbdgpu.calibrate.motion.background import LEAST_SHARE, Grid, GridBackground, ResidualTest
from rgbdgpu.calibrate.motion.icp import Surfels
from rgbdgpu.calibrate.motion.search import STILL, MotionSearch, Residuals, plainly_moved
from rgbdgpu.calibrate.motion.settings import MonitorSettings
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.pose import Mount, Pose

_UPDATE_S, _CALM_UPDATE_S, _RETRY_S = 1.0, 8.0, 1.0
_SETTLING_S = 10.0
_OUTLIER_FALL, _OUTLIER_RISE = 0.1, 0.007  # in the shares of cells that agree and that are seen through
_LEAST_AGREEING = 0.25
_FRAMES_AHEAD = 32  # are tested at once; those after an outlier or an update are tested again


@dataclass(frozen=True)
class Keyframe:
    """A place of the camera, and the background as seen from it since a time."""

    mount: Mount
    background: GridBackground
    since_s: float


@dataclass(frozen=True)
class MonitorState:
    here: Keyframe
    before: Keyframe | None = None
    """Where the camera last rested. Until it rests again it is located against that, so errors do not add up."""
    lost: bool = False
    again: bool = False
    """Whether the last inspection left a doubt that the next update should take up."""
    usual: tuple[float, float] = (0.0, 0.0)
    """The residual test's shares in the last frame that was examined."""
    updated_s: float = -1e9
    inspected_s: float = -1e9
    searched_s: float = -1e9
    """When a wide search last found nothing."""

    @property
    def unsettled(self) -> bool:
        return self.lost or self.again or self.before is not None

    @property
    def mount(self) -> Mount | None:
        return None if self.lost else self.here.mount

    def is_outlier(self, agreeing: float, through: float) -> bool:
        """Whether a frame's shares have jumped. For a camera that is lost, that is a jump back to the background."""
        fall, rise = self.usual[0] - agreeing, through - self.usual[1]
        return fall < -_OUTLIER_FALL if self.lost else fall > _OUTLIER_FALL or rise > _OUTLIER_RISE


class MotionMonitor:
    """`pose` holds for the first frame. Given another monitor's `state`, it continues exactly as that one would."""

    def __init__(
        self, lens: DepthLens, pose: Pose, settings: MonitorSettings, state: MonitorState | None = None
    ) -> None:
        self._grid, self._settings = Grid(lens), settings
        unknown = GridBackground.first_seen(np.full(self._grid.shape, np.nan, np.float32))
        self.state = state or MonitorState(Keyframe(Mount(pose=pose), unknown, 0.0))
        self._test = ResidualTest(self.state.here.background, self._grid)

    def check(self, depth: np.ndarray, time_s: np.ndarray) -> list[Mount | None]:
        """The mount that holds for each frame of a block, or None while the camera has moved and cannot be located.

        `depth` is (frames, height, width), in either byte order.
        """
        samples, times_s = self._grid.samples(depth), time_s.tolist()
        mounts: list[Mount | None] = []
        while (first := len(mounts)) < len(depth):
            state = self.state
            mount, interval_s = state.mount, _UPDATE_S if state.unsettled or self._test.young else _CALM_UPDATE_S
            for frame, shares in enumerate(self._test.shares(samples[first : first + _FRAMES_AHEAD]), first):
                outlier, due = state.is_outlier(*shares), abs(times_s[frame] - state.updated_s) >= interval_s
                if outlier or due:
                    self._examine(depth[frame], samples[frame], times_s[frame], outlier, due)
                    mounts.append(self.state.mount)
                    break
                mounts.append(mount)
        return mounts

    def _examine(self, depth: np.ndarray, samples: np.ndarray, time_s: float, outlier: bool, due: bool) -> None:
        """Inspect an outlier, and update a young background, or one that is due or suspect. Skip a blank frame."""
        state, readings = self.state, self._grid.readings(depth)
        inspect = outlier or state.unsettled or abs(time_s - state.inspected_s) >= self._settings.interval_s
        suspect = self._inspect(depth, time_s) if inspect else None
        if suspect or due or self._test.young:
            inverse_depth = self._grid.inverse_depth(readings)
            if np.count_nonzero(np.isfinite(inverse_depth)) < LEAST_SHARE * inverse_depth.size:
                self.state = state
                return
            if suspect:
                self._locate(suspect, inverse_depth, time_s)
            self._update(inverse_depth, time_s)
        self.state = replace(self.state, usual=self._test.shares(samples[None])[0])

    def _inspect(self, depth: np.ndarray, time_s: float) -> Residuals | None:
        """The frame's residuals, unless things in front of the background explain them."""
        state, here, base = self.state, self.state.here, self.state.before or self.state.here
        if not base.background.seen.any():
            return None
        held = np.linalg.inv(base.mount.world_from_camera) @ here.mount.world_from_camera if state.before else STILL
        seen = Residuals(self._grid, base.background.lasting, depth, held)
        self.state = replace(state, inspected_s=time_s, again=False)
        return None if seen.calm and not (state.before or state.lost) else seen

    def _locate(self, seen: Residuals, inverse_depth: np.ndarray, time_s: float) -> None:
        state, here, base = self.state, self.state.here, self.state.before or self.state.here
        search = MotionSearch(seen, inverse_depth, base.mount.pose, self._settings)
        wide = seen.doubtful and abs(time_s - state.searched_s) >= _RETRY_S
        motion = search.anywhere() if wide else search.nearby(settling=state.before is not None)
        if motion is None:
            again = seen.breached or (seen.doubtful and not wide)
            self.state = replace(self.state, searched_s=time_s if wide else state.searched_s, again=again)

        if motion is not None and not search.differs(motion, STILL, settling=True):
            self.state = replace(self.state, here=base, before=None, lost=False)
        elif motion is not None:
            self._move(base.mount.world_from_camera @ motion, base, inverse_depth, time_s)
        elif state.lost or seen.doubtful:
            background = Surfels(here.background.inverse_depth, self._grid)
            moved = plainly_moved(background, here.background.sure, search.frame, here.mount.pose)
            self.state = replace(self.state, lost=moved or (state.lost and not seen.fits(seen.held)))

    def _move(self, world_from_camera: np.ndarray, base: Keyframe, inverse_depth: np.ndarray, time_s: float) -> None:
        try:
            here = Keyframe(Mount.from_matrix(world_from_camera), GridBackground.first_seen(inverse_depth), time_s)
            self.state = replace(self.state, here=here, before=base, lost=False)
        except ValidationError:  # it looks at the ceiling, or lies on the floor
            self.state = replace(self.state, lost=True)

    def _update(self, inverse_depth: np.ndarray, time_s: float) -> None:
        state, here, before = self.state, self.state.here, self.state.before
        if not state.lost:
            here = replace(here, background=here.background.updated(inverse_depth))
            before = before if abs(time_s - here.since_s) < _SETTLING_S else None
            self._test = ResidualTest(here.background, self._grid)
        self.state = replace(state, here=here, before=before, updated_s=time_s)


def unmoved(depths: Sequence[np.ndarray], lens: DepthLens, settings: MonitorSettings) -> list[np.ndarray]:
    """Those taken from where the first was. Frames that show nothing are kept, and do not count as the first.

    A large pan may pass, since it leaves the floor, and so the pose, as it was.
    """
    grid = Grid(lens)
    frames = [grid.inverse_depth(grid.readings(depth)) for depth in depths]
    first = next((frame for frame in frames if np.isfinite(frame).mean() >= LEAST_SHARE), None)

    def moved(depth: np.ndarray, inverse_depth: np.ndarray) -> bool:
        if first is None or (seen := Residuals(grid, first, depth)).blind or seen.calm:
            return False
        return seen.agreeing < _LEAST_AGREEING or MotionSearch(seen, inverse_depth, None, settings).nearby() is not None

    return [depth for depth, inverse_depth in zip(depths, frames, strict=True) if not moved(depth, inverse_depth)]

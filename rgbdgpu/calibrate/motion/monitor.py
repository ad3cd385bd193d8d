"""The camera-motion monitor: test every frame, inspect the outliers, and follow the camera if it has moved."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from rgbdgpu.calibrate.motion.background import (
    LEAST_SHARE,
    Grid,
    GridBackground,
    ResidualTest,
    is_covered,
)
from rgbdgpu.calibrate.motion.icp import Surfels, standing
from rgbdgpu.calibrate.motion.outlines import locate, moved, outline_on
from rgbdgpu.calibrate.motion.places import change_of_view, plainly_moved, same_place
from rgbdgpu.calibrate.motion.search import STILL, MotionSearch, Residuals, size
from rgbdgpu.calibrate.motion.settings import MonitorSettings
from rgbdgpu.core.schema import Array
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.outline import Outline
from rgbdgpu.geometry.pose import Mount, Pose

_UPDATE_S, _CALM_UPDATE_S, _RETRY_S = 1.0, 8.0, 1.0
_SETTLING_S, _SHAKEN_REST_S = 10.0, 0.2
_OUTLIER_FALL, _OUTLIER_RISE = 0.1, 0.007  # in the shares of cells that agree and that are seen through
_SHAKE = 2.5  # times the least motion that counts; a camera on a thin bracket sways by less
_FRAMES_AHEAD = 32  # are tested at once; those after an outlier or an update are tested again


class Outage(NamedTuple):
    """Why a frame shows nothing of the place."""

    kind: Literal["knocked", "blocked"]
    late_s: float = 0.0
    """In its first frame: how long it had already lasted when it was believed."""


@dataclass(frozen=True)
class Keyframe:
    """A place of the camera, and the background as seen from it since a time."""

    mount: Mount
    background: GridBackground
    since_s: float
    clear: float = 0.0
    """The largest share of the image that this background has filled."""


@dataclass(frozen=True)
class Suspicion:
    """What must last before it is believed."""

    since_s: float
    evidence: Array


@dataclass(frozen=True)
class MonitorState:
    here: Keyframe
    before: Keyframe | None = None
    """Where the camera last rested. Until it rests again it is located against that, so errors do not add up."""
    lost: bool = False
    blocked: bool = False
    covered_s: float | None = None
    """Since when something has been at the lens."""
    replaced: Suspicion | None = None
    """The walls and furniture are not those of the background. It holds the farthest that each cell has seen since."""
    nudged: Suspicion | None = None
    """A slight motion, which may be a shake."""
    shaken_s: float = -1e9
    """When one last turned out to be a shake."""
    again: bool = False
    """Whether the last inspection left a doubt that the next update should take up."""
    usual: tuple[float, float] = (0.0, 0.0)
    """The residual test's shares in the last frame that was examined."""
    updated_s: float = -1e9
    inspected_s: float = -1e9
    searched_s: float = -1e9
    """When a wide search last found nothing."""

    @property
    def in_doubt(self) -> bool:
        """Then the background learns nothing."""
        return self.lost or self.covered_s is not None or self.replaced is not None or self.nudged is not None

    @property
    def unsettled(self) -> bool:
        return self.in_doubt or self.again or self.before is not None

    @property
    def mount(self) -> Mount | Outage:
        return Outage("blocked") if self.blocked else Outage("knocked") if self.lost else self.here.mount

    def is_shaken(self, time_s: float) -> bool:
        return abs(time_s - self.shaken_s) < _SETTLING_S

    def is_outlier(self, agreeing: float, through: float) -> bool:
        """Whether a frame's shares have jumped. In an outage, that is a jump back to the background."""
        fall, rise = self.usual[0] - agreeing, through - self.usual[1]
        return fall < -_OUTLIER_FALL if self.lost or self.blocked else fall > _OUTLIER_FALL or rise > _OUTLIER_RISE


class MotionMonitor:
    """It starts from a pose, or from an outline and the mount that it has.

    Given another monitor's `state`, it continues exactly as that one would.
    """

    def __init__(
        self, lens: DepthLens, start: Pose | Outline, settings: MonitorSettings, state: MonitorState | None = None
    ) -> None:
        self._grid, self._settings = Grid(lens), settings
        if isinstance(start, Outline):
            room, mount = start.along(*self._grid.rays[:2]), start.mount
        else:
            room, mount = np.full(self._grid.shape, np.nan, np.float32), Mount(pose=start)
        here = Keyframe(mount, GridBackground.first_seen(room, sure=True), 0.0, float(np.isfinite(room).mean()))
        self.state = state or MonitorState(here)
        self._test = ResidualTest(self.state.here.background, self._grid)

    def check(self, depth: np.ndarray, time_s: np.ndarray) -> list[Mount | Outage]:
        """The mount that holds for each frame of a block, or the outage that it falls in.

        `depth` is (frames, height, width), in either byte order.
        """
        samples, times_s, most_lost = self._grid.samples(depth), time_s.tolist(), self._settings.max_blocked_share
        mounts: list[Mount | Outage] = []
        while (first := len(mounts)) < len(depth):
            state = self.state
            mount, interval_s = state.mount, _UPDATE_S if state.unsettled or self._test.young else _CALM_UPDATE_S
            if state.in_doubt and isinstance(mount, Mount):
                interval_s = min(interval_s, self._settings.hold_s / 3)
            rest_s = _SHAKEN_REST_S if state.nudged or state.is_shaken(state.inspected_s) else 0
            shares = self._test.shares(samples[first : first + _FRAMES_AHEAD])
            for frame, (agreeing, through, read, clear) in enumerate(shares, first):
                flips = is_covered(read, clear, state.here.clear, most_lost) == (state.covered_s is None)
                # Every frame of a shaking camera is an outlier.
                rests = abs(times_s[frame] - state.inspected_s) < rest_s
                outlier = flips or (not rests and state.is_outlier(agreeing, through))
                if (due := abs(times_s[frame] - state.updated_s) >= interval_s) or outlier:
                    self._cover(read, clear, times_s[frame])
                    self._examine(depth[frame], samples[frame], times_s[frame], outlier, due)
                    mounts.append(self._outcome(state, times_s[frame]))
                    break
                mounts.append(mount)
        return mounts

    def _cover(self, read: float, clear: float, time_s: float) -> None:
        state = self.state
        if is_covered(read, clear, state.here.clear, self._settings.max_blocked_share):
            since_s = time_s if state.covered_s is None else state.covered_s
            blocked = state.blocked or self._has_lasted(since_s, time_s)
            self.state = replace(state, covered_s=since_s, blocked=blocked)
        elif state.covered_s is not None:
            self.state = replace(state, covered_s=None, blocked=state.blocked and state.replaced is not None)

    def _outcome(self, before: MonitorState, time_s: float) -> Mount | Outage:
        mount = self.state.mount
        if isinstance(mount, Mount) or isinstance(before.mount, Outage):
            return mount
        began_s = (before.covered_s, before.replaced.since_s if before.replaced else None)
        late_s = max((abs(time_s - since_s) for since_s in began_s if since_s is not None), default=0.0)
        return mount._replace(late_s=min(late_s, self._settings.hold_s + _UPDATE_S, time_s))

    def _has_lasted(self, since_s: float, time_s: float) -> bool:
        return abs(time_s - since_s) >= self._settings.hold_s - 1e-6

    def _examine(self, depth: np.ndarray, samples: np.ndarray, time_s: float, outlier: bool, due: bool) -> None:
        """Inspect an outlier, and update a young background, or one that is due or suspect."""
        state = self.state
        inspect = outlier or state.unsettled or abs(time_s - state.inspected_s) >= self._settings.interval_s
        seen = self._inspect(depth, time_s) if inspect else None
        suspect = seen is not None and not (seen.calm and not (state.before or state.lost or state.nudged))
        hidden = seen is not None and state.covered_s is None and self._is_hidden(seen)
        if suspect or hidden or due or self._test.young or state.replaced:
            inverse_depth = self._grid.inverse_depth(self._grid.readings(depth))
            shows_enough = np.count_nonzero(np.isfinite(inverse_depth)) >= LEAST_SHARE * inverse_depth.size
            if shows_enough and seen and suspect:
                self._locate(seen, inverse_depth, time_s, hidden and state.replaced is not None)
            if shows_enough and hidden and self.state.here is state.here:
                self._compare(inverse_depth, time_s)
            elif shows_enough and seen and state.covered_s is None:
                self.state = replace(self.state, replaced=None, blocked=False)
            self._update(inverse_depth if shows_enough else None, time_s)
        agreeing, through, *_ = self._test.shares(samples[None])[0]
        self.state = replace(self.state, usual=(agreeing, through))

    def _inspect(self, depth: np.ndarray, time_s: float) -> Residuals | None:
        """The frame's residuals, once there is a background."""
        state, here, base = self.state, self.state.here, self.state.before or self.state.here
        if not base.background.seen.any():
            return None
        held = np.linalg.inv(base.mount.world_from_camera) @ here.mount.world_from_camera if state.before else STILL
        self.state = replace(state, inspected_s=time_s, again=False)
        return Residuals(self._grid, base.background.lasting, depth, held)

    def _is_hidden(self, seen: Residuals) -> bool:
        """Whether little shows of the background's walls and furniture."""
        base = self.state.before or self.state.here
        return seen.agreeing < 0.95 and seen.share_agreeing(standing(seen.points_m, base.mount.pose)) < 0.5

    def _locate(self, seen: Residuals, inverse_depth: np.ndarray, time_s: float, is_replaced: bool) -> None:
        state, here, base = self.state, self.state.here, self.state.before or self.state.here
        search = MotionSearch(seen, inverse_depth, base.mount.pose, self._settings)
        wide = seen.doubtful and abs(time_s - state.searched_s) >= _RETRY_S
        motion = search.anywhere() if wide else search.nearby(settling=state.before is not None)
        self._test_nudge(motion, seen.held, time_s)
        if motion is None:
            again = seen.breached or (seen.doubtful and not wide)
            self.state = replace(self.state, searched_s=time_s if wide else state.searched_s, again=again)
            if state.lost or seen.doubtful:
                background, pose = Surfels(here.background.inverse_depth, self._grid), here.mount.pose
                lost = plainly_moved(background, here.background.sure, search.frame, pose)
                lost = lost or (state.lost and (is_replaced or not seen.fits(seen.held)))
                self.state = replace(self.state, lost=lost and not self._is_back(background, search.frame))
        elif self.state.nudged:
            return
        elif not search.differs(motion, STILL, settling=True):
            self.state = replace(self.state, here=base, before=None, lost=False)
        else:
            self._move(base, motion, inverse_depth, time_s)

    def _move(self, base: Keyframe, motion: np.ndarray, inverse_depth: np.ndarray, time_s: float) -> None:
        if mount := moved(base.mount, motion):
            here = Keyframe(mount, GridBackground.first_seen(inverse_depth), time_s)
            self.state = replace(
                self.state, here=here, before=base, lost=False, blocked=False, covered_s=None, replaced=None
            )
        else:
            self.state = replace(self.state, lost=True)

    def _is_back(self, background: Surfels, frame: Surfels) -> bool:
        return same_place(background, frame, self.state.here.mount.pose, if_bare=False)

    def _test_nudge(self, motion: np.ndarray | None, held: np.ndarray, time_s: float) -> None:
        """A slight motion is a shake until every inspection for a while has found the camera in its new place."""
        state, nudged, settings = self.state, self.state.nudged, self._settings
        if nudged and (motion is None or 3 * size(motion, nudged.evidence, settings) > size(motion, held, settings)):
            state, nudged = replace(state, shaken_s=time_s), None
        slight, hold_s = (2 * _SHAKE, _SETTLING_S / 2) if state.is_shaken(time_s) else (_SHAKE, settings.hold_s)
        if motion is None or state.lost or size(motion, held, settings) >= slight:
            nudged = None
        else:
            nudged = nudged or Suspicion(time_s, motion)
            nudged = None if abs(time_s - nudged.since_s) >= hold_s else nudged
        self.state = replace(state, nudged=nudged)

    def _compare(self, inverse_depth: np.ndarray, time_s: float) -> None:
        """With a frame that hides the walls and furniture. People move on, and a screen or a new view stays."""
        state, here, grid = self.state, self.state.here, self._grid
        earlier = state.replaced or Suspicion(time_s, inverse_depth)
        room, view = Surfels(here.background.lasting, grid), Surfels(np.fmin(earlier.evidence, inverse_depth), grid)
        kind = change_of_view(room, view, here.mount.pose, self._settings.max_blocked_share)
        if kind is None:
            self.state = replace(state, replaced=None, blocked=False)
        elif not self._has_lasted(earlier.since_s, time_s):
            self.state = replace(state, replaced=replace(earlier, evidence=view.inverse_depth))
        else:
            # The evidence starts afresh, as the camera may be turned again.
            replaced, lost = Suspicion(time_s, inverse_depth), state.lost or kind == "knocked"
            self.state = replace(state, replaced=replaced, lost=lost, blocked=not lost)
            outlines = (outline_on(grid, own.inverse_depth, here.mount) for own in (room, view))
            motion = locate(next(outlines), next(outlines), self._settings)
            if motion is not None and motion is not STILL:
                self._move(here, motion, view.inverse_depth, time_s)

    def _update(self, inverse_depth: np.ndarray | None, time_s: float) -> None:
        state, here, before = self.state, self.state.here, self.state.before
        if inverse_depth is not None and not state.in_doubt:
            background = here.background.updated(inverse_depth)
            clear = max(here.clear, np.count_nonzero(np.isfinite(background.lasting)) / self._grid.size)
            here = replace(here, background=background, clear=clear)
            before = before if abs(time_s - here.since_s) < _SETTLING_S else None
        self._test = ResidualTest(here.background, self._grid)
        self.state = replace(state, here=here, before=before, updated_s=time_s)

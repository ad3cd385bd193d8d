"""Frame by frame: glance at each, inspect the odd ones, and follow the camera if it has moved."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import ValidationError

from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.watch.comparison import Comparison
from rgbdgpu.geometry.watch.grid import LEAST_SHARE, Grid
from rgbdgpu.geometry.watch.mount import Mount
from rgbdgpu.geometry.watch.room import Glance, Room
from rgbdgpu.geometry.watch.search import Search
from rgbdgpu.geometry.watch.settings import WatchSettings
from rgbdgpu.geometry.watch.signs import plainly_moved
from rgbdgpu.geometry.watch.surfaces import Surfaces

_LESSON_S, _CALM_LESSON_S, _RETRY_S = 1.0, 4.0, 1.0
_SETTLING_S = 10.0
_ODD_FALL, _ODD_RISE = 0.1, 0.01  # in the shares of cells that agree and that are seen through


@dataclass(frozen=True)
class Station:
    """A place of the camera, and the room as seen from it since a time."""

    mount: Mount
    room: Room
    since_s: float


@dataclass(frozen=True)
class WatchState:
    here: Station
    before: Station | None = None
    """Where the camera last rested. Until it rests again it is located against that, so errors do not add up."""
    lost: bool = False
    again: bool = False
    """Whether the last inspection left a doubt that the next lesson should take up."""
    usual: tuple[float, float] = (0.0, 0.0)
    """The glance's shares at the last lesson."""
    taught_s: float = -1e9
    inspected_s: float = -1e9
    searched_s: float = -1e9
    """When a wide search last found nothing."""


class Watch:
    """`pose` holds for the first frame. Given another watch's `state`, it continues exactly as that one would."""

    def __init__(self, lens: DepthLens, pose: Pose, settings: WatchSettings, state: WatchState | None = None) -> None:
        self._grid, self._settings = Grid(lens), settings
        unknown = Room.first_seen(np.full(self._grid.shape, np.nan, np.float32))
        self.state = state or WatchState(Station(Mount(pose=pose), unknown, 0.0))
        self._glance = Glance(self.state.here.room, self._grid)

    def check(self, depth: np.ndarray, time_s: float) -> Mount | None:
        """The mount that holds for this frame, or None while the camera has moved and cannot be located."""
        state, readings = self.state, self._grid.readings(depth)
        agreeing, through = self._glance.shares(readings)
        fall, rise = state.usual[0] - agreeing, through - state.usual[1]
        odd = fall < -_ODD_FALL if state.lost else fall > _ODD_FALL or rise > _ODD_RISE
        unsettled = state.lost or state.again or state.before is not None
        if odd or abs(time_s - state.taught_s) >= (_LESSON_S if unsettled or self._glance.young else _CALM_LESSON_S):
            nearness = self._grid.nearness(readings)
            if np.count_nonzero(np.isfinite(nearness)) >= LEAST_SHARE * nearness.size:
                if odd or unsettled or abs(time_s - state.inspected_s) >= self._settings.interval_s:
                    self._inspect(depth, nearness, time_s)
                self._learn(nearness, readings, time_s)
        return None if self.state.lost else self.state.here.mount

    def _inspect(self, depth: np.ndarray, nearness: np.ndarray, time_s: float) -> None:
        state, here, base = self.state, self.state.here, self.state.before or self.state.here
        if not base.room.seen.any():
            return
        held = np.linalg.inv(base.mount.world_from_camera) @ here.mount.world_from_camera if state.before else np.eye(4)
        seen = Comparison(self._grid, base.room.lasting, depth, held)
        self.state = replace(state, inspected_s=time_s, again=False)
        if seen.calm and not (state.before or state.lost):
            return

        search = Search(seen, nearness, base.mount.pose, self._settings)
        wide = seen.doubtful and abs(time_s - state.searched_s) >= _RETRY_S
        motion = search.anywhere() if wide else search.nearby(settling=state.before is not None)
        if motion is None:
            again = seen.breached or (seen.doubtful and not wide)
            self.state = replace(self.state, searched_s=time_s if wide else state.searched_s, again=again)

        if motion is not None and not search.differs(motion, np.eye(4), settling=True):
            self.state = replace(self.state, here=base, before=None, lost=False)
        elif motion is not None:
            self._move(base.mount.world_from_camera @ motion, base, nearness, time_s)
        elif state.lost or seen.doubtful:
            room = Surfaces(here.room.nearness, self._grid)
            moved = plainly_moved(room, here.room.sure, search.frame, here.mount.pose)
            self.state = replace(self.state, lost=moved or (state.lost and not seen.fits(held)))

    def _move(self, world_from_camera: np.ndarray, base: Station, nearness: np.ndarray, time_s: float) -> None:
        try:
            here = Station(Mount.from_matrix(world_from_camera), Room.first_seen(nearness), time_s)
            self.state = replace(self.state, here=here, before=base, lost=False)
        except ValidationError:  # it looks at the ceiling, or lies on the floor
            self.state = replace(self.state, lost=True)

    def _learn(self, nearness: np.ndarray, readings: np.ndarray, time_s: float) -> None:
        state, here, before = self.state, self.state.here, self.state.before
        if not state.lost:
            here = replace(here, room=here.room.taught(nearness))
            before = before if abs(time_s - here.since_s) < _SETTLING_S else None
            self._glance = Glance(here.room, self._grid)
        self.state = replace(state, here=here, before=before, usual=self._glance.shares(readings), taught_s=time_s)

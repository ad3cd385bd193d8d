"""Frame by frame: glance at each, inspect the odd ones, and follow the camera if it has moved."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import ValidationError

from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.watch.grid import Grid
from rgbdgpu.geometry.watch.locate import LEAST_SHARE, Comparison
from rgbdgpu.geometry.watch.mount import Mount
from rgbdgpu.geometry.watch.room import Glance, Room
from rgbdgpu.geometry.watch.settings import WatchSettings
from rgbdgpu.geometry.watch.signs import plainly_moved
from rgbdgpu.geometry.watch.surfaces import Surfaces

_LESSON_S = 1.0
_SETTLING_S = 10.0
_SETTLING_SHARE = 0.3  # of the least motion that counts: a camera that has just moved is followed more closely
_ODD_FALL, _ODD_RISE = 0.1, 0.012  # in the shares of cells that agree and that are seen through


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
        if odd or abs(time_s - state.taught_s) >= _LESSON_S:
            nearness = self._grid.nearness(readings)
            if np.count_nonzero(np.isfinite(nearness)) >= LEAST_SHARE * nearness.size:
                unsettled = state.lost or state.before is not None
                if odd or unsettled or abs(time_s - state.inspected_s) >= self._settings.interval_s:
                    self._inspect(nearness, time_s)
                self._learn(nearness, readings, time_s)
        return None if self.state.lost else self.state.here.mount

    def _inspect(self, nearness: np.ndarray, time_s: float) -> None:
        state, here, base = self.state, self.state.here, self.state.before or self.state.here
        world_from_base = base.mount.world_from_camera
        held = np.linalg.inv(world_from_base) @ here.mount.world_from_camera if state.before else np.eye(4)
        room, frame = Surfaces(base.room.nearness, self._grid), Surfaces(nearness, self._grid)
        seen = Comparison(room, frame, held, self._settings)
        self.state = replace(state, inspected_s=time_s)
        if seen.blind:
            return

        doubtful = seen.through > 0.04 or seen.agreeing < 0.4
        motion = seen.nearby(_SETTLING_SHARE if state.before else 1.0)
        if motion is not None and not (seen.beats_held(motion) or (state.before and not doubtful)):
            motion = None
        if motion is None and doubtful and abs(time_s - state.searched_s) >= _LESSON_S:
            motion = seen.anywhere(here.mount.pose.up)
            if motion is None or not seen.beats_held(motion):
                motion, self.state = None, replace(self.state, searched_s=time_s)

        if motion is not None and not seen.differs(motion, np.eye(4), _SETTLING_SHARE):
            self.state = replace(self.state, here=base, before=None, lost=False)
        elif motion is not None:
            self._move(world_from_base @ motion, base, nearness, time_s)
        elif state.lost:
            self.state = replace(self.state, lost=seen.agreeing < 0.6 or seen.through > 0.1)
        elif doubtful:
            room = Surfaces(here.room.nearness, self._grid) if state.before else room
            self.state = replace(self.state, lost=plainly_moved(room, here.room.sure, frame, here.mount.pose))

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

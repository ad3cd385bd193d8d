"""Where a depth camera hangs when its recording starts, and whether the people in view bear out its calibration."""

from functools import cached_property
from typing import NamedTuple

from rgbdgpu.calibrate.floor.cloud import room_and_movers
from rgbdgpu.calibrate.floor.fit import FloorFit, NoFloor, choose_floor, contradiction
from rgbdgpu.calibrate.floor.planes import Plane, find_planes
from rgbdgpu.calibrate.floor.settings import FloorSettings
from rgbdgpu.calibrate.motion import MonitorSettings, unmoved
from rgbdgpu.calibrate.walkers.floor import WalkedFloor, walked_floor
from rgbdgpu.calibrate.walkers.ruler import NOBODY, Ruler, odd_lens, probable_unit
from rgbdgpu.calibrate.walkers.sampling import Footage, passers_by
from rgbdgpu.calibrate.walkers.shapes import LEAST_PEOPLE, standing
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.pose import Pose

__all__ = ["Footage", "Survey", "Surveyed"]

_SHAKE = {"min_turn_deg": 3.0, "min_shift_m": 0.15}
_PLAINLY_STANDING_SHARE, _CLEAR_LEAD = 0.3, 3
_WRONG_DEG, _WRONG_M, _LEVEL_DEG = 6.0, 0.22, 20.0


class Surveyed(NamedTuple):
    pose: Pose
    floor_residual_m: float | None
    """Where the floor was found, and not stated."""
    verdict: Verdict


class Survey:
    """It reads a few hundred frames at most, however long the footage is."""

    def __init__(self, footage: Footage, floor: FloorSettings, monitor: MonitorSettings) -> None:
        self._footage, self._settings, self.lens, self.monitor = footage, floor, footage.camera.depth, monitor
        if not (frames := footage.sample(floor.frames)):
            raise UserError(f"{footage.path}: no depth image can be read")
        depths = unmoved([frame.depth for frame in frames], self.lens, monitor)
        self._depths, self._room = depths, room_and_movers(depths, self.lens)[0]
        self._planes = find_planes(self._room)
        if len(depths) < len(frames):  # People are measured more coarsely than planes, so a shaky camera will do.
            depths = unmoved([frame.depth for frame in frames], self.lens, monitor.replace(**_SHAKE))
        kept = [place for place, frame in enumerate(frames) if any(frame.depth is depth for depth in depths)]
        end = frames[kept[-1] + 1].index if kept[-1] + 1 < len(frames) else len(footage)
        self._bodies, self._stirred = passers_by(footage, frames[kept[0]], end)

    def settle(self, stated: Pose | None, origin: object) -> Surveyed:
        """The pose to track with, and what the footage says of it. `origin` is where a stated pose comes from."""
        try:
            surveyed = Surveyed(stated, None, self._of_stated(stated, origin)) if stated else self._found()
        except NoFloor as fault:
            if reason := odd_lens(self.lens):
                raise UserError(f"{self._footage.path}: {reason}") from None
            raise NoFloor(fault.reason, fault.guess, str(self._footage.path)) from None
        if surveyed.verdict.state != "verified" and (reason := odd_lens(self.lens)):
            return surveyed._replace(verdict=Verdict(state="contradicted", reason=reason))
        return surveyed

    def _found(self) -> Surveyed:
        if walked := self._walked:
            if walked.is_seen and (pose := walked.plane.pose):
                return Surveyed(pose, walked.residual_m, self._ruler(walked.plane).verdict())
            raise NoFloor("neither it nor the feet of those who walk on it are in view", walked.plane)
        if isinstance(fit := self._fit, FloorFit):
            return Surveyed(fit.pose, fit.residual_m, self._ruler(Plane.below(fit.pose)).verdict())
        is_walked = len(self._bodies) >= LEAST_PEOPLE
        if fit.guess and is_walked and standing(fit.guess, self._bodies).sum() < LEAST_PEOPLE / 2:
            raise NoFloor(fit.reason)  # That guess is likely a wall.
        raise fit

    @cached_property
    def _fit(self) -> FloorFit | NoFloor:
        """The floor by the room's planes. Frames in which something passes count, however rare they are."""
        _, movers = room_and_movers([*self._depths, *self._stirred], self.lens)
        try:
            return choose_floor(self._planes, self._room, movers, self._settings)
        except NoFloor as fault:
            return fault

    @cached_property
    def _walked(self) -> WalkedFloor | None:
        """The floor by the people, where the planes give none, or one that far fewer of them stand on."""
        if len(self._bodies) < LEAST_PEOPLE:
            return None
        if isinstance(self._fit, NoFloor):
            return walked_floor(self._bodies, self._room, self._planes)
        on_fit = standing(floor := Plane.below(self._fit.pose), self._bodies)
        if on_fit.mean() > _PLAINLY_STANDING_SHARE:
            return None
        walked = walked_floor(self._bodies, self._room, self._planes)
        is_rival = walked and (walked.is_seen or walked.plane.apart_deg(floor) > _LEVEL_DEG)
        return walked if walked and is_rival and walked.people > _CLEAR_LEAD * on_fit.sum() else None

    def _of_stated(self, pose: Pose, origin: object) -> Verdict:
        stated, sunken = Plane.below(pose), contradiction(self._room, pose)
        found, is_seen = None, False
        if self._walked:
            found, is_seen = self._walked.plane, self._walked.is_seen
        elif isinstance(self._fit, FloorFit):
            found, is_seen = Plane.below(self._fit.pose), True
        if found and (sunken or _differ(stated, found, is_seen)):
            return self._between(stated, found, is_seen, bool(sunken), origin)
        if sunken:
            keys = "correct its height_m, down_deg and roll_deg, or else the depth's unit_m"
            return Verdict(state="contradicted", reason=f"by the camera pose in {origin}, {sunken}; {keys}")
        return (self._ruler(found) if found and is_seen else self._ruler(stated, is_stated=True)).verdict()

    def _between(self, stated: Plane, found: Plane, is_seen: bool, is_sunken: bool, origin: object) -> Verdict:
        """Of a stated floor that is not the one found. That may be a wall or a platform, unless somebody is on it."""
        on_found, on_stated = self._ruler(found), self._ruler(stated, is_stated=True)
        if is_seen and on_found.count >= LEAST_PEOPLE and on_found.build().is_odd and on_found.verdict().contradiction:
            return on_found.verdict()  # With a wrong unit or lens, the floor only seems to lie elsewhere.
        apart_deg = stated.apart_deg(found)
        is_sure = is_sunken or on_found.count >= max(LEAST_PEOPLE, on_stated.count / 2)
        if apart_deg < _LEVEL_DEG:  # No platform slopes, and no foot is on one that hides the floor.
            is_sure |= apart_deg > _WRONG_DEG or on_found.feet >= LEAST_PEOPLE
        if not is_sure and on_stated.count >= LEAST_PEOPLE:
            return on_stated.verdict()
        shown = f"the pose in {origin} is {stated.as_yaml()}, but the footage shows {found.as_yaml()}"
        if not is_sure:
            return Verdict(state="unverified", reason=f"{NOBODY.reason}; {shown}", measured=found.pose)
        reason, factor = f"{shown}. Correct it, or leave it out", stated.distance_m / found.distance_m
        if is_seen and apart_deg < _WRONG_DEG and (on_found.count < LEAST_PEOPLE or on_found.build(factor).is_adult):
            reason += f"; but if its height_m is right, {probable_unit(self.lens.unit_m, factor)}"
        return Verdict(state="contradicted", reason=reason, measured=found.pose)

    def _ruler(self, floor: Plane, is_stated: bool = False) -> Ruler:
        is_timed = getattr(self._footage, "is_timed", False)  # Those who dawdle cast no doubt on a live camera's clock.
        return Ruler(self._bodies, self._footage.camera, floor, is_stated, checks_fps=not is_timed)


def _differ(stated: Plane, found: Plane, is_seen: bool) -> bool:
    """Of a floor that is not seen, only the direction is known, and roughly."""
    if not is_seen:
        return stated.apart_deg(found) > 2 * _WRONG_DEG
    return stated.apart_deg(found) > _WRONG_DEG or abs(stated.distance_m - found.distance_m) > _WRONG_M

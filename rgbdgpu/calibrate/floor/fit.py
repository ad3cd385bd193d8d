"""Choose the floor among the room's planes, or refuse; and check a pose that was given by hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rgbdgpu.calibrate.floor.candidates import Candidate, contents, floor_score, is_beneath, list_candidates
from rgbdgpu.calibrate.floor.cloud import Cloud
from rgbdgpu.calibrate.floor.planes import Plane
from rgbdgpu.calibrate.floor.settings import FloorSettings
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import OVERHEAD_DEG, Pose

_LEAST_SCORE = -1.0
_LEAST_LEAD = 2.5
_UPRIGHT_BONUS = 2.0  # less than the lead needed, so it settles close calls and never overturns the evidence
_UPRIGHT_ROLL_DEG = 20.0
_LEAST_DOWN_DEG = -20.0
_STEEP_DEG, _LEAST_STEEP_HEIGHT_M = 60.0, 2.3  # heads must pass under it, outside its blind half metre
_LEAST_WIDTH_M = 0.3  # a narrower strip leaves the tilt across it open
_HAND_SLACK_M, _HAND_SLACK_DEG = 0.2, 4.0
_MOST_SUNKEN_SHARE = 0.2
_IN_A_SITE = "`camera: {%s}` in a file passed with --site, or in site.yaml in the recording's folder"


@dataclass(frozen=True)
class FloorFit:
    pose: Pose
    residual_m: float
    """The root mean square distance of the floor's points from the plane."""


class NoFloor(UserError):
    """The depth does not show the floor beyond doubt. `by_hand` says where a pose goes, with %s for its keys."""

    def __init__(self, reason: str, guess: Plane | None = None, subject: str = "", by_hand: str = _IN_A_SITE) -> None:
        self.reason, self.guess = reason, guess
        keys = guess.as_yaml().strip("{}") if guess else "height_m: .., down_deg: .., roll_deg: .."
        super().__init__(
            f"{subject}{': ' if subject else ''}cannot find the floor: {reason}{'' if reason.endswith('?') else '.'} "
            f"Give the pose by hand, as {by_hand % keys}{' (the numbers are a guess: check them)' if guess else ''}; "
            "or record somebody who walks through in view from head to foot. If the floor is in plain view, check the "
            "depth's unit_m and focal length"
        )

    def __reduce__(self) -> tuple[type[UserError], tuple[str]]:
        return UserError, (str(self),)


def choose_floor(planes: Sequence[Plane], room: Cloud, movers: Sequence[Cloud], settings: FloorSettings) -> FloorFit:
    """By the room's shape and what moves in it, whatever that is. Raises `NoFloor` rather than guess."""
    if not planes:
        raise NoFloor("the depth shows no flat surface")
    things = contents(planes, room)
    scored = [(floor_score(each, room, things, movers), each) for each in list_candidates(planes, room)]
    (score, best), *rivals = sorted(scored, key=lambda pair: -pair[0] - _upright_bonus(pair[1]))
    floor = best.plane

    if not best.share:
        raise NoFloor("it seems to be out of view")
    if not settings.min_height_m <= floor.distance_m <= settings.max_height_m:
        raise NoFloor(
            f"the camera would be {floor.distance_m:.2f} m up, outside {settings.min_height_m:g} to "
            f"{settings.max_height_m:g} m; is unit_m = {room.lens.unit_m:g} in camera.yaml right?",
            floor,
        )
    if floor.angles_deg[0] > _STEEP_DEG and floor.distance_m < _LEAST_STEEP_HEIGHT_M:
        raise NoFloor("the likeliest plane faces the camera, too near for anyone to walk between: it is a wall")
    if score < _LEAST_SCORE or floor.angles_deg[0] < _LEAST_DOWN_DEG:
        raise NoFloor("no plane has things standing on it as a floor does", floor)
    if any(score + _upright_bonus(best) < other + _upright_bonus(rival) + _LEAST_LEAD for other, rival in rivals):
        raise NoFloor("too little in view tells it from a wall or the ceiling", floor)
    if any(is_beneath(plane, floor, room) for plane in planes):
        raise NoFloor("there is another level beneath the likeliest one", floor)
    return _measured(best, room, settings)


def contradiction(room: Cloud, pose: Pose) -> str | None:
    """Why the depth rules out a pose, or None. It allows for a tape measure's errors and needs no floor in view."""
    points_m = room.points_m
    allowed_m = _HAND_SLACK_M + np.radians(_HAND_SLACK_DEG) * np.linalg.norm(points_m, axis=-1)
    below_m = -Plane(pose.up, pose.height_m).heights_m(points_m)
    sunken = below_m > allowed_m
    if sunken.sum() <= _MOST_SUNKEN_SHARE * len(points_m):
        return None
    return f"{sunken.mean():.0%} of the scene would lie about {np.median(below_m[sunken]):.1f} m below the floor"


def _measured(floor: Candidate, room: Cloud, settings: FloorSettings) -> FloorFit:
    plane = floor.plane
    points_m = room.points_m[plane.members(room)]
    residual_m = float(np.sqrt(np.mean(plane.heights_m(points_m) ** 2)))
    width_m = np.sqrt(12 * np.linalg.eigvalsh(np.cov(points_m.T))[1])  # of an even strip with that variance
    if floor.share < settings.min_share or width_m < _LEAST_WIDTH_M:
        raise NoFloor(f"too little of it is in view ({floor.share:.1%} of the points)", plane)
    if residual_m > settings.max_residual_m:
        raise NoFloor(f"the likeliest plane is too rough (residual {residual_m:.3f} m)", plane)
    return FloorFit(Pose.from_up(plane.normal, plane.distance_m), residual_m)


def _upright_bonus(candidate: Candidate) -> float:
    down_deg, roll_deg = candidate.plane.angles_deg
    if down_deg > OVERHEAD_DEG:  # any roll is natural overhead, but a wall straight ahead looks the same
        return _UPRIGHT_BONUS / 2
    return _UPRIGHT_BONUS if abs(roll_deg) < _UPRIGHT_ROLL_DEG else 0.0

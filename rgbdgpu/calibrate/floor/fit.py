"""Choose the floor among the room's planes, or refuse; and check a pose that was given by hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rgbdgpu.calibrate.floor.candidates import Candidate, contents, floor_score, is_beneath, list_candidates
from rgbdgpu.calibrate.floor.cloud import Cloud, room_and_movers
from rgbdgpu.calibrate.floor.planes import Plane, find_planes
from rgbdgpu.calibrate.floor.settings import FloorSettings
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import DepthLens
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


@dataclass(frozen=True)
class FloorFit:
    pose: Pose
    residual_m: float
    """The root mean square distance of the floor's points from the plane."""
    share: float
    """Of the room's points, on the floor."""


class NoFloor(UserError):
    """The depth does not show the floor beyond doubt."""


def find_floor(depths: Sequence[np.ndarray], lens: DepthLens, settings: FloorSettings) -> FloorFit:
    """The pose of a fixed camera from its depth images, which may show people. Raises `NoFloor` rather than guess."""
    room, movers = room_and_movers(depths, lens)
    planes = find_planes(room)
    if not planes:
        raise _refusal("the depth shows no flat surface")
    things = contents(planes, room)
    scored = [(floor_score(each, room, things, movers), each) for each in list_candidates(planes, room)]
    (score, best), *rivals = sorted(scored, key=lambda pair: -pair[0] - _upright_bonus(pair[1]))
    floor = best.plane

    if not best.share:
        raise _refusal("it seems to be out of view")
    if not settings.min_height_m <= floor.distance_m <= settings.max_height_m:
        raise _refusal(
            f"the camera would be {floor.distance_m:.2f} m up, outside {settings.min_height_m:g} to "
            f"{settings.max_height_m:g} m; is unit_m = {lens.unit_m:g} in camera.yaml right?",
            floor,
        )
    if _angles_deg(floor)[0] > _STEEP_DEG and floor.distance_m < _LEAST_STEEP_HEIGHT_M:
        raise _refusal("the likeliest plane faces the camera, too near for anyone to walk between: it is a wall")
    if score < _LEAST_SCORE or _angles_deg(floor)[0] < _LEAST_DOWN_DEG:
        raise _refusal("no plane has things standing on it as a floor does", floor)
    if any(score + _upright_bonus(best) < other + _upright_bonus(rival) + _LEAST_LEAD for other, rival in rivals):
        raise _refusal("too little in view tells it from a wall or the ceiling", floor)
    if any(is_beneath(plane, floor, room) for plane in planes):
        raise _refusal("there is another level beneath the likeliest one", floor)
    return _measured(best, room, settings)


def contradiction(depths: Sequence[np.ndarray], lens: DepthLens, pose: Pose) -> str | None:
    """Why the depth rules out a pose, or None. It allows for a tape measure's errors and needs no floor in view."""
    points_m = room_and_movers(depths, lens)[0].points_m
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
        raise _refusal(f"too little of it is in view ({floor.share:.1%} of the points)", plane)
    if residual_m > settings.max_residual_m:
        raise _refusal(f"the likeliest plane is too rough (residual {residual_m:.3f} m)", plane)
    return FloorFit(Pose.from_up(plane.normal, plane.distance_m), residual_m, floor.share)


def _upright_bonus(candidate: Candidate) -> float:
    down_deg, roll_deg = _angles_deg(candidate.plane)
    if down_deg > OVERHEAD_DEG:  # any roll is natural overhead, but a wall straight ahead looks the same
        return _UPRIGHT_BONUS / 2
    return _UPRIGHT_BONUS if abs(roll_deg) < _UPRIGHT_ROLL_DEG else 0.0


def _angles_deg(plane: Plane) -> tuple[float, float]:
    """Down and roll, as in a `Pose`, which would reject those of an absurd candidate."""
    x, y, z = plane.normal
    return np.degrees(np.arctan2(-z, np.hypot(x, y))), np.degrees(np.arctan2(x, -y))


def _refusal(reason: str, guess: Plane | None = None) -> NoFloor:
    pose = "height_m: .., down_deg: .., roll_deg: .."
    if guess:
        down_deg, roll_deg = _angles_deg(guess)
        pose = f"height_m: {guess.distance_m:.2f}, down_deg: {down_deg:.1f}, roll_deg: {roll_deg:.1f}"
    return NoFloor(
        f"cannot find the floor: {reason}{'' if reason.endswith('?') else '.'} Give the pose by hand, as "
        f"`camera: {{{pose}}}`{' (a guess: check it)' if guess else ''} "
        "in a file passed with --site, or in site.yaml in the recording's folder"
    )

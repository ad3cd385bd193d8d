"""Choose the floor among the planes, or refuse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.floor.cloud import Cloud
from rgbdgpu.geometry.floor.evidence import floor_score
from rgbdgpu.geometry.floor.planes import Plane, find_planes
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.schema import Schema


class FloorSettings(Schema):
    frames: int = Field(ge=1, le=200)
    min_height_m: float = Field(ge=0.2, le=15)
    max_height_m: float = Field(ge=0.2, le=15)
    min_share: float = Field(gt=0, lt=1)
    max_residual_m: float = Field(gt=0)


@dataclass(frozen=True)
class FloorFit:
    pose: Pose
    residual_m: float
    share: float


class NoFloor(UserError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"no floor found: {reason}. Give `camera: {{height_m, down_deg, roll_deg}}` with --site")


def find_floor(depths: Sequence[np.ndarray], lens: DepthLens, settings: FloorSettings) -> FloorFit:
    cloud = Cloud.from_depths(depths, lens)
    bounds = [p for p in find_planes(cloud) if p.hides(cloud.points_m).mean() < 0.03 + 0.25 * p.members(cloud).mean()]
    if not bounds:
        raise NoFloor("no plane bounds the scene")
    things = ~np.any([plane.touches(cloud.points_m) for plane in bounds], axis=0)
    floor = max(bounds, key=lambda plane: floor_score(plane, cloud, things))
    members = floor.members(cloud)
    if floor_score(floor, cloud, things) < 0.8 or members.mean() < settings.min_share:
        raise NoFloor("no plane behaves like one")
    if not settings.min_height_m <= floor.distance_m <= settings.max_height_m or floor.normal[2] > 0.5:
        raise NoFloor("the pose is implausible")
    residual_m = float(floor.heights_m(cloud.points_m[members]).std())
    return FloorFit(Pose.from_up(floor.normal, floor.distance_m), residual_m, float(members.mean()))


def contradiction(depths: Sequence[np.ndarray], lens: DepthLens, pose: Pose) -> str | None:
    share = Plane(pose.up, pose.height_m + 0.2).hides(Cloud.from_depths(depths, lens).points_m).mean()
    return f"{share:.0%} of the scene lies below that floor" if share > 0.2 else None

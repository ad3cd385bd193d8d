"""Which of a model's planes is the floor. The largest may be a wall, the ceiling or a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rgbdgpu.calibrate.floor.planes import Plane, find_planes
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.mesh.surface import sample_surface
from rgbdgpu.scene.depth import DepthMap

_VOTERS = 40_000
_SLACK_M = 0.04
_LEAST_SHARE = 0.01
_BENEATH_M, _MOST_BENEATH = 0.2, 0.02  # only reflections lie beneath a floor, and more where more of it is seen
_UPRIGHT_COS, _LEVEL_COS = np.cos(np.radians(60)), np.cos(np.radians(20))
_LEAST_DOWN_SIN = 0.1


@dataclass(frozen=True)
class _Facets:
    points_m: np.ndarray
    normals: np.ndarray
    slacks_m: np.ndarray


def floor_of_scan(maps: Sequence[DepthMap]) -> Plane:
    """A plane with nothing beneath it, over which the camera was carried at about one height."""
    poses = np.array([each.world_from_camera for each in maps])
    step_px = 1 + int(np.sqrt(sum(np.isfinite(each.depth).sum() for each in maps) / _VOTERS))
    points_m, normals = map(np.concatenate, zip(*(each.facets(step_px) for each in maps), strict=True))
    planes = _bounding_planes(points_m, normals, poses[:, :3, 3].mean(axis=0))
    floors, above = [plane for plane in planes if _keeps_its_height(plane, poses)], -poses[:, :3, 1].mean(axis=0)
    upright = max((floor.normal for floor in floors), key=lambda normal: normal @ above, default=np.zeros(3))
    for floor in floors:
        if upright @ above > _UPRIGHT_COS:
            if floor.normal @ upright > _LEVEL_COS:
                return floor
        elif floor.normal @ above > -_UPRIGHT_COS and _was_walked_on(floor, poses):
            return floor
    raise UserError(
        "cannot find the floor: no plane lies beneath all else and beneath the camera's whole path; "
        "film again with the camera upright and tipped down, so that the floor is in most frames"
    )


def floor_of_mesh(vertices_m: np.ndarray, triangles: np.ndarray, up: np.ndarray) -> Plane:
    """The plane with nothing beneath it that faces roughly `up`. A mesh with none stands on its lowest point."""
    samples = sample_surface(vertices_m[triangles], _VOTERS)
    lowest_m = float(np.quantile(samples.points @ up, 0.01))
    middle_m = samples.points.mean(axis=0)
    origin_m = middle_m + up * (max(lowest_m + 1.5 - middle_m @ up, 0))
    level = np.abs(samples.normals @ up) > _LEVEL_COS
    # The underside of a slab is no floor, unless the triangles are wound the other way round.
    for winding in (1, -1):
        normals = winding * samples.normals * level[:, None]
        counted = normals @ up >= 0
        for floor in _bounding_planes(samples.points[counted], normals[counted], origin_m):
            if floor.normal @ up > _LEVEL_COS:
                return floor
    return Plane(up, -float((vertices_m @ up).min()))


def levelling(floor: Plane) -> np.ndarray:
    """The least turn that makes z point up, and the lift that puts the floor at z = 0."""
    axis = np.cross(floor.normal, (0, 0, 1))
    sine = np.linalg.norm(axis)
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues((axis / sine if sine else np.eye(3)[0]) * np.arctan2(sine, floor.normal[2]))[0]
    matrix[2, 3] = floor.distance_m
    return matrix


def _bounding_planes(points_m: np.ndarray, normals: np.ndarray, origin_m: np.ndarray) -> list[Plane]:
    """By 3D Hough vote, the largest first."""
    offsets_m = points_m - origin_m
    facing = np.einsum("ij,ij->i", offsets_m, normals) < 0
    facets = _Facets(offsets_m[facing], normals[facing], np.full(facing.sum(), _SLACK_M))
    shares = [(plane.members(facets).sum() / len(points_m), plane) for plane in find_planes(facets)]
    return [
        Plane(plane.normal, plane.distance_m - float(plane.normal @ origin_m))
        for share, plane in sorted(shares, key=lambda pair: -pair[0])
        if share >= _LEAST_SHARE and (plane.heights_m(offsets_m) < -_BENEATH_M).mean() < _MOST_BENEATH + 0.1 * share
    ]


def _keeps_its_height(floor: Plane, poses: np.ndarray) -> bool:
    low_m, high_m = np.quantile(floor.heights_m(poses[:, :3, 3]), (0.1, 0.9))
    return bool(low_m > high_m / 2)


def _was_walked_on(floor: Plane, poses: np.ndarray) -> bool:
    """For a camera that lies on its side or looks straight down: its path spreads both ways along the plane."""
    places_m = poses[:, :3, 3]
    narrower_way = np.linalg.eigvalsh(np.cov(places_m.T))[1]
    looks_down = -(poses[:, :3, 2] @ floor.normal).mean() > _LEAST_DOWN_SIN
    return bool(looks_down and narrower_way > 9 * floor.heights_m(places_m).var())

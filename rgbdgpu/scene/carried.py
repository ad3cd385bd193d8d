"""The model of a place through which a camera was carried."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.scene.depth import DepthMap, moved_poses, scaling, straightened
from rgbdgpu.scene.free_space import seen_through, stretches, walled_in
from rgbdgpu.scene.fusion import confirmed, fuse
from rgbdgpu.scene.ground import floor_of_scan, levelling
from rgbdgpu.scene.model import SceneModel
from rgbdgpu.scene.parallax import typical_depth
from rgbdgpu.scene.placing import Walk, listed, place_frames
from rgbdgpu.scene.scale import Scale, check_marks, metres_a_unit
from rgbdgpu.scene.scan import Scan
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.scene.stereo import TYPICAL_M, keyframes, partners, sweep
from rgbdgpu.scene.walkable import open_floor, walked_floor
from rgbdgpu.scene.work import Work, in_turn

CARRIED_M = (0.8, 4.0)
_FAR_OFF_M = 30  # poses farther from their origin, such as on a map, are moved to it
_LEAST_CONFIRMED_OF_STEREO, _LEAST_CONFIRMED_OF_SENSOR = 0.05, 0.4
_MOST_FALSE_SHARE, _WHOLE_SHARE = 0.25, 0.9  # of the frames


def model_of_scan(
    scan: Scan, given: np.ndarray | None, scale: Scale | None, settings: SceneSettings, work: Work = in_turn
) -> SceneModel:
    """`given` holds a camera-to-world pose for each frame taken, in metres unless there is a `scale`."""
    if scale is None and given is None and not scan.depths_m:
        raise UserError(
            "images alone do not tell how large a place is; give one known length, as --camera-height METRES "
            "or --length MARK MARK METRES"
        )
    check_marks(scale, scan)
    walk, zoom, working, poses, maps = _consistent(scan, given, settings, work)
    level = levelling(floor_of_scan(maps))
    if given is None:
        level = _from_first_camera(moved_poses(level, poses)) @ level

    @cache
    def draft() -> Mesh:
        return fuse([each.moved(level) for each in maps], settings)

    metres = metres_a_unit(scale, scan, walk.lens, moved_poses(level, poses), draft) if scale else 1 / zoom
    final = scaling(metres) @ level
    poses = moved_poses(final, poses)
    origin = str(scale or ("the depth images" if scan.depths_m else "the poses"))
    if not CARRIED_M[0] <= (height_m := np.nanmedian(poses[:, 2, 3])) <= CARRIED_M[1]:
        raise UserError(
            f"by {origin}, the camera was carried {height_m:.3g} m above the likeliest floor, outside "
            f"{CARRIED_M[0]:g} to {CARRIED_M[1]:g} m; check the units or the length, and that the floor is in view"
        )
    mesh = fuse([each.moved(final) for each in maps], settings)
    if given is None and (stuck := walled_in(mesh.plan, poses[:, :2, 3], settings.seat_m)).any():
        raise UserError(_too_small(scan, stuck, "would be taken from inside the furniture"))
    placed = np.isfinite(poses[:, 0, 0])
    whole = given is not None or placed.mean() >= _WHOLE_SHARE
    site = walked_floor(mesh.plan, poses[placed, :2, 3], settings) if whole else open_floor(mesh.plan, settings)
    world_from_input = None if given is None else final @ working
    return SceneModel(mesh, site, origin, world_from_input, (), poses, walk.lens, walk.pieces)


class _Draft(NamedTuple):
    walk: Walk
    zoom: float
    working: np.ndarray
    """The similarity that leads from the walk's frame to that of the rest."""
    poses: np.ndarray
    maps: list[DepthMap]


def _consistent(scan: Scan, given: np.ndarray | None, settings: SceneSettings, work: Work) -> _Draft:
    """Without the frames whose surfaces the others see through."""
    draft, false = _drafted(scan, given, settings, work)
    from_images = given is None and not scan.depths_m
    if from_images and false.any():
        # A stretch of the wrong size may have misplaced all that follows it, so the poses are found anew.
        greys = [np.zeros_like(grey) if out else grey for grey, out in zip(scan.greys, false, strict=True)]
        draft, false = _drafted(replace(scan, greys=greys), given, settings, work)
    if false.mean() > (0 if from_images else _MOST_FALSE_SHARE):
        raise UserError(_too_small(scan, false, "show surfaces where the others see none"))
    return draft


def _drafted(scan: Scan, given: np.ndarray | None, settings: SceneSettings, work: Work) -> tuple[_Draft, np.ndarray]:
    """Also tells for each frame whether its depth is false, and left out."""
    walk = place_frames(scan, settings, work) if given is None else _given_walk(scan, given)
    zoom = 1.0 if scan.depths_m else TYPICAL_M / walk.typical_depth
    working, middle_m = scaling(zoom), zoom * np.nanmean(walk.poses[:, :3, 3], axis=0)
    if np.abs(middle_m).max() > _FAR_OFF_M:
        working[:3, 3] = -middle_m
    poses = moved_poses(working, walk.poses)
    maps = _sensed(scan, poses, settings) if scan.depths_m else _matched(scan.greys, walk.lens, poses, settings, work)
    false = seen_through(maps)
    draft = _Draft(walk, zoom, working, poses, [each for key, each in maps.items() if key not in false])
    return draft, stretches(list(maps), false, len(poses)) & np.isfinite(poses[:, 0, 0])


def _too_small(scan: Scan, frames: np.ndarray, symptom: str) -> str:
    return (
        f"{listed(np.array(scan.numbers)[frames].tolist(), scan.numbers)} {symptom}, so their poses are wrong or "
        "things moved. Film that stretch again, with the floor and near things in view, or give right --poses"
    )


def _given_walk(scan: Scan, poses: np.ndarray) -> Walk:
    if (lens := scan.lens or scan.depth_lens) is None:
        raise UserError("poses need the lens that they were found with; give it with --intrinsics")
    posed = tuple(np.array(scan.numbers)[np.isfinite(poses[:, 0, 0])].tolist())
    if len(posed) < 3:
        raise UserError("fewer than 3 of its frames have a pose; give more")
    return Walk(poses, lens, TYPICAL_M if scan.depths_m else typical_depth(scan.greys, lens, poses), (posed,))


def _matched(
    greys: Sequence[np.ndarray], lens: Lens, poses: np.ndarray, settings: SceneSettings, work: Work
) -> dict[int, DepthMap]:
    stereo = settings.stereo
    plain = straightened(greys[0], lens, stereo.side_px, cv2.INTER_AREA)[1]

    def depth_map(group: list[int]) -> DepthMap:
        images = [straightened(greys[place], lens, stereo.side_px, cv2.INTER_AREA)[0] for place in group]
        return sweep(images, plain, poses[group], stereo)

    groups = [[key, *partners(plain, poses, key, stereo.partners)] for key in keyframes(poses, settings.keyframe_m)]
    groups = [group for group in groups if len(group) > 1]
    maps = work("stereo", depth_map, groups)
    kept = confirmed(maps, stereo)
    if _readings(kept) <= _LEAST_CONFIRMED_OF_STEREO * _readings(maps):
        raise UserError("its frames agree on too little depth; walk sideways past things, slowly, in good light")
    return {group[0]: each for group, each in zip(groups, kept, strict=True)}


def _sensed(scan: Scan, poses: np.ndarray, settings: SceneSettings) -> dict[int, DepthMap]:
    assert scan.depth_lens
    keys = keyframes(poses, settings.keyframe_m)
    maps = [DepthMap(scan.depths_m[key], scan.depth_lens, poses[key]) for key in keys]
    kept = confirmed(maps, settings.stereo.replace(min_agreeing=1))
    if _readings(kept) <= _LEAST_CONFIRMED_OF_SENSOR * _readings(maps):
        raise UserError(
            "its depth images do not agree under the poses, or the camera hardly moves; poses must be the depth "
            "camera's, camera-to-world, in metres, one for each frame"
        )
    return dict(zip(keys, kept, strict=True))


def _readings(maps: Sequence[DepthMap]) -> int:
    return sum(int(np.isfinite(each.depth).sum()) for each in maps)


def _from_first_camera(poses: np.ndarray) -> np.ndarray:
    """Into the world frame that the first camera would have if it were fixed."""
    first = poses[np.isfinite(poses[:, 0, 0])][0]
    world_from_camera = Pose.from_up(first[2, :3], 1.0).world_from_camera
    world_from_camera[2, 3] = first[2, 3]
    return world_from_camera @ np.linalg.inv(first)

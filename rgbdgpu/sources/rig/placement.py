"""Calibrated colour cameras become viewpoints in metres, if they make sense together."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from types import MappingProxyType

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.sources.rig.calibration import Calibration
from rgbdgpu.sources.rig.document import ColorDocument

_METRES = MappingProxyType({"m": 1.0, "cm": 0.01, "mm": 0.001})
_USUAL_HEIGHT_M, _POSSIBLE_HEIGHT_M = (1.0, 15.0), (0.3, 60.0)
_PERSON_M, _LEAST_PERSON_PX, _FARTHEST_M = 1.7, 12, 150
_LEAST_BASELINE_M = 0.1
_RAYS_A_SIDE = 40


def viewpoints(document: ColorDocument, calibrations: Sequence[Calibration], rig: Path) -> tuple[Viewpoint, ...]:
    views = []
    for name, (lens, rotation, translation, _) in zip(document.names, calibrations, strict=True):
        if lens is None or rotation is None or translation is None:
            raise UserError(
                f"{rig}: camera {name} has no {'lens' if lens is None else 'pose'}; give it a 'calibration', "
                "or 'lens', 'rotation' and 'translation_m', or locate it with 'rgbdgpu scene SCAN --cameras RIG'"
            )
        rows = (rotation * (1, -1, -1) if document.z_down else rotation).tolist()
        views.append(Viewpoint(name=name, lens=lens, rotation=rows, translation_m=translation.tolist()))
    refuse_under_floor(
        views, rig, "remove 'z_down'" if document.z_down else "add 'z_down: true', which negates y and z"
    )
    stated = ["m" if camera.rotation else camera.unit or document.unit for camera in document.cameras]
    open_places = [place for place, unit in enumerate(stated) if unit is None]
    customs = {calibrations[place].usual_unit for place in open_places}
    inferred = _unit([views[place].position_m[2] for place in open_places], customs, rig) if open_places else "m"
    scaled = tuple(_in_metres(view, unit or inferred, rig) for view, unit in zip(views, stated, strict=True))
    _refuse_apart(scaled, rig)
    return scaled


def refuse_under_floor(views: Sequence[Viewpoint], rig: Path, if_z_is_down: str) -> None:
    under = [view for view in views if view.position_m[2] <= 0]
    # The image's down direction and the optical axis together point at the floor, however steep the camera.
    if len(under) == len(views) and all(view.rotation[1][2] + view.rotation[2][2] > 0 for view in views):
        raise UserError(f"{rig}: the world's z axis points down, and must point up; {if_z_is_down}")
    if under:
        raise UserError(
            f"{rig}: camera {under[0].name} is not above the floor, but at z = {under[0].position_m[2] + 0:.4g}; the "
            "floor must be at z = 0 with z up, and the pose must lead from the world to the camera (Xc = R X + t)"
        )


def _unit(heights: list[float], customs: set[str | None], rig: Path) -> str:
    def fit(unit: str, limits_m: tuple[float, float]) -> bool:
        return all(limits_m[0] <= height * _METRES[unit] <= limits_m[1] for height in heights)

    if len(customs) == 1 and (custom := customs.pop()) and fit(custom, _POSSIBLE_HEIGHT_M):
        return custom
    fitting = [unit for unit in _METRES if fit(unit, _USUAL_HEIGHT_M)]
    if len(fitting) != 1:
        choice = " or ".join(f"'unit: {unit}'" for unit in fitting or _METRES)
        raise UserError(
            f"{rig}: the calibrations put the cameras {min(heights):.4g} to {max(heights):.4g} above the floor, "
            f"which does not tell their unit; add {choice}"
        )
    return fitting[0]


def _in_metres(view: Viewpoint, unit: str, rig: Path) -> Viewpoint:
    view = view.replace(translation_m=[value * _METRES[unit] for value in view.translation_m])
    low_m, high_m = _POSSIBLE_HEIGHT_M
    if not low_m <= (height_m := view.position_m[2]) <= high_m:
        raise UserError(
            f"{rig}: with its translation in {unit}, camera {view.name} is {height_m:.4g} m above the floor, outside "
            f"the possible {low_m:g} to {high_m:g} m; correct the unit (m, cm or mm) or the calibration"
        )
    return view


def _refuse_apart(views: Sequence[Viewpoint], rig: Path) -> None:
    if np.ptp([view.position_m for view in views], axis=0).max() < _LEAST_BASELINE_M:
        raise UserError(f"{rig}: all cameras are in one place; give each its own calibration")
    for one, other in combinations(views, 2):
        if np.allclose(one.camera_from_world, other.camera_from_world, rtol=0, atol=1e-3):
            raise UserError(
                f"{rig}: cameras {one.name} and {other.name} have the same pose; give each its own calibration"
            )
    floors = [_floor_seen(view) for view in views]
    shared = np.array([[_shows_people(view, floor).any() for view in views] for floor in floors])
    np.fill_diagonal(shared, False)
    alone = [view.name for view, any_other in zip(views, (shared | shared.T).any(axis=0), strict=True) if not any_other]
    if alone:
        who = "the cameras see no common floor"
        who = who if len(alone) == len(views) else f"camera {alone[0]} sees no common floor with any other"
        raise UserError(
            f"{rig}: {who}, near enough to make out people; check that the calibrations belong to these cameras, and "
            "share one world frame with the floor at z = 0"
        )


def _floor_seen(view: Viewpoint) -> np.ndarray:
    """Points (n, 3), spread over the image."""
    across, down = (np.linspace(0, side - 1, _RAYS_A_SIDE) for side in (view.lens.width, view.lens.height))
    rays = view.lens.unproject(np.stack(np.meshgrid(across, down), axis=-1)).reshape(-1, 3) @ np.array(view.rotation)
    rays = rays[rays[:, 2] < 0]
    floor_m = view.position_m - rays * view.position_m[2] / rays[:, 2:]
    return floor_m[_shows_people(view, floor_m)]


def _shows_people(view: Viewpoint, floor_m: np.ndarray) -> np.ndarray:
    reach_m = min(view.lens.fy * _PERSON_M / _LEAST_PERSON_PX, _FARTHEST_M)
    return view.sees(floor_m) & (np.linalg.norm(floor_m - view.position_m, axis=-1) < reach_m)

"""`rgbdgpu scene`: which kind of input it is, and what to say of the model."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from tqdm import tqdm

from rgbdgpu.cli.scene_inputs import SceneRequest, build_model, fixed_cameras, locate_cameras
from rgbdgpu.config import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.parallel import core_count, ordered_map
from rgbdgpu.geometry.mesh import import_open3d
from rgbdgpu.scene.carried import CARRIED_M
from rgbdgpu.scene.files.folder import MESH, PLAN, POSES, RIG, SITE, check_folder, write_model, write_rig
from rgbdgpu.scene.model import SceneModel
from rgbdgpu.scene.placing import breakage
from rgbdgpu.scene.scale import CameraHeight, Length, Scale, ScaleMark
from rgbdgpu.scene.scan import Scan

_MARK = re.compile(r"(\d{1,9})(?::(\d+\.?\d*),(\d+\.?\d*))?")


def scene(arguments: Namespace) -> None:
    chosen, folder = load_settings(*arguments.overrides), arguments.output
    given = {name: getattr(arguments, name) for name in ("intrinsics", "poses", "units", "up", "site", "cameras")}
    request = SceneRequest(arguments.paths[0], _scale(arguments), **given)
    check_folder(folder, [path for path in request if isinstance(path, Path)], arguments.overwrite)
    import_open3d("scene")
    work = partial(_with_progress, chosen.threads or core_count())
    cameras = fixed_cameras(request.cameras, chosen) if request.cameras else None
    model, scan, stated, doubt = build_model(request, chosen, work)
    found = locate_cameras(cameras, model, scan, chosen, work) if cameras and scan else []
    model = replace(model, views=model.views + tuple(each.view for each in found if each.view))
    kept = write_model(folder, model, scan, stated, with_rig=bool(cameras))
    if cameras:
        write_rig(folder, cameras.footage, found)

    _describe(model, scan)
    for name, view, spots in found:
        if view:
            print(
                f"camera   {name} at x, y, z = {', '.join(f'{at:.2f}' for at in view.position_m)} m, by {spots} marks"
            )
    files = MESH, SITE, POSES if scan else None, RIG if cameras else None
    print(f"model    {folder}: {', '.join(filter(None, files))}")
    print(f"check    {folder / PLAN}")
    if doubt:
        print(f"warning: {doubt}", file=sys.stderr)
    if kept:
        print(f"warning: kept {', '.join(kept)} in {folder / SITE}; check them against the new model", file=sys.stderr)
    if lost := [each.name for each in found if not each.view]:
        raise UserError(
            f"{request.cameras}: cannot locate {', '.join(lost)}: too little of what it shows is in the scan. Scan "
            f"again, with some frames from near it that look its way; or remove it from {folder / RIG}"
        )


def _scale(arguments: Namespace) -> Scale | None:
    if arguments.camera_height is not None:
        low_m, high_m = CARRIED_M
        if not low_m <= arguments.camera_height <= high_m:
            raise UserError(
                f"--camera-height {arguments.camera_height:g} is outside {low_m:g} to {high_m:g}; give metres"
            )
        return CameraHeight(arguments.camera_height)
    if arguments.length is None:
        return None
    *words, metres = arguments.length
    marks = [match for word in words if (match := _MARK.fullmatch(word))]
    if len(marks) < 2 or not re.fullmatch(r"\d*\.?\d+", metres) or not 0 < float(metres) < 200:
        raise UserError(
            "--length takes two marks, each FRAME or FRAME:X,Y, and metres, such as 12:80,300 40:415,290 3.5"
        )
    start, end = (ScaleMark(int(mark[1]), (float(mark[2]), float(mark[3])) if mark[2] else None) for mark in marks)
    return Length(start, end, float(metres))


def _with_progress(threads: int, step: str, do: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return list(tqdm(ordered_map(do, items, threads), step, len(items), leave=False, disable=None))


def _describe(model: SceneModel, scan: Scan | None) -> None:
    if scan:
        height_m = np.nanmedian(model.poses[:, 2, 3])
        print(f"frames   {len(model.pieces[0])} of {len(scan.numbers)} in the model, {height_m:.2f} m above the floor")
        if scan.unreadable:
            print(f"warning: {scan.unreadable} more are damaged, or of another size", file=sys.stderr)
        if model.world_from_input is None and (broken := breakage(model.pieces, scan.numbers)):
            print(f"warning: {broken}. The model covers only piece 1", file=sys.stderr)
    extent = " x ".join(f"{side_m:.1f}" for side_m in np.ptp(model.mesh.vertices_m, axis=0))
    print(f"scale    from {model.scale}\nmesh     {len(model.mesh.triangles):,} triangles, {extent} m")
    site = model.site
    area_m2 = shapely.Polygon(site.area).area - sum(shapely.Polygon(each).area for each in site.exclusions)
    floor = f"{area_m2:.1f} m² in which people count" if site.area else "not all in the mesh, so the area is left open"
    if model.views and not scan:  # That area runs on through walls, so its size would mislead.
        floor = "all that the cameras look over"
    print(f"floor    {floor}; exclusions: {len(site.exclusions)}")

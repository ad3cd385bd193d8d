"""The folder that holds a model."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML, CommentedSeq

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_versioned, read_yaml, replacing
from rgbdgpu.geometry.mesh import write_mesh
from rgbdgpu.geometry.site import Site
from rgbdgpu.scene.locate import Located
from rgbdgpu.scene.model import SceneModel
from rgbdgpu.scene.picture import draw_plan
from rgbdgpu.scene.scan import Scan
from rgbdgpu.sources import refuse_inside_recording
from rgbdgpu.sources.rig import Footage

FACTS, MESH, SITE, PLAN, POSES, RIG = "scene.json", "mesh.ply", "site.yaml", "plan.png", "poses.txt", "rig.yaml"
_FILES = (FACTS, MESH, SITE, PLAN, POSES, RIG)
_MAX_FACTS_BYTES = 100_000_000
_OURS = ("camera", "area", "exclusions", "mesh")


def check_folder(folder: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    """Before any work is done."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file; give the name of a folder")
    ours = _written(folder)
    refuse_inside_recording(folder.resolve().parent if ours else folder)  # With its rig.yaml, a model is a recording.
    for given in inputs:
        if any((folder / name).resolve().is_relative_to(given.resolve()) for name in _FILES):
            raise UserError(f"{folder} would be written into or over the input {given}; choose another place")
    if present := [name for name in _FILES if os.path.lexists(folder / name)]:
        if others := [name for name in present if name not in ours]:
            raise UserError(f"{folder / others[0]} exists and is no part of a model; move it, or choose another folder")
        if not overwrite:
            raise UserError(f"{folder} holds a model; choose another folder, or replace it with --overwrite")
        _drawn(folder / SITE)


def write_model(folder: Path, model: SceneModel, scan: Scan | None, stated: Site, with_rig: bool) -> list[str]:
    """`stated` is a fixed camera's own site. Gives the keys that were kept from the folder's earlier site file."""
    kept = _drawn(folder / SITE)
    facts: dict[str, Any] = {"format_version": 1, "scale": model.scale, "pieces": model.pieces}
    facts["world_from_input"] = None if model.world_from_input is None else model.world_from_input.tolist()
    facts["lens"] = model.lens.resized(*scan.size).model_dump() if scan and model.lens and scan.greys else None
    facts["files"] = [name for name in _FILES if (name != POSES or scan) and (name != RIG or with_rig)]
    for stale in {POSES, RIG}.intersection(_written(folder)):
        (folder / stale).unlink(missing_ok=True)
    with replacing(folder / FACTS) as draft:
        draft.write_text(json.dumps(facts) + "\n", "utf-8")
    with replacing(folder / MESH) as draft:
        write_mesh(draft, model.mesh.vertices_m, model.mesh.triangles)
    exclusions = tuple(dict.fromkeys(stated.exclusions + model.site.exclusions))
    site = stated.replace(area=stated.area or model.site.area, exclusions=exclusions, mesh=MESH)
    _write(folder / SITE, _in_lines(site.model_dump(mode="json", exclude_defaults=True)) | kept)
    with replacing(folder / PLAN) as draft:
        draw_plan(model, draft)
    if scan:
        poses = np.full((scan.length, 16), np.nan)
        poses[scan.numbers] = model.poses.reshape(-1, 16)
        with replacing(folder / POSES) as draft:
            np.savetxt(draft, poses, "%.8g")
    return list(kept)


def write_rig(folder: Path, footage: Footage, found: Sequence[Located]) -> None:
    """A camera that was not located is listed without a pose, so that it is not left out unnoticed."""

    def moved(path: Path) -> str:
        return Path(os.path.relpath((footage.file.parent / path).resolve(), folder.resolve())).as_posix()

    document, cameras = footage.document, []
    for camera, (name, view, _) in zip(document.cameras, found, strict=True):
        entry = {"name": name, "frames": moved(camera.frames)}
        entry |= camera.model_dump(include={"offset_s"}, exclude_none=True)
        cameras.append(entry | (_in_lines(view.model_dump(mode="json", exclude_defaults=True)) if view else {}))
    clock = document.model_dump(include={"fps"}, exclude_none=True)
    clock |= {"times": moved(document.times)} if document.times else {}
    _write(folder / RIG, clock | {"cameras": cameras})


def _written(folder: Path) -> list[str]:
    """The files of the model in `folder`. One that does not list them cannot tell its rig.yaml from the user's own."""
    with suppress(UserError):
        facts = read_versioned(folder / FACTS, _MAX_FACTS_BYTES, 1, "not a model")
        return facts.get("files", [name for name in _FILES if name != RIG])
    return []


def _drawn(path: Path) -> dict[str, Any]:
    """What the user added to a model's site file."""
    document = (read_yaml(path) or {}) if path.exists() else {}
    Site.parse(document, f"{path} is not a site file, so it is left alone")
    return {key: value for key, value in document.items() if key.strip().lower() not in _OURS}


def _write(path: Path, document: dict[str, Any]) -> None:
    yaml = YAML()
    yaml.width = 1 << 20  # A polygon a line.
    with replacing(path) as draft:
        yaml.dump(document, draft)


def _in_lines(value: Any) -> Any:
    """Lists of numbers and of points in square brackets, not one number a line."""
    if isinstance(value, dict):
        return {key: _in_lines(each) for key, each in value.items()}
    if not isinstance(value, list):
        return value
    written = CommentedSeq(map(_in_lines, value))
    if np.ndim(value[:1]) < 3:
        written.fa.set_flow_style()
    return written

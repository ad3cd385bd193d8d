"""Measure `rgbdgpu scene` on the kitchen scan, and write the tables of docs/scene.md. It needs the real clips."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pycolmap

from rgbdgpu.cli import main as rgbdgpu
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.geometry.mesh import read_mesh
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.scene.files.matrices import read_intrinsics, read_poses
from rgbdgpu.sources.images import Size
from scripts.measure.page import ROOT, Row, write_table

PAGE = ROOT / "docs" / "scene.md"
FRAMES, SIZE = 373, Size(540, 360)
FLOOR_Y_M = -1.533  # in the reference's frame, whose y is up
_HELD_OUT, _GAP = range(30, FRAMES, 45), 5  # A rig has at most 16 cameras.


def build(model: Path, *words: object) -> Path:
    rgbdgpu(["scene", *map(str, words), "-o", str(model)])
    return model


def scores(name: str, model: Path, kitchen: Path) -> Row:
    truth, poses = (read_poses(folder / "poses.txt", FRAMES) for folder in (kitchen / "reference", model))
    placed = np.isfinite(poses[:, 0, 0])
    places_m, true_m = poses[placed, :3, 3], truth[placed, :3, 3]
    if (similarity := pycolmap.estimate_sim3d(places_m, true_m)) is None:
        raise RuntimeError(f"{name}: the poses cannot be aligned with the reference")
    up, middle_m = similarity.rotation.matrix()[:, 2], places_m.mean(axis=0) * (1, 1, 0)

    lens, mesh = read_intrinsics(kitchen / "K.txt", SIZE), read_mesh(model / "mesh.ply")
    lengths, errors_m = np.linalg.norm(lens.rays(), axis=-1), []
    rays = lens.rays() / lengths[..., None]
    for file in sorted((kitchen / "reference" / "depth").glob("*.png")):
        pose, sensed_m = poses[int(file.stem)], np.asarray(cv2.imread(str(file), cv2.IMREAD_UNCHANGED)) / 1000
        depth_m = mesh.reach_m(pose[:3, 3], rays @ pose[:3, :3].T) / lengths if placed[int(file.stem)] else np.inf
        errors_m.append(np.abs(depth_m - sensed_m)[sensed_m > 0])
    error_m = np.concatenate(errors_m)
    on_mesh = np.isfinite(error_m)
    return {
        "input": name,
        "frames": int(placed.sum()),
        "pose (cm)": f"{100 * np.median(np.linalg.norm(similarity * places_m - true_m, axis=1)):.1f}",
        "scale": f"{1 / similarity.scale - 1:+.1%}",
        "floor tilt": f"{np.degrees(np.arccos(up[1])):.2f}°",
        "floor height (cm)": f"{100 * ((similarity * middle_m)[1] - FLOOR_Y_M):+.1f}",
        "depth (cm)": f"{100 * np.median(error_m):.1f}",
        "pixels on the mesh": f"{on_mesh.mean():.0%}",
        "depth there (cm)": f"{100 * np.median(error_m[on_mesh]):.1f}",
    }


def models(kitchen: Path, work: Path) -> list[Row]:
    poses = kitchen / "reference" / "poses.txt"
    height = ("--camera-height", f"{np.median(read_poses(poses, FRAMES)[:, 1, 3]) - FLOOR_Y_M:.2f}")
    inputs = {
        "images, lens, poses": (kitchen, "--poses", poses),
        "images, lens": (kitchen, *height),
        "images alone": (kitchen / "images", *height),
    }
    return [scores(name, build(work / name, *words), kitchen) for name, words in inputs.items()]


def fixed_cameras(kitchen: Path, work: Path) -> list[Row]:
    """Each held-out frame is a fixed camera twice: with its lens, and without."""
    truth = read_poses(kitchen / "reference" / "poses.txt", FRAMES)
    withheld = np.abs(np.arange(FRAMES)[:, None] - _HELD_OUT).min(axis=1) <= _GAP
    np.savetxt(work / "poses.txt", np.where(withheld[:, None], np.nan, truth.reshape(-1, 16)))
    lenses, cameras = {"given": read_intrinsics(kitchen / "K.txt", SIZE).model_dump(mode="json"), "fitted": {}}, []
    for kind, lens in lenses.items():
        for frame in _HELD_OUT:
            (work / "rig" / f"{kind}{frame}").mkdir(parents=True)
            (work / "rig" / f"{kind}{frame}" / "0.jpg").symlink_to(kitchen / "images" / f"{frame:06d}.jpg")
            cameras.append({"frames": f"{kind}{frame}", "lens": dict(lens)})
    write_yaml(work / "rig" / "rig.yaml", {"fps": 1, "cameras": cameras})
    build(work / "located", kitchen, "--poses", work / "poses.txt", "--cameras", work / "rig")

    world_from_input = np.array(json.loads((work / "located" / "scene.json").read_text())["world_from_input"])
    found = {camera.pop("frames"): camera for camera in read_yaml(work / "located" / "rig.yaml")["cameras"]}
    rows: list[Row] = []
    for kind in lenses:
        errors = [
            Viewpoint(**camera).camera_from_world @ world_from_input @ truth[frame]
            for frame in _HELD_OUT
            if "rotation" in (camera := found[f"../rig/{kind}{frame}"])
        ]
        off_cm = [100 * np.linalg.norm(error[:3, 3]) for error in errors]
        off_deg = [np.degrees(np.linalg.norm(cv2.Rodrigues(error[:3, :3])[0])) for error in errors]
        rows.append(
            {
                "lens": kind,
                "located": f"{len(errors)} of {len(_HELD_OUT)}",
                "position, median (cm)": f"{np.median(off_cm):.1f}",
                "worst (cm)": f"{max(off_cm):.1f}",
                "direction, median": f"{np.median(off_deg):.2f}°",
                "worst": f"{max(off_deg):.2f}°",
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    kitchen = parser.parse_args().data.resolve() / "multiview" / "kitchen-scan"
    with TemporaryDirectory() as work:
        write_table(PAGE, "fixed cameras", fixed_cameras(kitchen, Path(work)))
        write_table(PAGE, "kitchen", models(kitchen, Path(work)))


if __name__ == "__main__":
    main()

"""A rig's simulation as a rig folder with its truth."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import write_yaml
from rgbdgpu.simulate.recording import (
    Progress,
    in_threads,
    is_mkv,
    stated,
    write_frame,
    write_image,
    write_truth,
    writing_anew,
)
from rgbdgpu.simulate.rig.color import ColorRigSimulation
from rgbdgpu.simulate.rig.depth import DepthRigSimulation
from rgbdgpu.simulate.triangles import triangulate, write_ply
from rgbdgpu.simulate.truth import Placed


def write_rig(
    simulation: ColorRigSimulation | DepthRigSimulation, folder: str | Path, progress: Progress = None
) -> None:
    """`rig.yaml` comes last, so the folder does not open as a rig until it is whole."""
    folder = Path(folder)
    if is_mkv(folder):
        raise UserError(f"{folder}: an MKV holds one camera, and a rig is a folder; choose a name without .mkv")
    with writing_anew(folder):
        write_truth(folder / "truth.csv", in_threads(partial(_film, simulation, folder), len(simulation)), progress)
        write_ply(folder / "mesh.ply", *triangulate(simulation.shop))
        write_yaml(folder / "site.yaml", stated(simulation.site))
        write_yaml(folder / "true-site.yaml", stated(simulation.site) | {"mesh": "mesh.ply"})
        if isinstance(simulation, DepthRigSimulation):
            for view, setup in zip(simulation.views, simulation.setups, strict=True):
                write_yaml(folder / view.name / "camera.yaml", stated(setup.camera))
        write_yaml(folder / "rig.yaml", _rig_file(simulation))


def _film(simulation: ColorRigSimulation | DepthRigSimulation, folder: Path, index: int) -> Sequence[Placed]:
    folders = [folder / view.name for view in simulation.views]
    if isinstance(simulation, DepthRigSimulation):
        depth = simulation.shot(index)
        for own, shot in zip(folders, depth.shots, strict=True):
            if shot:
                write_frame(own, shot.frame)
        return depth.people
    color = simulation.shot(index)
    for own, image in zip(folders, color.images, strict=True):
        write_image(own / f"{index:06d}.jpg", image)
    return color.people


def _rig_file(simulation: ColorRigSimulation | DepthRigSimulation) -> dict[str, Any]:
    if isinstance(simulation, DepthRigSimulation):
        cameras = [
            {"recording": view.name, "pose": setup.place._asdict() | dict(setup.pose)}
            | ({"offset_s": start_s} if start_s else {})
            for view, setup, start_s in zip(simulation.views, simulation.setups, simulation.starts_s, strict=True)
        ]
        return {"cameras": cameras}
    cameras = [{"frames": view.pop("name")} | view for view in map(stated, simulation.views)]
    return {"fps": simulation.fps, "cameras": cameras}

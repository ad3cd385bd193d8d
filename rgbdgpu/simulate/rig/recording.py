"""A rig's simulation as a rig folder with its truth."""

from collections.abc import Sequence
from pathlib import Path

from rgbdgpu.files import write_yaml
from rgbdgpu.simulate.recording import Progress, in_threads, stated, write_image, write_truth, writing_anew
from rgbdgpu.simulate.rig.color import ColorRigSimulation
from rgbdgpu.simulate.triangles import triangulate, write_ply
from rgbdgpu.simulate.truth import Placed


def write_rig(simulation: ColorRigSimulation, folder: str | Path, progress: Progress = None) -> None:
    """`rig.yaml` comes last, so the folder does not open as a rig until it is whole."""
    folder = Path(folder)

    def write(index: int) -> Sequence[Placed]:
        shot = simulation.shot(index)
        for view, image in zip(simulation.views, shot.images, strict=True):
            write_image(folder / view.name / f"{index:06d}.jpg", image)
        return shot.people

    with writing_anew(folder):
        write_truth(folder / "truth.csv", in_threads(write, len(simulation)), progress)
        write_ply(folder / "mesh.ply", *triangulate(simulation.shop))
        write_yaml(folder / "site.yaml", stated(simulation.site))
        write_yaml(folder / "true-site.yaml", stated(simulation.site) | {"mesh": "mesh.ply"})
        cameras = [{"frames": view.pop("name")} | view for view in map(stated, simulation.views)]
        write_yaml(folder / "rig.yaml", {"fps": simulation.fps, "cameras": cameras})

"""A simulation as a recording with its truth: an RGB-D folder, or an Azure Kinect MKV."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.files import replacing, write_yaml
from rgbdgpu.parallel import core_count, ordered_map
from rgbdgpu.simulate.mkv import MkvWriter
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.simulation import Simulation
from rgbdgpu.simulate.studio import Shot

_COLUMNS = ("frame", "track_id", "x_m", "y_m", "head_z_m", "posture", "scored")
_MOST_THREADS = 8


def settings_for(path: Path, settings: SimulateSettings) -> SimulateSettings:
    """An MKV can hold only an Azure Kinect's images."""
    return settings.replace(sensor="azure_kinect") if _is_mkv(path) else settings


def beside(path: Path, name: str) -> Path:
    """Where the recording's "truth.csv" or "true-site.yaml" goes."""
    return path.with_suffix(f".{name}") if _is_mkv(path) else path / name


def write_recording(simulation: Simulation, path: str | Path, progress: Callable[[], object] | None = None) -> None:
    """A name that ends in .mkv gives an MKV, and any other a folder. Neither opens as a recording until it is whole."""
    path = Path(path)
    try:
        _refuse_to_overwrite(path)
        truth_path = beside(path, "truth.csv")
        with replacing(truth_path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            truth = csv.writer(file, lineterminator="\n")
            truth.writerow(_COLUMNS)
            for shot in (_write_mkv if _is_mkv(path) else _write_folder)(simulation, path):
                truth.writerows(_truth_rows(shot))
                if progress:
                    progress()
        site = simulation.scene.site.model_dump(mode="json", exclude_defaults=True)
        write_yaml(beside(path, "true-site.yaml"), site | {"camera": simulation.pose.model_dump()})
        if not _is_mkv(path):
            write_yaml(path / "camera.yaml", simulation.camera.model_dump(mode="json", exclude_defaults=True))
    except OSError as error:
        cause = f"cannot write the recording ({error.strerror})"
        raise UserError(f"{path}: {cause}; choose a folder that you can write to, with free space") from None


def _is_mkv(path: Path) -> bool:
    return path.suffix.lower() == ".mkv"


def _refuse_to_overwrite(path: Path) -> None:
    if _is_mkv(path):
        for file in (path, beside(path, "truth.csv"), beside(path, "true-site.yaml")):
            if file.exists():
                raise UserError(f"{file}: exists; remove it, or choose another name")
    elif path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise UserError(f"{path}: exists and is not an empty folder; remove it, or choose another name")


def _write_folder(simulation: Simulation, folder: Path) -> Iterator[Shot]:
    def write(index: int) -> Shot:
        shot = simulation.shot(index)
        _write_image(folder / "depth" / f"{index:06d}.png", shot.frame.depth)
        if (color := shot.frame.load_color()) is not None:
            _write_image(folder / "color" / f"{index:06d}.jpg", color)
        return shot

    return ordered_map(write, range(len(simulation)), min(core_count(), _MOST_THREADS))


def _write_mkv(simulation: Simulation, path: Path) -> Iterator[Shot]:
    def film(index: int) -> tuple[Shot, bytes | None]:
        shot = simulation.shot(index)
        color = shot.frame.load_color()
        return shot, None if color is None else cv2.imencode(".jpg", color)[1].tobytes()

    camera = simulation.camera.replace(color=None) if simulation.scene.setup.light is None else simulation.camera
    with replacing(path) as draft, MkvWriter(draft, camera) as mkv:
        for shot, jpeg in ordered_map(film, range(len(simulation)), min(core_count(), _MOST_THREADS)):
            mkv.write(shot.frame.time_s, shot.frame.depth, jpeg)
            yield shot


def _truth_rows(shot: Shot) -> list[tuple[object, ...]]:
    index = shot.frame.index
    rows: list[tuple[object, ...]] = [
        (index, p.track_id, f"{p.x_m:.3f}", f"{p.y_m:.3f}", f"{p.head_z_m:.3f}", p.posture, int(p.scored))
        for p in sorted(shot.people, key=lambda person: person.track_id)
    ]
    return rows or [(index, *[""] * (len(_COLUMNS) - 1))]


def _write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())

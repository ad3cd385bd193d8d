"""A simulation as a recording with its truth: an RGB-D folder, or an Azure Kinect MKV."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import replacing, write_yaml
from rgbdgpu.core.frames import Frame
from rgbdgpu.core.parallel import core_count, ordered_map
from rgbdgpu.core.schema import Schema
from rgbdgpu.core.spreadsheet import by_column, write_csv
from rgbdgpu.simulate.mkv import MkvWriter
from rgbdgpu.simulate.settings import SimulateSettings
from rgbdgpu.simulate.simulation import Simulation
from rgbdgpu.simulate.studio import Shot
from rgbdgpu.simulate.triangles import triangulate, write_ply
from rgbdgpu.simulate.truth import Placed

_COLUMNS = ("frame", "track_id", "x_m", "y_m", "head_z_m", "posture", "scored")
_MOST_THREADS = 8

T = TypeVar("T")
Progress = Callable[[], object] | None


def settings_for(path: Path, settings: SimulateSettings) -> SimulateSettings:
    """An MKV can hold only an Azure Kinect's images."""
    return settings.replace(sensor="azure_kinect") if is_mkv(path) else settings


def beside(path: Path, name: str) -> Path:
    """Where the recording's "truth.csv", "true-site.yaml" or "mesh.ply" goes."""
    return path.with_suffix(f".{name}") if is_mkv(path) else path / name


def write_recording(simulation: Simulation, path: str | Path, progress: Progress = None, mesh: bool = False) -> None:
    """A name that ends in .mkv gives an MKV, and any other a folder. Neither opens as a recording until it is whole."""
    path = Path(path)
    with writing_anew(path, simulation.scene.truth):
        shots = (_write_mkv if is_mkv(path) else _write_folder)(simulation, path)
        write_truth(beside(path, "truth.csv"), (shot.people for shot in shots), progress)
        for name, rows in simulation.scene.truth.items():
            if rows:
                write_csv(beside(path, name), [by_column(list(rows[0]), rows)], for_programs=True)
        site = stated(simulation.scene.site) | {"camera": simulation.pose.model_dump()}
        if mesh:
            write_ply(beside(path, "mesh.ply"), *triangulate(simulation.scene.setup.shop))
            site["mesh"] = beside(path, "mesh.ply").name
        write_yaml(beside(path, "true-site.yaml"), site)
        if not is_mkv(path):
            write_yaml(path / "camera.yaml", stated(simulation.camera))


def stated(document: Schema) -> dict[str, Any]:
    return document.model_dump(mode="json", exclude_defaults=True)


def write_truth(path: Path, frames: Iterable[Sequence[Placed]], progress: Progress) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        truth = csv.writer(file, lineterminator="\n")
        truth.writerow(_COLUMNS)
        for index, people in enumerate(frames):
            truth.writerows(_truth_rows(index, people))
            if progress:
                progress()


def write_frame(folder: Path, frame: Frame) -> None:
    write_image(folder / "depth" / f"{frame.index:06d}.png", frame.depth)
    if (color := frame.load_color()) is not None:
        write_image(folder / "color" / f"{frame.index:06d}.jpg", color)


def in_threads(film: Callable[[int], T], frames: int) -> Iterator[T]:
    return ordered_map(film, range(frames), min(core_count(), _MOST_THREADS))


@contextmanager
def writing_anew(path: Path, sidecars: Iterable[str] = ()) -> Iterator[None]:
    try:
        _refuse_to_overwrite(path, sidecars)
        yield
    except OSError as error:
        cause = f"cannot write the recording ({error.strerror})"
        raise UserError(f"{path}: {cause}; choose a folder that you can write to, with free space") from None


def is_mkv(path: Path) -> bool:
    return path.suffix.lower() == ".mkv"


def _refuse_to_overwrite(path: Path, sidecars: Iterable[str]) -> None:
    if is_mkv(path):
        for file in (path, *(beside(path, name) for name in ("truth.csv", "true-site.yaml", "mesh.ply", *sidecars))):
            if file.exists():
                raise UserError(f"{file}: exists; remove it, or choose another name")
    elif path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise UserError(f"{path}: exists and is not an empty folder; remove it, or choose another name")


def _write_folder(simulation: Simulation, folder: Path) -> Iterator[Shot]:
    def write(index: int) -> Shot:
        shot = simulation.shot(index)
        write_frame(folder, shot.frame)
        return shot

    return in_threads(write, len(simulation))


def _write_mkv(simulation: Simulation, path: Path) -> Iterator[Shot]:
    def film(index: int) -> tuple[Shot, bytes | None]:
        shot = simulation.shot(index)
        color = shot.frame.load_color()
        return shot, None if color is None else cv2.imencode(".jpg", color)[1].tobytes()

    camera = simulation.camera.replace(color=None) if simulation.scene.setup.light is None else simulation.camera
    with replacing(path) as draft, MkvWriter(draft, camera) as mkv:
        for shot, jpeg in in_threads(film, len(simulation)):
            mkv.write(shot.frame.time_s, shot.frame.depth, jpeg)
            yield shot


def _truth_rows(index: int, people: Sequence[Placed]) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = [
        (index, p.track_id, f"{p.x_m:.3f}", f"{p.y_m:.3f}", f"{p.head_z_m:.3f}", p.posture, int(p.scored))
        for p in sorted(people, key=lambda person: person.track_id)
    ]
    return rows or [(index, *[""] * (len(_COLUMNS) - 1))]


def write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())

"""A simulation as an RGB-D folder with its truth."""

import csv
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.files import write_yaml
from rgbdgpu.parallel import core_count, ordered_map
from rgbdgpu.simulate.simulation import Simulation

_COLUMNS = ("frame", "track_id", "x_m", "y_m", "head_z_m", "posture", "scored")
_MOST_THREADS = 8


def write_recording(simulation: Simulation, folder: str | Path, progress: Callable[[], object] | None = None) -> None:
    """`camera.yaml` comes last, so that a folder left unfinished does not open as a recording."""
    folder = Path(folder)
    try:
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise UserError(f"{folder}: exists and is not an empty folder; remove it, or choose another name")
        folder.mkdir(parents=True, exist_ok=True)
        write_frame, threads = partial(_write_frame, simulation, folder), min(core_count(), _MOST_THREADS)
        with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as file:
            truth = csv.writer(file, lineterminator="\n")
            truth.writerow(_COLUMNS)
            for rows in ordered_map(write_frame, range(len(simulation)), threads):
                truth.writerows(rows)
                if progress:
                    progress()
        site = simulation.scene.site.model_dump(mode="json", exclude_defaults=True)
        write_yaml(folder / "true-site.yaml", site | {"camera": simulation.pose.model_dump()})
        write_yaml(folder / "camera.yaml", simulation.camera.model_dump(mode="json", exclude_defaults=True))
    except OSError as error:
        cause = f"cannot write the recording ({error.strerror})"
        raise UserError(f"{folder}: {cause}; choose a folder that you can write to, with free space") from None


def _write_frame(simulation: Simulation, folder: Path, index: int) -> list[tuple[object, ...]]:
    """Gives the frame's rows of truth."""
    shot = simulation.shot(index)
    _write_image(folder / "depth" / f"{index:06d}.png", shot.frame.depth)
    if (color := shot.frame.load_color()) is not None:
        _write_image(folder / "color" / f"{index:06d}.jpg", color)
    rows: list[tuple[object, ...]] = [
        (index, p.track_id, f"{p.x_m:.3f}", f"{p.y_m:.3f}", f"{p.head_z_m:.3f}", p.posture, int(p.scored))
        for p in sorted(shot.people, key=lambda person: person.track_id)
    ]
    return rows or [(index, *[""] * (len(_COLUMNS) - 1))]


def _write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())

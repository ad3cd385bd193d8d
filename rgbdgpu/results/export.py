"""A run's tracks in the formats that other tools read."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rgbdgpu.core.files import replacing
from rgbdgpu.core.moves import Move
from rgbdgpu.core.spreadsheet import Table, by_column, write_csv
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.results.run import TRACKS_FILE, Run, RunInfo

Format = Literal["csv", "mot", "pedpy"]
_BODY_HALF_WIDTH_M = 0.2


def export(run: Run, path: Path, kind: Format, moving_only: bool = False) -> Path | None:
    """Missing rows must not be read as an empty shop, so any unobserved time goes to a second file, which is given."""
    info = run.info

    def parts() -> Iterator[pd.DataFrame]:
        return (part[~part["static"]] if moving_only else part for part in run.parts(TRACKS_FILE))

    if kind == "csv":
        write_csv(path, (_timed(part, info) for part in parts()), for_programs=True)
    elif kind == "pedpy":
        _write(path, _pedpy(parts(), info), " ", f"# framerate: {info.fps}\n# id frame x/m y/m z/m\n")
    elif info.views:
        for number, file in enumerate(view_files(info, path)):
            _write(file, (_mot_in_view(part, info, number) for part in parts()))
        _write(path, (_mot(part, [-1] * 4) for part in parts()))
    else:
        _write(path, (_mot_in_color(part, info) for part in parts()))
    unseen = [gap.model_dump(exclude={"reason"}) for gap in info.gaps if gap.unobserved]
    return write_gaps(path, [by_column(list(unseen[0]), unseen)] if unseen else [])


def write_gaps(path: Path, tables: Sequence[Table]) -> Path | None:
    """Beside the export at `path`."""
    if tables:
        write_csv(gaps_file(path), tables, for_programs=True)
        return gaps_file(path)
    if _holds_gaps(gaps_file(path)):
        gaps_file(path).unlink()  # An earlier export's would be read as this one's.
    return None


def gaps_file(path: Path) -> Path:
    return path.with_suffix(".gaps.csv")


def _holds_gaps(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(100).startswith((b"frame,time_s,stream,kind,", b"place,start,end,start_s,"))


def view_files(info: RunInfo, path: Path) -> list[Path]:
    """Where a rig's boxes go, as MOTChallenge's format holds those of one camera only."""
    return [path.with_suffix(f".cam{number}{path.suffix}") for number in range(len(info.views))]


def _write(path: Path, tables: Iterator[pd.DataFrame], sep: str = ",", title: str = "") -> None:
    """Another tool's own format."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(title)
        for table in tables:
            table.to_csv(file, sep=sep, header=False, index=False, float_format="%.3f", lineterminator="\n")


def _timed(tracks: pd.DataFrame, info: RunInfo) -> pd.DataFrame:
    if info.start_time is None:
        return tracks
    return tracks.assign(time=pd.Timestamp(info.start_time) + pd.to_timedelta(tracks["time_s"], unit="s"))


def _pedpy(parts: Iterator[pd.DataFrame], info: RunInfo) -> Iterator[pd.DataFrame]:
    """PedPy takes time from the frame number, so frames are counted by the clock: dropped ones leave a hole."""
    latest = pd.DataFrame()
    for part in parts:
        ticks = part.assign(frame=(part["time_s"] * info.fps).round().astype(int))
        rows = pd.concat([latest, ticks[["track_id", "frame", "x_m", "y_m", "height_m"]]])
        rows = rows.drop_duplicates(["track_id", "frame"])
        yield rows[len(latest) :]
        latest = rows[rows["frame"] == rows["frame"].max()]


def _mot(tracks: pd.DataFrame, box: Sequence[ArrayLike]) -> pd.DataFrame:
    columns = [tracks["frame"] + 1, tracks["track_id"], *box, 1, tracks["x_m"], tracks["y_m"], 0]
    return pd.DataFrame(dict(enumerate(columns)))


def _mot_in_color(tracks: pd.DataFrame, info: RunInfo) -> pd.DataFrame:
    lens, bodies_m = info.rgbd.color_lens, _bodies_m(tracks, info.pose.world_from_camera, info.moves)
    return _mot(tracks, _box(lens, transform(lens.color_from_depth, bodies_m)))


def _mot_in_view(tracks: pd.DataFrame, info: RunInfo, number: int) -> pd.DataFrame:
    """Only those who have some of their vertical axis in that camera's image."""
    view = info.views[number]
    bodies_m = _bodies_m(tracks, view.world_from_camera, [move for move in info.moves if move.view == number])
    axes_m = np.linspace(bodies_m[:, ::2].mean(axis=1), bodies_m[:, 1::2].mean(axis=1), 9)
    shown = Viewpoint.at(view.name, view.lens, np.eye(4)).sees(axes_m).any(axis=0)
    return _mot(tracks[shown], _box(view.lens, bodies_m[shown]))


def _bodies_m(tracks: pd.DataFrame, world_from_camera: np.ndarray, moves: Sequence[Move]) -> np.ndarray:
    """The corners (n, 8, 3) of upright bodies, low and high in turn, in the frame of the camera as it then hung."""
    half = _BODY_HALF_WIDTH_M
    corners = np.array(list(product((-half, half), (-half, half), (0, 1))))
    x_m, y_m, height_m = tracks[["x_m", "y_m", "height_m"]].to_numpy(float).T[..., None]
    bodies_m = np.stack([x_m + corners[:, 0], y_m + corners[:, 1], height_m * corners[:, 2]], axis=-1)
    mounts = [world_from_camera, *(move.mount.world_from_camera for move in moves)]
    holding = np.searchsorted([move.frame for move in moves], tracks["frame"], "right")
    for index in np.unique(holding):
        bodies_m[holding == index] = transform(np.linalg.inv(mounts[index]), bodies_m[holding == index])
    return bodies_m


def _box(lens: Lens, bodies_m: np.ndarray) -> list[np.ndarray]:
    """Left, top, width and height, in pixels from 1. It holds hidden parts too, as far as the image goes."""
    # What lies outside the lens's view is drawn in to its rim.
    depths_m = np.maximum(bodies_m[..., 2], np.linalg.norm(bodies_m[..., :2], axis=-1) / np.sqrt(lens.widest_r2()))
    pixels = lens.project(np.dstack([bodies_m[..., :2], depths_m])).clip(0, (lens.width - 1, lens.height - 1))
    return [*(pixels.min(axis=1) + 1).T, *np.ptp(pixels, axis=1).T]

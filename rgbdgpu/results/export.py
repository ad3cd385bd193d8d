"""A run's tracks in the formats that other tools read."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from rgbdgpu.files import replacing
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.watch import Mount
from rgbdgpu.results.run import TRACKS_FILE, Run, RunInfo

Format = Literal["csv", "mot", "pedpy"]
_BODY_HALF_WIDTH_M = 0.2


def export(run: Run, path: Path, kind: Format, moving_only: bool = False) -> Path | None:
    """Missing rows must not be read as an empty shop, so any unobserved time goes to a second file, which is given."""
    info = run.info
    parts = (part[~part["static"]] if moving_only else part for part in run.parts(TRACKS_FILE))
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        if kind == "pedpy":
            file.write(f"# framerate: {info.fps}\n# id frame x/m y/m z/m\n")
        tables = _pedpy(parts, info) if kind == "pedpy" else ((_csv if kind == "csv" else _mot)(p, info) for p in parts)
        for number, table in enumerate(tables):
            options = {"sep": " " if kind == "pedpy" else ",", "header": kind == "csv" and number == 0}
            table.to_csv(file, index=False, float_format="%.3f", lineterminator="\n", **options)
    if unseen := [gap.model_dump(exclude={"reason"}) for gap in info.gaps if gap.stream != "color"]:
        with replacing(gaps_file(path)) as draft:
            pd.DataFrame(unseen).convert_dtypes().to_csv(draft, index=False)
        return gaps_file(path)
    gaps_file(path).unlink(missing_ok=True)  # An earlier export's would be read as this one's.
    return None


def gaps_file(path: Path) -> Path:
    return path.with_suffix(".gaps.csv")


def _csv(tracks: pd.DataFrame, info: RunInfo) -> pd.DataFrame:
    if info.start_time is None:
        return tracks
    times = pd.Timestamp(info.start_time) + pd.to_timedelta(tracks["time_s"], unit="s")
    return tracks.assign(time=[time.isoformat(timespec="milliseconds") for time in times])


def _pedpy(parts: Iterator[pd.DataFrame], info: RunInfo) -> Iterator[pd.DataFrame]:
    """PedPy takes time from the frame number, so frames are counted by the clock: dropped ones leave a hole."""
    latest = pd.DataFrame()
    for part in parts:
        ticks = part.assign(frame=(part["time_s"] * info.fps).round().astype(int))
        rows = pd.concat([latest, ticks[["track_id", "frame", "x_m", "y_m", "height_m"]]])
        rows = rows.drop_duplicates(["track_id", "frame"])
        yield rows[len(latest) :]
        latest = rows[rows["frame"] == rows["frame"].max()]


def _mot(tracks: pd.DataFrame, info: RunInfo) -> pd.DataFrame:
    """Frames and pixels count from 1. A box holds an upright body, hidden parts too, as far as the image goes."""
    lens, half = info.rgbd.color_lens, _BODY_HALF_WIDTH_M
    corners = np.array(list(product((-half, half), (-half, half), (0, 1))))
    x_m, y_m, height_m = tracks[["x_m", "y_m", "height_m"]].to_numpy(float).T[..., None]
    bodies_m = np.stack([x_m + corners[:, 0], y_m + corners[:, 1], height_m * corners[:, 2]], axis=-1)
    mounts = [Mount(pose=info.pose), *(move.mount for move in info.moves)]
    holding = np.searchsorted([move.frame for move in info.moves], tracks["frame"], "right")
    for index in np.unique(holding):
        color_from_world = lens.color_from_depth @ np.linalg.inv(mounts[index].world_from_camera)
        bodies_m[holding == index] = transform(color_from_world, bodies_m[holding == index])
    # What lies outside the lens's view is drawn in to its rim.
    widest = np.sqrt(lens.widest_r2())
    bodies_m[..., 2] = np.maximum(bodies_m[..., 2], np.linalg.norm(bodies_m[..., :2], axis=-1) / widest)
    pixels = lens.project(bodies_m).clip(0, (lens.width - 1, lens.height - 1))
    corner, size = pixels.min(axis=1), np.ptp(pixels, axis=1)
    columns = [tracks["frame"] + 1, tracks["track_id"], *(corner + 1).T, *size.T, 1, tracks["x_m"], tracks["y_m"], 0]
    return pd.DataFrame(dict(enumerate(columns)))

"""Track recordings into a folder, with a progress bar and a short summary of each."""

import hashlib
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq
from tqdm import tqdm

from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.config import Settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.pipeline import Pipeline
from rgbdgpu.results.run import TRACKS_FILE, Run
from rgbdgpu.track import TrackedFrame


def progress_bar(label: str, total: int, unit: str = "frames") -> tqdm:
    return tqdm(desc=label, total=total, unit=f" {unit}", leave=False, disable=None)


def announced_backend(settings: Settings) -> Backend:
    backend = open_backend(settings.backend)
    print(f"backend: {backend.description}", flush=True)
    return backend


def describe_pose(pose: Pose) -> str:
    return f"height {pose.height_m:.2f} m, down {pose.down_deg:.1f}°, roll {pose.roll_deg:.1f}°"


def track_all(paths: Sequence[Path], settings: Settings, out: Path, site: Path | None, overwrite: bool) -> None:
    """One bad recording does not stop the others."""
    backend, names, failures = announced_backend(settings), _run_names(paths), 0
    for path, name in names.items():
        try:
            track_one(Pipeline(path, settings, site, backend), out / name, overwrite)
        except UserError as error:
            if len(names) == 1:
                raise
            print(f"error: {error}", file=sys.stderr)
            failures += 1
    if failures:
        raise UserError(f"{failures} of {len(names)} recordings failed")


def track_one(pipeline: Pipeline, folder: Path, overwrite: bool) -> Run:
    speed = "already tracked with these settings"

    def watched(frames: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        nonlocal speed
        started_s, count = time.perf_counter(), 0
        with progress_bar(folder.name, len(pipeline.recording)) as bar:
            for frame in frames:
                count += 1
                bar.update(frame.frame + 1 - bar.n)
                yield frame
        speed = f"{count / (time.perf_counter() - started_s):.0f} frames/s"

    run = pipeline.save(folder, overwrite, watched)
    info, tracks = run.info, _count_tracks(run)
    source = f"floor found, residual {100 * pipeline.floor.residual_m:.1f} cm" if pipeline.floor else "from the site"
    print(f"{folder.name}: {info.frames_read} frames ({info.frames / info.camera.fps:.1f} s), {speed}")
    print(f"  camera   {describe_pose(pipeline.pose)} ({source})")
    print(f"  tracks   {tracks[False]} moving, {tracks[True]} static")
    for stream, fate in (("depth", "skipped "), ("color", "no colour")):
        if gaps := [gap for gap in info.gaps if gap.stream == stream]:
            print(f"  {fate} {len(gaps)} of {info.frames} frames, listed in run.json; first: {gaps[0].reason}")
    print(f"  run      {folder}", flush=True)
    return run


def _count_tracks(run: Run) -> Counter[bool]:
    """How many tracks are static, and how many are not."""
    static: dict[int, bool] = {}
    with pq.ParquetFile(run.path / TRACKS_FILE) as table:
        for batch in table.iter_batches(columns=["track_id", "static"]):
            static.update(zip(*batch.to_pydict().values(), strict=True))
    return Counter(static.values())


def _run_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Each recording once, under its folder's name. Names that clash get a suffix that depends only on the path."""
    unique = {path.resolve(): path for path in paths}
    names = {real: real.name if path.name in ("", "..") else path.name for real, path in unique.items()}
    uses = Counter(name.lower() for name in names.values())
    return {
        unique[real]: f"{name}-{hashlib.sha256(bytes(real)).hexdigest()[:6]}" if uses[name.lower()] > 1 else name
        for real, name in names.items()
    }

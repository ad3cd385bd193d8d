"""Track recordings into a folder, with a progress bar and a short summary of each."""

import hashlib
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.config import Settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.pipeline import Pipeline
from rgbdgpu.results.run import Run


def progress_bar(label: str, total: int, unit: str = "frames") -> tqdm:
    return tqdm(desc=label, total=total, unit=f" {unit}", leave=False, disable=None)


def announced_backend(settings: Settings) -> Backend:
    backend = open_backend(settings.backend, settings.threads)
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
    first: int | None = None
    with progress_bar(folder.name, len(pipeline.recording)) as bar:
        started_s = time.perf_counter()

        def advance(frame: int) -> None:
            nonlocal first
            first = frame if first is None else first
            bar.update(frame + 1 - bar.n)

        run = pipeline.save(folder, overwrite, advance)
    pace = "already tracked with these settings"
    if first is not None:
        pace = f"{(run.info.frames_read - first) / (time.perf_counter() - started_s):.0f} frames/s"
    print(summary(run, pace), flush=True)
    return run


def summary(run: Run, pace: str) -> str:
    info = run.info
    found = (
        "from the site"
        if info.floor_residual_m is None
        else f"floor found, residual {100 * info.floor_residual_m:.1f} cm"
    )
    lines = [("camera", f"{describe_pose(info.site.camera)} ({found})")] if info.site.camera else []
    if info.moves:
        lines.append(
            ("knocked", f"at {info.moves[0].time_s:.1f} s; the camera was followed, and run.json has its moves")
        )
    lines.append(("tracks", f"{info.moving_tracks} moving, {info.static_tracks} static"))
    for label, in_color in (("unseen", False), ("no colour", True)):
        if gaps := [gap for gap in info.gaps if (gap.stream == "color") == in_color]:
            worst = max(gaps, key=lambda gap: gap.duration_s)
            total_s = sum(gap.duration_s for gap in gaps)
            lines.append((label, f"{total_s:.1f} s, listed in run.json; most from frame {worst.frame}: {worst.reason}"))
    lines.append(("run", str(run.path)))
    head = f"{run.path.name}: {info.frames_read} frames ({info.duration_s:.1f} s), {pace}"
    return "\n".join([head, *(f"  {label:10}{text}" for label, text in lines)])


def _run_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Each recording once, under its folder's name. Names that clash get a suffix that depends only on the path."""
    unique = {path.resolve(): path for path in paths}
    names = {real: real.name if path.name in ("", "..") else path.name for real, path in unique.items()}
    uses = Counter(name.lower() for name in names.values())
    return {
        unique[real]: f"{name}-{hashlib.sha256(bytes(real)).hexdigest()[:6]}" if uses[name.lower()] > 1 else name
        for real, name in names.items()
    }

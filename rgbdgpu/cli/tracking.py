"""Track recordings into a folder, with a progress bar and a short summary of each."""

import time
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from rgbdgpu.api import Pipeline
from rgbdgpu.batch.inputs import Input
from rgbdgpu.batch.names import run_folders
from rgbdgpu.batch.summary import checked, has_summary, save_summary, summary_row
from rgbdgpu.batch.task import Outcome, Task, scores
from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.core.errors import printable
from rgbdgpu.geometry.site import read_site
from rgbdgpu.results.run import Run
from rgbdgpu.results.store import has_checkpoint


def progress_bar(label: str, total: int, unit: str = "frames") -> tqdm:
    return tqdm(desc=label, total=total, unit=f" {unit}", leave=False, disable=None)


def announced_backend(settings: Settings) -> Backend:
    announce(backend := open_backend(settings.backend, settings.threads))
    return backend


def announce(backend: Backend) -> None:
    print(f"backend: {backend.description}", flush=True)


def track_all(
    inputs: Sequence[Input], overrides: Sequence[str], out: Path, site: Path | None, overwrite: bool, multirun: bool
) -> None:
    """What only batches and sweeps need is imported late, so that one recording starts quickly."""
    settings = None if multirun else load_settings(*overrides)
    if settings and len(inputs) == 1 and not settings.batch.scheduler:
        _track_alone(Task(inputs[0], run_folders(inputs, out)[0], settings, site, overwrite))
        return
    inputs, out, site = [given.absolute() for given in inputs], out.absolute(), site and site.absolute()
    if site:
        read_site(site)  # A faulty one fails once, not for each recording.
    if settings:
        from rgbdgpu.batch.batch import track_batch

        places = zip(inputs, run_folders(inputs, out), strict=True)
        track_batch([Task(*place, settings, site, overwrite) for place in places], out)
    else:
        from rgbdgpu.batch.sweep import run_sweep

        run_sweep(inputs, overrides, out, site, overwrite)


def _track_alone(task: Task) -> None:
    pipeline, out = (
        Pipeline(task.input.open(task.settings.source, task.site), task.settings, task.site),
        task.folder.parent,
    )
    announce(pipeline.backend)
    run = track_one(pipeline, task.folder, task.overwrite, keep_others=True)
    if scored := scores(run, task):
        figures = ", ".join(f"{name} {score:.3f}" for name, score in scored.items() if score is not None)
        print(f"  {'scores':10}{figures or 'none: nobody in the truth is scored'}")
    if has_summary(out):
        save_summary(out, [summary_row(task, Outcome("tracked", run.info, scored))])


def track_one(pipeline: Pipeline, folder: Path, overwrite: bool, keep_others: bool = False) -> Run:
    first: int | None = None
    resuming = not overwrite and has_checkpoint(folder)
    with progress_bar(folder.name, len(pipeline.source)) as bar:
        started_s = time.perf_counter()

        def advance(frame: int) -> None:
            nonlocal first
            first = frame if first is None else first
            bar.update(frame + 1 - bar.n)

        run = pipeline.save(folder, overwrite, advance, keep_others)
    pace = "already tracked with these settings"
    if first is not None:
        pace = f"{(run.info.frames_read - first) / (time.perf_counter() - started_s):.0f} frames/s"
        pace += ", carried on from its last save" if resuming else ""
    print(summary(run, pace, pipeline.source.notes, pipeline.source.assumptions), flush=True)
    return run


def summary(run: Run, pace: str, notes: Sequence[str] = (), assumptions: Sequence[str] = ()) -> str:
    info = run.info
    residual_m = info.floor_residual_m
    found = "from the site" if residual_m is None else f"floor found, residual {100 * residual_m:.1f} cm"
    heights = ", ".join(f"{view.position_m[2]:.1f}" for view in info.views)
    rig = f"{len(info.views)} {'cameras' if len(info.views) > 1 else 'camera'}, {heights} m high"
    cameras = ("rig", rig) if info.views else ("camera", f"{info.pose} ({found})")
    lines = [("site", info.site_file), ("mesh", info.site.mesh), cameras, ("check", checked(info))]
    if measured := [
        view.name for view, own in zip(info.views, info.placements, strict=False) if own.basis == "measured"
    ]:
        doubt = f"± {100 * max(own.uncertainty.position_m for own in info.placements if own.uncertainty):.0f} cm"
        lines.append(("placed", f"{', '.join(measured)} by shared people, to {doubt}; 'rgbdgpu calibrate' saves that"))
    if offsets := [
        f"{v.name} {own.offset_s:+.2f} s" for v, own in zip(info.views, info.placements, strict=False) if own.offset_s
    ]:
        lines.append(("clocks", ", ".join(offsets)))
    lines += [("series", note) for note in notes] + [("assumed", note) for note in assumptions]
    if info.zone_is_assumed and info.start_time:
        zone = "by its name, in this computer's time zone; if the camera's is another, give the site a time_zone"
        lines.append(("start", f"{info.start_time.isoformat(' ')} {zone}"))
    if info.moves:
        when = f"at {info.moves[0].time_s:.1f} s" if info.moves[0].frame else "before this run"
        lines.append(("knocked", f"{when}; the camera was located, and run.json has its moves"))
    hint = "; a track needs about a second" if info.duration_s < 1 else ""
    if info.site.area and not (hint or info.moving_tracks or info.static_tracks):
        hint = "; if people were there, check the site's area"
    lines.append(("tracks", f"{info.moving_tracks} moving, {info.static_tracks} static{hint}"))
    for label, streams in (("unseen", ("depth", "camera")), ("no colour", ("color",)), ("view lost", ("view",))):
        if gaps := [gap for gap in info.gaps if gap.stream in streams]:
            worst = max(gaps, key=lambda gap: gap.duration_s)
            total_s = sum(gap.duration_s for gap in gaps)
            lines.append((label, f"{total_s:.1f} s, listed in run.json; most from frame {worst.frame}: {worst.reason}"))
    if info.growing:
        lines.append(("unfinished", "the recording is still being written; track it again later for the rest"))
    lines.append(("run", str(run.path)))
    frames = "frame" if info.frames_read == 1 else "frames"
    head = f"{run.path.name}: {info.frames_read} {frames} ({info.duration_s:.1f} s), {pace}"
    return printable("\n".join([head, *(f"  {label:10}{text}" for label, text in lines if text)]))

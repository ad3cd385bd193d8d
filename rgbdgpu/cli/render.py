"""The `render` command."""

import sys
from argparse import Namespace
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from rgbdgpu.analytics.analysis import analyze
from rgbdgpu.analytics.chains import CountedRun
from rgbdgpu.analytics.frames import site_file
from rgbdgpu.analytics.sites import floor_plan_now
from rgbdgpu.cli.outputs import check_output
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.results.render.footage import refuse_other_footage
from rgbdgpu.results.render.video import render_video
from rgbdgpu.results.run import Run
from rgbdgpu.sources import Source, SourceSettings, open_source


def render(arguments: Namespace) -> None:
    chosen, run = load_settings(*arguments.overrides), Run(arguments.paths[0])
    run.require_whole()
    check_output(arguments.output, arguments.overwrite, inputs=[arguments.recording or Path(run.info.input)])
    source = footage_of(run, arguments.recording)
    plan = floor_plan_now(run, arguments.site or site_file(run) or source.site_file, chosen.watch)
    run.info = run.info.replace(site=run.info.site.replace(floor_plan=plan))
    render_run(run, source, arguments.output, chosen, arguments.site)


def footage_of(run: Run, recording: Path | None) -> Source:
    """A mesh that has moved with the recording is found again, and noted in `run`."""
    info = run.info
    if not (recording or Path(info.input).exists()):
        if info.live:
            raise UserError(f"{run.path}: a live run keeps no images; 'rgbdgpu report' shows its paths")
        raise UserError(f"{info.input}: the run's recording is no longer there; give its place with --recording")
    source = open_source(recording or info.input, SourceSettings.parse(info.config["source"], run.path), info.site)
    source.set_offsets([own.offset_s for own in info.placements])
    refuse_other_footage(run, source)
    if (mesh := info.site.mesh) and not mesh.is_file():
        moved = source.path / mesh.name
        if moved.is_file():
            run.info = info.replace(site=info.site.replace(mesh=moved))
        else:
            print(f"{mesh} is no longer there, so the plan shows no mesh", file=sys.stderr)
    return source


def render_run(run: Run, source: Source, path: Path, chosen: Settings, site: Path | None = None) -> None:
    """With the report's zones, lines and counts. Where there can be no report, with the lines as tracked."""
    crossings, info = {}, run.info
    try:
        (place,) = analyze(run, chosen.analytics, chosen.watch, site).places
    except UserError as error:
        if site:
            raise
        print(f"warning: the video has no counts: {error}", file=sys.stderr)
    else:
        run = with_drawing(run, place.summaries[0])
        counted = [line for line in place.lines if place.observed_at("line", line).total_s]
        crossings = {line: place.crossings[place.crossings["line"] == line] for line in counted}
    share = (min(chosen.render.end_s or np.inf, info.duration_s) - chosen.render.start_s) / info.duration_s
    progress = partial(
        tqdm, desc="render", total=round(share * info.frames_read), unit=" frames", leave=False, disable=None
    )
    render_video(run, source, path, chosen.render, progress, crossings)
    print(f"video: {path}")


def with_drawing(run: Run, counted: CountedRun) -> Run:
    """The run with the zones and lines that it is counted with, in its own frame."""
    info, site = run.info, counted.site

    def carried(shapes: dict) -> dict:
        if not info.outline:
            return shapes
        own, theirs = info.mount, counted.info.mount
        return {name: own.to_world(theirs.from_world(np.array(xy_m))).tolist() for name, xy_m in shapes.items()}

    drawing = {name: getattr(site, name) for name in ("doors", "staff_zones", "queues")}
    drawn = copy(run)
    drawn.info = info.replace(site=info.site.replace(**drawing, zones=carried(site.zones), lines=carried(site.lines)))
    return drawn

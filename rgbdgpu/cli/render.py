"""The `render` command."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from tqdm import tqdm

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
    info = run.info
    run.require_whole()
    path = arguments.recording or Path(info.input)
    check_output(arguments.output, arguments.overwrite, inputs=[path])
    if not (arguments.recording or Path(info.input).exists()):
        if info.live:
            raise UserError(f"{run.path}: a live run keeps no images; 'rgbdgpu report' shows its paths")
        raise UserError(f"{info.input}: the run's recording is no longer there; give its place with --recording")
    source = open_source(path, SourceSettings.parse(info.config["source"], run.path), info.site)
    source.set_offsets([own.offset_s for own in info.placements])
    refuse_other_footage(run, source)
    if (mesh := info.site.mesh) and not mesh.is_file():
        moved = source.path / mesh.name
        if moved.is_file():
            run.info = info.replace(site=info.site.replace(mesh=moved))
        else:
            print(f"{mesh} is no longer there, so the plan shows no mesh", file=sys.stderr)
    plan = floor_plan_now(run, site_file(run) or source.site_file, chosen.watch)
    run.info = run.info.replace(site=run.info.site.replace(floor_plan=plan))
    render_run(run, source, arguments.output, chosen)


def render_run(run: Run, source: Source, path: Path, chosen: Settings) -> None:
    progress = partial(tqdm, desc="render", total=run.info.frames_read, unit=" frames", leave=False, disable=None)
    render_video(run, source, path, chosen.render, progress)
    print(f"video: {path}")

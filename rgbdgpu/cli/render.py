"""The `render` command."""

import sys
from argparse import Namespace
from pathlib import Path

from rgbdgpu.cli.commands import render_run
from rgbdgpu.cli.outputs import check_output
from rgbdgpu.config import load_settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.results.run import Run, RunInfo
from rgbdgpu.sources import Recording, Source, SourceSettings, open_source
from rgbdgpu.sources.rig import ColorRig, DepthRig


def render(arguments: Namespace) -> None:
    chosen, run = load_settings(*arguments.overrides), Run(arguments.paths[0])
    info = run.info
    check_output(arguments.output, arguments.overwrite)
    if not (arguments.recording or Path(info.input).exists()):
        if info.live:
            raise UserError(f"{run.path}: a live run keeps no images; 'rgbdgpu report' shows its paths")
        raise UserError(f"{info.input}: the run's recording is no longer there; give its place with --recording")
    source = open_source(arguments.recording or info.input, SourceSettings.parse(info.config["source"], run.path))
    # A file's length is only an estimate until it has been read.
    if not _same_cameras(source, info) or not 0.9 * info.frames <= len(source) <= info.frames:
        raise UserError(f"{source.path} is not the recording of {run.path}: the camera or the length differs")
    if (mesh := info.site.mesh) and not mesh.is_file():
        moved = source.path / mesh.name
        if moved.is_file():
            run.info = info.replace(site=info.site.replace(mesh=moved))
        else:
            print(f"{mesh} is no longer there, so the plan shows no mesh", file=sys.stderr)
    render_run(run, source, arguments.output, chosen)


def _same_cameras(source: Source, info: RunInfo) -> bool:
    if isinstance(source, DepthRig):
        pairs = zip(source.recordings, info.views, strict=True)
        return len(source.recordings) == len(info.views) and all(
            Viewpoint.at(view.name, recording.camera.depth, view.camera_from_world) == view for recording, view in pairs
        )
    if isinstance(source, ColorRig):
        return tuple(source.views) == info.views
    return isinstance(source, Recording) and source.camera == info.camera

"""`rgbdgpu site`: the page for a recording, which plays in a loop."""

import time
from argparse import Namespace
from contextlib import suppress

from rgbdgpu.cli.outputs import check_output
from rgbdgpu.cli.tracking import announced_backend
from rgbdgpu.config import load_settings
from rgbdgpu.errors import UserError
from rgbdgpu.page.health import Health
from rgbdgpu.page.rig_room import Rig
from rgbdgpu.page.server import Page
from rgbdgpu.pipeline import Pipeline
from rgbdgpu.sources import Source, open_source

_LONGEST_WAIT_S = 1.0
_SMOOTHING = 0.1


def site(arguments: Namespace) -> None:
    chosen, file = load_settings(*arguments.overrides), arguments.output
    if not chosen.page.enabled:
        raise UserError("this command does nothing but serve the page; leave out page.enabled=false")
    source = open_source(arguments.paths[0], chosen.source)
    if not (file.name.lower() in ("site.yaml", "site.yml") and file.parent.resolve() == source.path.resolve()):
        check_output(file, True, (".yaml", ".yml"))  # A recording's own site file is all that may be written into it.
    backend = announced_backend(chosen)
    pipeline = Pipeline(source, chosen, file if file.exists() else None, backend)
    shown = open_source(source.path, chosen.source)  # A pipeline gives people seconds after it has let their frame go.
    info = pipeline.info()
    if info.pose_doubt:
        print(f"WARNING: {info.pose_doubt}")
    with (
        suppress(KeyboardInterrupt),
        Page(Rig(info.views) if info.views else info.rgbd, pipeline.site, file, chosen) as page,
    ):
        if not page.url:
            raise UserError("the page cannot be served; allow this program to listen on 127.0.0.1")
        print(f"page: {page.url}\nsaves to {file}; Ctrl-C ends", flush=True)
        while True:
            if page.site != pipeline.site:
                pipeline = Pipeline(source, chosen, page.site, backend)
            _play(pipeline, shown, page)


def _play(pipeline: Pipeline, shown: Source, page: Page) -> None:
    """Once, in real time; or until the site changes, so that counts are always those of the recording so far."""
    played = page.site
    frames, period_s = shown.frames(threads=1), 1 / shown.fps
    due_s = shown_s = time.monotonic()
    time_s = 0.0
    page.reset_counts()
    for tracked in pipeline:
        if page.site != played:
            return
        frame = next((frame for frame in frames if frame.index >= tracked.frame), None)
        due_s = max(due_s + min(tracked.time_s - time_s, _LONGEST_WAIT_S), time.monotonic() - _LONGEST_WAIT_S)
        time.sleep(max(due_s - time.monotonic(), 0))
        period_s += _SMOOTHING * (time.monotonic() - shown_s - period_s)
        time_s, shown_s = tracked.time_s, time.monotonic()
        page.show(frame, tracked.people, Health(1 / period_s, None, 0, f"playing, at {time_s:.0f} s"))
    time.sleep(1 / shown.fps)

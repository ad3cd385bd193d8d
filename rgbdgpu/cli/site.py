"""`rgbdgpu site`: the page for a recording, which plays in a loop."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from rgbdgpu.api import Pipeline
from rgbdgpu.cli.outputs import check_site_output
from rgbdgpu.cli.tracking import announce
from rgbdgpu.config import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame, TrackedFrame
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.site import Site
from rgbdgpu.page.health import Health
from rgbdgpu.page.server import Page
from rgbdgpu.sources import Recording, open_recording, open_source

_LONGEST_WAIT_S = 1.0
_SMOOTHING = 0.1


def site(arguments: Namespace) -> None:
    chosen, file = load_settings(*arguments.overrides), arguments.output
    if not chosen.page.enabled:
        raise UserError("this command does nothing but serve the page; leave out page.enabled=false")
    drawn = file if file.is_file() else None
    source = open_source(arguments.paths[0], chosen.source, drawn)
    check_site_output(file, source.path)
    pipeline = Pipeline(source, chosen, drawn)
    announce(pipeline.backend)
    info = pipeline.info()
    if info.pose_doubt:
        print(f"WARNING: {info.pose_doubt}")
    camera = info.camera or pipeline.front_end.visibility(pipeline.calibration, ())
    # A pipeline gives people seconds after it has let their frame go, so the frames are read again.
    filmed = None if info.views else open_recording(source.path, chosen.source, drawn)
    with suppress(KeyboardInterrupt), Page(camera, pipeline.site, file, chosen) as page:
        if not page.url:
            raise UserError("the page cannot be served; allow this program to listen on 127.0.0.1")
        print(f"page: {page.url} (saves to {file}); Ctrl-C ends it", flush=True)
        tracked_with = pipeline.site
        while True:
            try:
                if (saved := page.site) != tracked_with:
                    pipeline, tracked_with = Pipeline(source, chosen, saved, pipeline.backend), saved
                _play(pipeline, filmed, page, saved)
            except UserError as error:  # The page is where a drawing that cannot be tracked with is mended.
                page.show(None, [], Health(0, None, 0, str(error)))
            time.sleep(_LONGEST_WAIT_S)


def _play(pipeline: Pipeline, filmed: Recording | None, page: Page, saved: Site) -> None:
    """Once, in real time; or until the site changes, so that the counts are always those of the recording so far."""
    frames: Iterator[Frame] = filmed.frames(threads=1) if filmed else iter(())
    period_s, time_s = 1 / pipeline.source.fps, None
    for tracked, mount in _track(pipeline):
        if page.site != saved:
            return
        if time_s is None:
            page.reset_counts()
            time_s, due_s, shown_s = tracked.time_s, time.monotonic(), time.monotonic() - period_s
        frame = next((frame for frame in frames if frame.index >= tracked.frame), tracked)
        due_s = max(due_s + min(tracked.time_s - time_s, _LONGEST_WAIT_S), time.monotonic() - _LONGEST_WAIT_S)
        time.sleep(max(due_s - time.monotonic(), 0))
        period_s += _SMOOTHING * (time.monotonic() - shown_s - period_s)
        time_s, shown_s = tracked.time_s, time.monotonic()
        page.show(frame, tracked.people, Health(1 / period_s, None, 0, f"playing, at {time_s:.0f} s"), mount)
    page.end_run()


def _track(pipeline: Pipeline) -> Iterator[tuple[TrackedFrame, Mount | None]]:
    """Each frame's people, and where the camera then hangs if it has been knocked."""
    for step in pipeline.steps():
        for tracked in chain.from_iterable(step.final):
            yield tracked, next((move.mount for move in reversed(step.moves) if move.frame <= tracked.frame), None)

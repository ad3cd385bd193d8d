"""`rgbdgpu site`: the page for a recording, which plays in a loop."""

import math
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress

from rgbdgpu.cli.outputs import check_site_output
from rgbdgpu.cli.tracking import announced_backend
from rgbdgpu.config import load_settings
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.watch import Mount
from rgbdgpu.page.health import Health
from rgbdgpu.page.rig_room import Rig
from rgbdgpu.page.server import Page
from rgbdgpu.pipeline import Pipeline
from rgbdgpu.pipeline.checkpoint import Checkpoint
from rgbdgpu.pipeline.observer import Pause, stretches
from rgbdgpu.pipeline.tracking import Tracking
from rgbdgpu.results.run import Move
from rgbdgpu.sources import Frame, Recording, open_recording, open_source
from rgbdgpu.sources.rig import DepthRig
from rgbdgpu.track import TrackedFrame

_LONGEST_WAIT_S = 1.0
_SMOOTHING = 0.1


def site(arguments: Namespace) -> None:
    chosen, file = load_settings(*arguments.overrides), arguments.output
    if not chosen.page.enabled:
        raise UserError("this command does nothing but serve the page; leave out page.enabled=false")
    source = open_source(arguments.paths[0], chosen.source)
    check_site_output(file, source.path)
    pipeline = Pipeline(source, chosen, file if file.exists() else None, announced_backend(chosen))
    info = pipeline.info()
    if info.pose_doubt:
        print(f"WARNING: {info.pose_doubt}")
    rig = Rig(info.views, chosen.detector.points.max_depth_m if isinstance(source, DepthRig) else math.inf)
    # A pipeline gives people seconds after it has let their frame go, so the frames are read again.
    filmed = None if info.views else open_recording(source.path, chosen.source)
    with suppress(KeyboardInterrupt), Page(info.camera or rig, pipeline.site, file, chosen) as page:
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
    tracking, moves = Tracking(pipeline.station, pipeline.settings.tracker, Checkpoint()), []
    for event in stretches(pipeline.source, pipeline.station, pipeline.settings, Pause()):
        if isinstance(event, Move):
            moves.append(event)
        for tracked in tracking.take(event):
            yield tracked, next((move.mount for move in reversed(moves) if move.frame <= tracked.frame), None)

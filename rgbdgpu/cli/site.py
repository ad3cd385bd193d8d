"""`rgbdgpu site`: the page for a recording, which plays in a loop."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rgbdgpu.api import Pipeline
from rgbdgpu.calibrate.siting import site_anew
from rgbdgpu.calibrate.survey import Survey
from rgbdgpu.cli.outputs import check_site_output
from rgbdgpu.cli.tracking import announce
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame, TrackedFrame
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.page.health import Doubt, Health
from rgbdgpu.page.rig_file import RigFile
from rgbdgpu.page.server import Page
from rgbdgpu.sources import Recording, Source, open_recording, open_source
from rgbdgpu.sources.formats import rig_file
from rgbdgpu.sources.rig.depth import DepthRig

_LONGEST_WAIT_S = 1.0
_SMOOTHING = 0.1
_FURNITURE_FRAMES = 8


def site(arguments: Namespace) -> None:
    chosen = load_settings(*arguments.overrides)
    if not chosen.page.enabled:
        raise UserError("this command does nothing but serve the page; leave out page.enabled=false")
    with suppress(KeyboardInterrupt):
        while True:
            port = _serve(arguments.paths[0], arguments.output, chosen)
            chosen = chosen.replace(page=chosen.page.replace(port=port))


def _serve(path: Path, file: Path, chosen: Settings) -> int | None:
    """Until a camera's pose is saved. Gives the port, on which the open tab will look for the next page."""
    drawn = file if file.is_file() else None
    source = open_source(path, chosen.source, drawn)
    if not _is_rigs_own_site(file, source.path):
        check_site_output(file, source.path)
    # The page is where a calibration that is contradicted is seen and mended.
    unchecked = chosen.replace(calibrate=chosen.calibrate.replace(check=False))
    pipeline, untracked = _first_pipeline(source, unchecked, drawn)
    announce(pipeline.backend)
    info = pipeline.info()
    if info.pose_doubt:
        print(f"WARNING: {info.pose_doubt}")
    doubt = _doubt(pipeline) if chosen.calibrate.check else None
    camera = info.camera or pipeline.front_end.visibility(pipeline.calibration, ())
    # A pipeline gives people seconds after it has let their frame go, so the frames are read again.
    filmed = None if info.views else open_recording(source.path, chosen.source, drawn)
    recordings = source.recordings if isinstance(source, DepthRig) else []
    stated, cameras = pipeline.site.replace(**untracked), [recording.camera for recording in recordings]
    stated = stated.replace(outline=stated.outline or pipeline.calibration.first_outline)
    with Page(camera, stated, file, chosen, doubt, False, cameras, _rig_file(pipeline)) as page:
        if not page.url:
            raise UserError("the page cannot be served; allow this program to listen on 127.0.0.1")
        for frames in zip_longest(*(recording.sample(_FURNITURE_FRAMES) for recording in recordings)):
            page.furnish(frames)
        print(f"page: {page.url} (saves to {file}); Ctrl-C ends it", flush=True)
        tracked_with, calibration = pipeline.site, pipeline.calibration
        while not page.is_outdated:
            try:
                if _differ(saved := page.site, tracked_with):
                    pipeline, tracked_with = Pipeline(source, unchecked, saved, pipeline.backend), saved
                    pipeline.calibration = calibration
                _play(pipeline, filmed, page, saved)
                page.show(None, [], Health(0, None, 0, "starting again"))
            except UserError as error:  # So is a drawing that cannot be tracked with.
                page.show(None, [], Health(0, None, 0, str(error)))
            time.sleep(_LONGEST_WAIT_S)
        return urlsplit(page.url).port


def _is_rigs_own_site(file: Path, source: Path) -> bool:
    """Of a rig that goes by its file, since its folder may hold several."""
    names = ("site.yaml", f"{source.stem.lower()}.site.yaml")
    return (
        rig_file(source) == source and file.name.lower() in names and file.parent.resolve() == source.parent.resolve()
    )


def _first_pipeline(source: Source, settings: Settings, drawn: Path | None) -> tuple[Pipeline, dict[str, Any]]:
    """Calibrated. If the site's area cannot be tracked, it comes apart from the pipeline, for the page to mend."""
    file = drawn or source.site_file
    try:
        pipeline = Pipeline(source, settings, file)
        pipeline.info()
    except UserError:
        if not (file and (site := read_site(file)).area):
            raise
        return Pipeline(source, settings, site.replace(area=None)), {"area": site.area}
    return pipeline, {}


def _rig_file(pipeline: Pipeline) -> RigFile | None:
    if not isinstance(rig := pipeline.source, DepthRig):
        return None
    placements, verdict = pipeline.calibration.placements, pipeline.calibration.verdict
    are_at_odds = bool(verdict and verdict.contradiction) and all(own.is_placed for own in placements)
    return RigFile(rig.file, rig.names, placements, are_at_odds)


def _differ(one: Site, other: Site) -> bool:
    """Apart from the floor plan, which changes no count."""
    return one is not other and dict(one, floor_plan=None) != dict(other, floor_plan=None)


def _doubt(pipeline: Pipeline) -> Doubt | None:
    """With what `rgbdgpu calibrate` would save, unless the footage contradicts that too."""
    verdict, settings = pipeline.calibration.verdict, pipeline.settings
    if not (verdict and (verdict.contradiction or verdict.measured)):
        return None
    if isinstance(recording := pipeline.source, Recording):
        with suppress(UserError):
            found = site_anew(Survey(recording, settings.calibrate, settings.watch), recording, pipeline.site, "")
            if not found.verdict.contradiction:
                return Doubt(verdict, found.outline, not found.is_located)
    return Doubt(verdict)


def _play(pipeline: Pipeline, filmed: Recording | None, page: Page, saved: Site) -> None:
    """Once, in real time; or until the site changes, so that the counts are always those of the recording so far."""
    frames: Iterator[Frame] = filmed.frames(threads=1) if filmed else iter(())
    period_s, time_s = 1 / pipeline.source.fps, None
    for tracked, mount in _track(pipeline):
        if _differ(page.site, saved) or page.is_outdated:
            return
        if isinstance(tracked, str):
            page.show(None, [], Health(0, None, 0, tracked))
            continue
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


def _track(pipeline: Pipeline) -> Iterator[tuple[TrackedFrame | str, Mount | None]]:
    """Each frame's people, and where the camera then hangs if it has moved; or the kind of its outage."""
    for step in pipeline.steps():
        for tracked in chain.from_iterable(step.final):
            yield tracked, next((move.mount for move in reversed(step.moves) if move.frame <= tracked.frame), None)
        if not len(step.found) and (gap := next((gap for gap in step.found.gaps if gap.stream == "camera"), None)):
            yield gap.kind, None

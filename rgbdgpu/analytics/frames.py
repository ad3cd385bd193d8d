"""Bring the runs of one camera into one world frame, by their outlines, even if it has moved between them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rgbdgpu.analytics.cameras import may_be_one, shift_m, tracked_s
from rgbdgpu.calibrate.motion import MonitorSettings, mount_in
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.outline import Outline
from rgbdgpu.geometry.pose import SAME_MOUNT_M, Mount, apart_m
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.results.run import Run

_DRAWING = ("zones", "lines")
_MOST_TRIED = 3
"""Of the earlier cameras, so that the cost grows with the runs and not with their square."""


class ReframedRun(Run):
    """A run as if it had been tracked in the frame of `site`, where its camera hung at `mount`."""

    def __init__(self, run: Run, site: Site, mount: Mount) -> None:
        self.path, self._run, self._from, self._to = run.path, run, run.info.mount, mount
        self.has_moved = mount != self._from
        tracked, outline = run.info.site, run.info.outline
        shapes = {
            "area": tracked.area and self._carried(tracked.area).tolist(),
            "exclusions": [self._carried(corners).tolist() for corners in tracked.exclusions],
            "entrances": [self._carried(corners).tolist() for corners in tracked.entrances],
        }
        tracked = tracked.replace(camera=site.camera or tracked.camera, outline=site.outline, **shapes)
        self.info = run.info.replace(site=tracked, outline=outline and outline.seen_from(mount))

    def parts(self, name: str) -> Iterator[pd.DataFrame]:
        return map(self._in_frame, self._run.parts(name))

    def _table(self, name: str) -> pd.DataFrame:
        return self._in_frame(self._run._table(name))

    def _in_frame(self, rows: pd.DataFrame) -> pd.DataFrame:
        x_m, y_m = self._carried(rows[["x_m", "y_m"]].to_numpy()).T.astype(np.float32)
        return rows.assign(x_m=x_m, y_m=y_m)

    def _carried(self, xy_m: Any) -> np.ndarray:
        return self._to.to_world(self._from.from_world(np.asarray(xy_m))) if self.has_moved else np.asarray(xy_m)


class Framed(NamedTuple):
    run: Run
    view: int | None
    """Runs of one camera in one frame share it. None for a run without an outline."""


def in_shared_frames(
    runs: list[Run], given: Site | None, follows_files: bool, settings: MonitorSettings
) -> list[Framed]:
    """Each in the frame of the site that it will be counted with or, if that has no outline, of its earliest run."""
    framed, read = {run: Framed(run, None) for run in runs}, cache(site_in)
    views: dict[Outline | None, int] = {}
    latest: dict[int, Run] = {}
    for run in sorted((run for run in runs if run.info.outline), key=_filmed_s):
        site = given or (read(site_file(run)) if follows_files else None)
        in_site = _in_site(run, site, settings) if site else None
        own = in_site or run
        view = views.get(own.info.site.outline)
        for number, other, mount in _among_earlier(own, latest, settings) if view is None else ():
            # A camera that has moved keeps the earlier frame only if it kept its drawing too.
            if not in_site and (mount == own.info.mount or not own.info.site.differs(other.info.site, _DRAWING)):
                own, view = ReframedRun(own, other.info.site, mount), number
            elif apart_m(mount.world_from_camera, own.info.mount.world_from_camera) <= SAME_MOUNT_M:
                view = number
            if view is not None:
                break
        view = views.setdefault(own.info.site.outline, len(views) if view is None else view)
        latest.pop(view, None)
        latest[view], framed[run] = own, Framed(own, view)
    return [framed[run] for run in runs]


def refuse_moved_rigs(runs: list[Run], given: Site | None, follows_files: bool, settings: MonitorSettings) -> None:
    """A rig's frame is its first camera's. Unless the site had an outline in tracking, it moves with that camera."""
    drawn_for, read = dict[str, tuple[Outline, object]](), cache(site_in)
    for run in sorted(runs, key=_filmed_s):
        if not (seen := run.info.first_outline):
            continue
        site = given or (read(site_file(run)) if follows_files else None) or run.info.site
        if not (site.zones or site.lines):
            continue
        first = (site.outline, "the saving of its site") if site.outline else (seen, run.path)
        known, when = drawn_for.setdefault(site.model_dump_json(include={"name", "outline", *_DRAWING}), first)
        same_frame = seen.mount.replace(pose=known.mount.pose) == known.mount
        if known is seen or run.info.site.outline == known or not same_frame:
            continue
        mount = mount_in(known, seen, settings)
        if mount and apart_m(mount.world_from_camera, seen.mount.world_from_camera) > SAME_MOUNT_M:
            raise UserError(
                f"the rig's first camera moved between {when} and {run.path}, so the same zones and lines would lie in"
                " two places. Open the footage that they were drawn for with 'rgbdgpu site' and save, which gives the"
                " site an outline; then track the other footage again with --overwrite"
            )


def site_file(*runs: Run) -> Path | None:
    """`live` keeps its site beside the runs by default, also if that was drawn later or the folder has moved."""
    named = next((Path(run.info.site_file) for run in reversed(runs) if run.info.site_file), None)
    beside = runs[-1].path.absolute().parent / (named.name if named else "site.yaml")
    return beside if runs[-1].info.live and not (named and named.exists()) and beside.is_file() else named


def site_in(file: Path | None) -> Site | None:
    with suppress(UserError, OSError):  # What is wrong with it is said when it is applied.
        return read_site(file) if file else None
    return None


def _filmed_s(run: Run) -> tuple[float, float]:
    return run.info.start_time.timestamp() if run.info.start_time else 0, tracked_s(run)


def _in_site(run: Run, site: Site, settings: MonitorSettings) -> Run | None:
    if not (site.outline and site.mount):
        return None
    if site.outline == run.info.site.outline:
        return run
    mount = _located(run, site.outline.seen_from(site.mount), settings)
    return ReframedRun(run, site, mount) if mount else None


def _among_earlier(run: Run, latest: dict[int, Run], settings: MonitorSettings) -> Iterator[tuple[int, Run, Mount]]:
    """The views that it can be located in, each with its latest run, and this run's mount in that one's frame."""
    numbers = [number for number in reversed(latest) if may_be_one(run.info, latest[number].info)]
    for number in sorted(numbers, key=lambda number: _unlikeness(run, latest[number]))[:_MOST_TRIED]:
        known = latest[number].info.outline
        if known and (mount := _located(run, known, settings)):
            yield number, latest[number], mount


def _unlikeness(one: Run, other: Run) -> tuple[float, bool]:
    """Those that look the same at a glance come first, then those of the same site file."""
    a, b = one.info, other.info
    assert a.outline and b.outline
    with suppress(ValueError):  # Their lenses differ.
        off = np.abs(a.outline.inverse_depth - b.outline.inverse_depth)
        return -float((off < 0.005).mean().round(1)), a.site_file != b.site_file
    return 0.0, a.site_file != b.site_file


def _located(run: Run, known: Outline, settings: MonitorSettings) -> Mount | None:
    """Its own mount, if it is as good. None too if it was tracked with a pose that does not fit `known`'s."""
    own = run.info.mount
    mount = mount_in(known, run.info.outline, settings) if run.info.outline else None
    if mount is None or shift_m(mount.pose, own.pose) > SAME_MOUNT_M:
        return None
    mount = mount.replace(pose=own.pose)
    return own if apart_m(mount.world_from_camera, own.world_from_camera) < settings.min_shift_m else mount

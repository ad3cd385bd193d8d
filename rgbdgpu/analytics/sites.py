"""The site that each run is counted with: the given one, or else its site file as that is now."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from rgbdgpu.analytics.cameras import device, known_as_one, same_camera, shift_m, tracked_s
from rgbdgpu.analytics.floor import floor
from rgbdgpu.analytics.frames import ReframedRun, in_shared_frames, site_file, site_in
from rgbdgpu.calibrate.motion import MonitorSettings
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.pose import SAME_MOUNT_M
from rgbdgpu.geometry.site import COUNTED_WITH, TRACKED_WITH, FloorPlan, Site, read_site
from rgbdgpu.results.run import Run, RunInfo

_AS_TRACKED = "count with the site as it was tracked, by analytics.site_as_tracked=true"
_CELL_M, _REACH_M = 0.1, 30
_LEAST_M2 = 0.1
"""Less floor than this holds nobody."""
_LEAST_SHARE = 0.05
"""Of a zone or a line. One that is drawn from wall to wall overshoots a little."""


@dataclass(frozen=True)
class SiteSource:
    text: str
    """Says which site it is. `{}` stands for the file."""
    file: Path | None = None
    is_doubtful: bool = False
    is_one_cameras: bool = False
    """The file has an outline, so no other camera can share it."""

    def said(self, with_path: bool) -> str:
        file = str(self.file if with_path or not self.file else self.file.name)
        return self.text.format(file.encode(errors="replace").decode())


@dataclass(frozen=True)
class AppliedSite:
    site: Site
    source: SiteSource
    crops: bool = False
    """The run tracked floor that the site leaves out."""
    lacks_floor: bool = False
    """The site covers floor in view that the run did not track. Only a live run is counted all the same."""
    untracked: frozenset[tuple[str, str]] = frozenset()
    """The kind and name of each zone and line on that floor."""


def as_tracked(runs: list[Run]) -> list[AppliedSite]:
    return [AppliedSite(run.info.site, SiteSource("the one that each run was tracked with")) for run in runs]


def fits(site: Site, info: RunInfo) -> bool:
    """Zones and lines stand in one camera's world frame."""
    return _fits_view(site, info) and fits_pose(site, info)


def _fits_view(site: Site, info: RunInfo) -> bool:
    return not (site.outline and info.site.outline) or site.outline == info.site.outline


def fits_pose(site: Site, info: RunInfo) -> bool:
    return not site.camera or shift_m(site.camera, info.site.camera) <= SAME_MOUNT_M


def as_given(runs: list[Run], site: Site, file: Path | None) -> list[AppliedSite]:
    """An area, exclusions, entrances or a time zone that it does not state stay as they were tracked."""
    for run in runs:
        if fits_pose(site, run.info) and not _fits_view(site, run.info):
            raise UserError(
                f"{file or 'the site'} is drawn for another view than that of {run.path}, which cannot be located in"
                " its outline, so its zones and lines would lie in the wrong place; give that run's own site"
            )
        if not fits(site, run.info):
            raise UserError(
                f"{file or 'the site'} is drawn for a camera at {site.camera}, but {run.path} was tracked with"
                f" {run.info.site.camera or 'a rig'}, so its zones and lines would lie in the wrong place;"
                " give that run's own site, or track it again with this one"
            )
        if not (site.camera or site.name or same_camera(runs[0].info, run.info)):
            raise UserError(
                f"{file or 'the site'} can describe only one camera, and {runs[0].path} and {run.path} come from"
                " different ones; make a report for each, or leave out --site"
            )
    source = SiteSource("{}, which was given" if file else "the one that was given", file, False, bool(site.outline))
    stated = site.model_fields_set.intersection(TRACKED_WITH)
    applied = {run: own for camera in _by_camera(runs) for run, own in _apply(camera, site, stated, source)}
    return [applied[run] for run in runs]


def as_now(runs: list[Run]) -> list[AppliedSite]:
    by_file, applied = defaultdict(list), dict[Run, AppliedSite]()
    for camera in _by_camera(runs):
        by_file[site_file(*camera)].append(camera)
    for file, cameras in by_file.items():
        for camera in cameras:
            site, source = _present(file, camera[-1], (other[-1].info for other in cameras if other is not camera))
            applied |= _apply(camera, site, TRACKED_WITH, source)
    return [applied[run] for run in runs]


def floor_plan_now(run: Run, file: Path | None, settings: MonitorSettings) -> FloorPlan | None:
    """That of the site file as it is now, in the run's own frame; or the run's own, if the file does not fit it."""
    site = site_in(file)
    framed = in_shared_frames([run], site, False, settings)[0].run
    if not (site and fits(site, framed.info)):
        return run.info.site.floor_plan
    if (plan := site.floor_plan) and plan.points_m and framed is not run:
        below_camera_m = framed.info.mount.from_world(np.array(plan.points_m))
        return plan.replace(points_m=run.info.mount.to_world(below_camera_m).tolist())
    return plan


def _by_camera(runs: list[Run]) -> list[list[Run]]:
    """The runs that are known to share a site, in the order in which they were tracked."""
    cameras: list[list[Run]] = []
    for run in sorted(runs, key=tracked_s):
        known = (camera for camera in cameras if known_as_one(run.info, camera[-1].info))
        if camera := next((camera for camera in known if same_camera(run.info, camera[-1].info)), None):
            camera.append(run)
        else:
            cameras.append([run])
    return cameras


def _present(file: Path | None, last: Run, others: Iterable[RunInfo]) -> tuple[Site, SiteSource]:
    """Of the camera whose latest run is `last`. `others` are the latest runs of other cameras that used the file.

    Where the file no longer describes this camera, the site that was last saved for it stands.
    """
    saved, kept = last.info.site, "the one that was saved in tracking"
    if file is None:
        return saved, SiteSource(kept)
    if not file.exists():
        return saved, SiteSource(f"{kept}, since {{}} has been moved or deleted", file)
    try:
        now = read_site(file)
    except (UserError, OSError) as error:
        raise UserError(f"{error}\nThat is the site file of {last.path}. Correct it, or {_AS_TRACKED}") from None
    drawn = (*COUNTED_WITH, *TRACKED_WITH)
    # A pose that fits leaves no doubt, unless another live camera hangs alike.
    rivals = [info.site for info in others if not now.mount or (device(info) and fits(now, info))]
    rivals = [site for site in rivals if site.differs(saved, drawn)]
    if not fits(now, last.info) or any(not now.differs(site, drawn) for site in rivals):
        return saved, SiteSource(f"{kept}, since {{}} now describes another camera or pose", file, is_doubtful=True)
    if now.differs(saved, drawn) and (rivals or not (now.mount or _is_edit(now, saved))):
        raise UserError(
            f"{file} has changed since {last.path} was tracked, and may now describe another camera;"
            f" if it is this one's, give it as --site, or else {_AS_TRACKED}"
        )
    return now, SiteSource("{}, as it is now", file, is_one_cameras=bool(now.outline))


def _is_edit(now: Site, before: Site) -> bool:
    """A site of which no name and no shape remains may be another place's."""

    def marks(site: Site) -> set[object]:
        shapes = [*site.zones.values(), *site.lines.values(), *site.exclusions, *site.entrances, site.area]
        return {*map(str, site.zones), *map(str, site.lines), *(frozenset(shape) for shape in shapes if shape)}

    return not (marks(now) and marks(before)) or bool(marks(now) & marks(before))


def _apply(
    camera: list[Run], site: Site, stated: Iterable[str], source: SiteSource
) -> Iterator[tuple[Run, AppliedSite]]:
    facts = {key: getattr(site, key) for key in (*COUNTED_WITH, "floor_plan", *stated)}
    facts["time_zone"] = site.time_zone or camera[-1].info.site.time_zone
    facts["name"] = site.name or camera[-1].info.site.name
    alike = defaultdict(list)
    for run in camera:
        alike[run.info.site.model_dump_json(include=set(TRACKED_WITH))].append(run)
    for runs in alike.values():
        tracked, now = runs[-1].info.site, runs[-1].info.site.replace(**facts)
        added = floor(now).difference(floor(tracked))
        lacks_floor = _in_view_m2(added, runs[-1].info.replace(site=now)) >= _LEAST_M2
        fault = "covers floor that was not tracked in" if lacks_floor else "has other entrances than"
        if stale := next(
            (r for r in runs if not r.info.live and (lacks_floor or now.differs(tracked, ["entrances"]))), None
        ):
            if isinstance(stale, ReframedRun) and stale.has_moved:
                raise UserError(
                    f"the camera had moved before {stale.path}, so its area, exclusions or entrances lay in the wrong"
                    " place; track it again with --overwrite and a site file that has an outline, which 'rgbdgpu"
                    " calibrate' adds from the recording that the site was drawn for"
                )
            raise UserError(
                f"{source.file or 'the latest site'} {fault} {stale.path}, which only tracking can apply;"
                f" track it again with --overwrite, give a --site without that change, or {_AS_TRACKED}"
            )
        crops = floor(tracked).difference(floor(now)).area > 0
        untracked = frozenset(_lying_on(added, now) if lacks_floor else ())
        for run in runs:
            yield run, AppliedSite(run.info.site.replace(**facts), source, crops, lacks_floor, untracked)


def _in_view_m2(region: shapely.Geometry, info: RunInfo) -> float:
    if not region.area or (visibility := info.visibility) is None:
        return float(region.area)
    middle_m = np.mean([view.position_m[:2] for view in visibility.views], axis=0)
    steps_m = np.arange(-_REACH_M, _REACH_M, _CELL_M) + _CELL_M / 2
    cells_m = np.dstack(np.meshgrid(steps_m, steps_m)).reshape(-1, 2) + middle_m
    cells_m = cells_m[shapely.contains_xy(region, *cells_m.T)]
    return float(visibility.covered(cells_m).sum() * _CELL_M**2) if len(cells_m) else 0


def _lying_on(region: shapely.Geometry, site: Site) -> Iterator[tuple[str, str]]:
    for name, corners in site.zones.items():
        zone = shapely.make_valid(shapely.Polygon(corners))
        if zone.intersection(region).area > _LEAST_SHARE * zone.area:
            yield "zone", str(name)
    for name, ends in site.lines.items():
        line = shapely.LineString(ends)
        if line.intersection(region).length > _LEAST_SHARE * line.length:
            yield "line", str(name)

"""The site that a run is counted with: its own, or one whose zones and lines were drawn after tracking."""

from collections.abc import Iterator
from pathlib import Path

from rgbdgpu.analytics.cameras import SAME_MOUNT_M, same_camera, shift_m
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.results.run import Run

_COUNTED_WITH = {"zones", "lines", "time_zone"}
_TRACKED_WITH = {"area", "exclusions", "entrances"}


def redrawn(run: Run, site: Site) -> Site:
    return run.info.site.replace(
        zones=site.zones, lines=site.lines, time_zone=site.time_zone or run.info.site.time_zone
    )


def refuse_to_misplace(site: Site, origin: object, runs: list[Run]) -> None:
    """Zones and lines stand in one camera's world frame."""
    for run in runs:
        if site.camera and shift_m(site.camera, run.info.site.camera) > SAME_MOUNT_M:
            raise UserError(
                f"{origin} is drawn for a camera at {site.camera}, but {run.path} was tracked with"
                f" {run.info.site.camera or 'a rig'}, so its zones and lines would lie in the wrong place;"
                " give that run's own site, or track it again with this one"
            )
        if not site.camera and not same_camera(runs[0].info, run.info):
            raise UserError(
                f"{origin} can describe only one camera, and {runs[0].path} and {run.path} come from different ones;"
                " make a report for each, or leave out --site"
            )


def site_warnings(runs: list[Run], given: Site | None) -> Iterator[str]:
    """Where the user may expect facts to hold that the runs know nothing of."""
    if given:
        stated = _TRACKED_WITH & given.model_fields_set
        if run := next((run for run in runs if _differ(given, run.info.site, stated)), None):
            yield f"{run.path} was tracked with another area, exclusions or entrances; track again to apply the site's"
        return
    for run in {(run.info.site_file, run.info.site.model_dump_json()): run for run in runs}.values():
        if (file := run.info.site_file) is None or not Path(file).exists():
            continue
        try:
            now = read_site(file)
        except (UserError, OSError) as error:
            yield f"the site of {run.path} is used as it was when tracked, and can no longer be read: {error}"
            continue
        moved = now.camera and shift_m(now.camera, run.info.site.camera) > SAME_MOUNT_M
        if moved or _differ(now, run.info.site, _TRACKED_WITH):
            yield f"{file} has changed since {run.path} was tracked, and is used as it was; track again to apply it"
        elif _differ(now, run.info.site, _COUNTED_WITH):
            yield f"{file} has changed since {run.path} was tracked, and is used as it was; apply it with --site"


def _differ(one: Site, other: Site, keys: set[str]) -> bool:
    return one.model_dump(mode="json", include=keys) != other.model_dump(mode="json", include=keys)

"""The site that a run is counted with: its own, or one whose zones and lines were drawn after tracking."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

from rgbdgpu.analytics.cameras import SAME_MOUNT_M, known_as_one, same_camera, shift_m
from rgbdgpu.analytics.place import Place
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.site import COUNTED_WITH, TRACKED_WITH, Site, read_site
from rgbdgpu.results.run import Run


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
    """Where the user may expect facts to hold that the runs know nothing of. A live run cannot be tracked again."""
    if given:
        stated = given.model_fields_set.intersection(TRACKED_WITH)
        if run := next((run for run in runs if given.differs(run.info.site, stated)), None):
            remedy = "they stay as they were" if run.info.live else "track again to apply the site's"
            yield f"{run.path} was tracked with another area, exclusions or entrances; {remedy}"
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
        changed = f"{file} has changed since {run.path} was tracked, and is used as it was"
        if not run.info.live and (moved or now.differs(run.info.site, TRACKED_WITH)):
            yield f"{changed}; track again to apply it"
        elif not moved and now.differs(run.info.site, COUNTED_WITH):
            yield f"{changed}; apply it with --site"


def parted(places: list[Place]) -> Iterator[str]:
    """One camera's runs that would add up, if they were counted alike."""
    for one, other in combinations(places, 2):
        infos = one.findings[-1].info, other.findings[0].info
        if known_as_one(*infos) and same_camera(*infos) and one.site.differs(other.site, COUNTED_WITH):
            yield (
                f"{one.name} and {other.name} are shown apart, as their zones, lines or time zones differ;"
                " give --site to count them alike and add them up"
            )
            return

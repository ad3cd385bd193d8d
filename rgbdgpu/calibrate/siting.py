"""Where a depth camera hangs in its site's frame: located by the site's outline, and then checked by the survey."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rgbdgpu.calibrate.motion import locate, mount_in, moved, outline_of, uncovered
from rgbdgpu.calibrate.survey import Footage, Survey
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.outline import Outline
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.site import Site

_FRAMES = 10
_ANYWHERE = Mount(pose=Pose(height_m=1, down_deg=0))
_BLOCKED = "the camera's view is blocked in all the frames that were sampled"


class Siting(NamedTuple):
    mount: Mount
    outline: Outline | None
    """The first view that is not blocked, from `mount`; or else the site's."""
    floor_residual_m: float | None
    verdict: Verdict
    is_located: bool = True
    """False if the site's outline shows another room. """


def site_camera(survey: Survey, footage: Footage, site: Site, origin: object) -> Siting:
    """`origin` is where the site comes from."""
    known, view = site.outline, _view(survey, footage, site.outline)
    if view is None:
        if not (mount := site.mount):
            raise _blocked(footage)
        return Siting(mount, known and known.seen_from(mount), None, Verdict(state="unverified", reason=_BLOCKED))

    located = _located(site, known, locate(known, view, survey.monitor)) if known else site.mount
    mount = located or site.mount
    pose, residual_m, verdict = survey.settle(mount.pose if mount and site.camera else None, origin)
    mount = mount.replace(pose=pose) if mount else Mount(pose=pose)
    if is_foreign := bool(known and not located):
        reason = (
            f"it does not show the room that the outline in {origin} remembers, so this is another camera, or one that "
            "has moved too far to be located. Move it back; or run 'rgbdgpu calibrate' on it with that site file, or "
            "with a copy for another camera, and check the drawing"
        )
        foreign = Verdict(state="contradicted", reason=reason, measured=verdict.measured)
        # Another camera has another pose, and correcting that would mend nothing.
        verdict = Verdict.worst([foreign, verdict] if verdict.measured else [verdict, foreign])
    return Siting(mount, view.seen_from(mount), residual_m, verdict, not is_foreign)


def site_anew(survey: Survey, footage: Footage, site: Site, origin: object) -> Siting:
    """With the pose found, whatever the site states. A drawing keeps its frame if the camera can be located in it."""
    if (view := _view(survey, footage, None)) is None:
        raise _blocked(footage)
    pose, residual_m, verdict = survey.settle(None, origin)
    known = site.outline if site.is_drawn or site.floor_plan else None
    located = known and _located(site, known, locate(known, view, survey.monitor))
    mount = located.replace(pose=pose) if located else Mount(pose=pose)
    return Siting(mount, view.seen_from(mount), residual_m, verdict, bool(located or not known))


def refuse_other_rooms(survey: Survey, first: Outline, later: Iterable[tuple[Footage, str]]) -> None:
    """Each of `later` comes with the refusal that holds if it cannot be located in the view before it."""
    for footage, refusal in later:
        if view := _view(survey, footage, first):
            if not (mount := mount_in(first, view, survey.monitor)):
                raise UserError(refusal)
            first = view.seen_from(mount)


def _blocked(footage: Footage) -> UserError:
    return UserError(f"{footage.path}: {_BLOCKED}, so no floor can be found; clear it. If it is clear, check unit_m")


def _view(survey: Survey, footage: Footage, usual: Outline | None) -> Outline | None:
    depths = uncovered([frame.depth for frame in footage.sample(_FRAMES)], survey.lens, survey.monitor, usual)
    return outline_of(depths, survey.lens, _ANYWHERE, survey.monitor) if depths else None


def _located(site: Site, known: Outline, motion: np.ndarray | None) -> Mount | None:
    """A `camera` that was edited by hand corrects either the outline's pose or today's, whichever it is nearer to."""
    if motion is None or not (today := moved(known.mount, motion)):
        return None

    def off(pose: Pose) -> float:
        assert site.camera
        return float(np.linalg.norm(pose.up - site.camera.up)) + abs(pose.height_m - site.camera.height_m) / 4

    if site.camera and off(today.pose) < off(known.mount.pose) - 0.001:
        return today.replace(pose=site.camera)
    return moved(site.mount or known.mount, motion)

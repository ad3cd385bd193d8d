"""The site file while the page is up. An editor or another tab may change it at any time."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import MAX_YAML_BYTES, read_small
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site, held_site, read_site, save_site
from rgbdgpu.page.drawing import Drawing, redrawn, shapes_of
from rgbdgpu.page.health import Doubt
from rgbdgpu.page.plan_files import PlanFiles

if TYPE_CHECKING:
    from rgbdgpu.page.rig_file import RigFile

_ABSENT = "absent"


class Conflict(UserError):
    """The file is no longer the one that was drawn on."""


class Saved(NamedTuple):
    site: Site
    """The last that could be used, with the pose and the outline that are tracked with."""
    version: str
    problem: str | None = None
    """Why the file as it is now can be neither used nor saved to."""


class SiteFile:
    def __init__(
        self,
        path: Path,
        site: Site,
        on_change: Callable[[Site], None],
        doubt: Doubt | None = None,
        rig: "RigFile | None" = None,
    ) -> None:
        self._rig = rig
        self.doubt, self.is_outdated = doubt, False
        self.path, self.saved, self._on_change = path.absolute(), Saved(site, _ABSENT), on_change
        self._lock, self._polled = threading.RLock(), _ABSENT
        self.plans = PlanFiles(self.path.parent)
        self.refresh()

    def drawing(self, saved: Saved) -> dict[str, Any]:
        site = saved.site
        return {
            "shapes": [shape.model_dump(exclude=None if shape.roles else {"roles"}) for shape in shapes_of(site)],
            "name": site.name or "",
            "store": site.store or "",
            "floor_plan": site.floor_plan and self.plans.drawn(site.floor_plan).model_dump(),
            "cameras": [camera.model_dump() for camera in self._rig.cameras] if self._rig else [],
            "version": saved.version,
        }

    def poll(self) -> None:
        """Take up a change once it has lasted from one poll to the next: an editor empties a file as it saves."""
        with suppress(UserError, OSError):
            before, self._polled = self._polled, self._version()
            if before != self._polled or before == self.saved.version:
                return
        self.refresh()

    def refresh(self) -> Saved:
        with self._lock:
            if self.is_outdated:
                return self.saved
            site, version = self.saved.site, "unreadable"
            try:
                if (version := self._version()) != self.saved.version:
                    self.saved = Saved(site if version == _ABSENT else self._read(), version)
            except (UserError, OSError) as error:
                self.saved = Saved(site, version, str(error))
            if self.saved.site is not site:
                self._on_change(self.saved.site)
            return self.saved

    def save(self, drawing: Drawing) -> Saved:
        with self._lock:
            saved = self.refresh()
            if saved.problem:
                raise UserError(saved.problem)
            if drawing.version != saved.version:
                raise Conflict(f"{self.path.name} was changed meanwhile, by hand or in another tab")
            site = redrawn(saved.site, drawing.shapes)
            given, moved = drawing.model_fields_set, self._rig.moved(drawing.cameras) if self._rig else {}
            site = site.replace(**{key: getattr(drawing, key) or None for key in given & {"name", "store"}})
            plan = drawing.floor_plan
            if "floor_plan" in given and plan != (site.floor_plan and self.plans.drawn(site.floor_plan)):
                site = site.replace(floor_plan=plan and self.plans.stored(plan))
            stated = held_site(self.path)
            if self.doubt:  # Only taking what was measured may write a pose that is in doubt.
                site = site.replace(camera=None, outline=None)
            save_site(
                self.path, site.replace(camera=stated.camera or site.camera, outline=stated.outline or site.outline)
            )
            saved = self.refresh()
            if self._rig and moved:
                self._rig.save(moved)
                self.is_outdated = True
            return saved

    def take_measured(self) -> None:
        """Write the pose and the view that were measured. The plan is then out of date, so the command starts anew."""
        with self._lock:
            if not (self.doubt and self.doubt.remedy):
                raise UserError("nothing was measured that could be taken")
            if problem := self.refresh().problem:
                raise UserError(problem)
            remedy = self.doubt.remedy
            save_site(self.path, self.saved.site.replace(camera=remedy.mount.pose, outline=remedy))
            self.is_outdated = True

    def _version(self) -> str:
        return hashlib.sha256(read_small(self.path, MAX_YAML_BYTES)).hexdigest() if self.path.exists() else _ABSENT

    def _read(self) -> Site:
        site, pose = read_site(self.path), self.saved.site.camera
        if site.camera and pose and not _same(site.camera, pose):
            raise UserError(
                f"{self.path}: its camera ({site.camera}) is not the one that this plan is drawn for ({pose}); "
                "start the command again to use it"
            )
        outline = self.saved.site.outline
        if site.outline and outline and site.outline != outline:
            raise UserError(
                f"{self.path}: its outline is not the one that this plan is drawn on; start the command again to use it"
            )
        return site.replace(camera=pose or site.camera, outline=outline or site.outline)


def _same(one: Pose, other: Pose) -> bool:
    """Apart from the rounding in a file."""
    return np.allclose(one.world_from_camera, other.world_from_camera, rtol=0, atol=1e-3)

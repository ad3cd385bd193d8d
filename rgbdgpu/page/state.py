"""All that the page shows. The tracker's thread posts to it, and the server's threads read it."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rgbdgpu.config import Settings
from rgbdgpu.core.frames import Frame, Person, TrackedFrame
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.page.camera_plan import CameraPlan
from rgbdgpu.page.counters import Counters, local_time
from rgbdgpu.page.health import Doubt, Health
from rgbdgpu.page.rig_plan import DepthRigPlan, RigPlan
from rgbdgpu.page.site_file import SiteFile
from rgbdgpu.results.render.painter import track_color

if TYPE_CHECKING:
    from rgbdgpu.page.rig_file import RigFile


class Snapshot(NamedTuple):
    frame: Frame | TrackedFrame | None
    people: list[Person]
    health: Health
    posted_s: float

    @property
    def age_s(self) -> float:
        return time.monotonic() - self.posted_s


class PageState:
    def __init__(
        self,
        camera: Camera | VisibilityMap,
        site: Site,
        site_file: Path,
        settings: Settings,
        doubt: Doubt | None = None,
        cameras: Sequence[Camera] = (),
        rig_file: "RigFile | None" = None,
        counters: Counters | None = None,
    ) -> None:
        self._settings, self.counters = settings, counters or Counters(site, settings)
        self.file = SiteFile(site_file, site, self.counters.follow, doubt, rig_file)
        self._is_void = bool(doubt and doubt.verdict.contradiction)
        self.floor: CameraPlan | DepthRigPlan | RigPlan
        if isinstance(camera, VisibilityMap):
            self.floor = DepthRigPlan(camera, cameras, settings) if cameras else RigPlan(camera)
            self._placing = [view.camera_from_world for view in camera.views]
        elif site.mount is None:
            raise ValueError("the site must hold the camera's pose")
        else:
            self.floor = CameraPlan(camera, site.mount, site, settings)
            self._placing = [np.linalg.inv(site.mount.world_from_camera)]
        self._first_mount = site.mount
        self.now = Snapshot(None, [], Health(0, None, 0, "starting"), time.monotonic())

    def post(
        self, frame: Frame | TrackedFrame | None, people: list[Person], health: Health, mount: Mount | None
    ) -> None:
        if frame is not None:
            self.counters.trace(frame.time_s, people)
        if isinstance(frame, Frame) and isinstance(self.floor, CameraPlan) and (mount := mount or self._first_mount):
            self.floor = self.floor.moved(mount)
            self.floor.note(frame, people)
        self.now = Snapshot(frame, [] if frame is None else people, health, time.monotonic())

    def furnish(self, frames: Sequence[Frame | None], people: list[Person]) -> None:
        if isinstance(self.floor, DepthRigPlan):
            self.floor.note(frames, people)

    def picture(self, name: str) -> bytes | None:
        """The "depth" view or the "floor" check as a JPEG, if there is a frame to draw."""
        (frame, people, *_), floor = self.now, self.floor
        if not (isinstance(frame, Frame) and isinstance(floor, CameraPlan)):
            return None
        return floor.pictures.depth(frame.depth, people) if name == "depth" else floor.pictures.floor(frame.depth)

    def setup(self) -> dict[str, Any]:
        """What does not change while the command runs. A drawing holds for one `file` and one `placing`."""
        return {
            "file": str(self.file.path),
            "placing": np.ravel(self._placing).tolist(),
            "has_depth": isinstance(self.floor, CameraPlan),
            "view_fps": self._settings.page.view_fps,
            "doubt": self._doubt(),
        }

    def current(self) -> dict[str, Any]:
        (frame, people, health, posted_s), saved = self.now, self.file.saved
        trails, is_counting = self.counters.trails(people), frame is not None and not self._is_void
        return {
            "observing": frame is not None,
            "age_s": time.monotonic() - posted_s,
            "health": {
                "fps": _number(health.fps),
                "latency_ms": _number(health.latency_ms),
                "dropped": _number(health.dropped),
                "state": health.state,
                "trouble": health.trouble,
            },
            "people": [_person(person) | {"trail_m": trails[person.track_id]} for person in people],
            "counts": self.counters.counts(people if is_counting else None, is_void=self._is_void),
            "now_s": time.time(),
            "now": local_time(time.time(), saved.site),
            "version": saved.version,
            "problem": saved.problem,
        }

    def _doubt(self) -> dict[str, Any] | None:
        if not (doubt := self.file.doubt):
            return None
        stated, measured = self.file.saved.site.camera, doubt.remedy.mount.pose if doubt.remedy else None
        poses = {"stated": stated and str(stated), "measured": measured and str(measured)}
        return poses | {"reason": doubt.verdict.reason, "is_sure": self._is_void, "is_other_view": doubt.is_other_view}


def _person(person: Person) -> dict[str, Any]:
    color = "#" + bytes(track_color(person.track_id)[::-1]).hex()
    return {"id": int(person.track_id), "static": bool(person.static), "color": color}


def _number(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None

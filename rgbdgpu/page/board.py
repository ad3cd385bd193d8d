"""All that the page shows. The tracker's thread posts to it, and the server's threads read it."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rgbdgpu.config import Settings
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.watch import Mount
from rgbdgpu.page.health import Health
from rgbdgpu.page.outlook import Outlook
from rgbdgpu.page.rig_room import Rig, RigRoom
from rgbdgpu.page.site_file import SiteFile
from rgbdgpu.page.tally import Tally
from rgbdgpu.results.render.pen import track_color
from rgbdgpu.sources import Frame
from rgbdgpu.track import Person, TrackedFrame


class Moment(NamedTuple):
    frame: Frame | TrackedFrame | None
    people: list[Person]
    health: Health
    posted_s: float


class Board:
    def __init__(self, camera: Camera | Rig, site: Site, site_file: Path, settings: Settings) -> None:
        self._settings, self.tally = settings, Tally(site, settings)
        self.file = SiteFile(site_file, site, self.tally.follow)
        self.room: Outlook | RigRoom
        if isinstance(camera, Rig):
            self.room, self._placing = RigRoom(camera, site), [view.camera_from_world for view in camera.views]
        elif site.camera is None:
            raise ValueError("the site must hold the camera's pose")
        else:
            self.room, self._placing = (
                Outlook(camera, Mount(pose=site.camera), settings),
                [site.camera.camera_from_world],
            )
        self._first_mount = Mount(pose=site.camera) if site.camera else None
        self.now = Moment(None, [], Health(0, None, 0, "starting"), time.monotonic())

    def post(
        self, frame: Frame | TrackedFrame | None, people: list[Person], health: Health, mount: Mount | None
    ) -> None:
        if frame is not None:
            self.tally.trace(frame.time_s, people)
        if isinstance(frame, Frame) and isinstance(self.room, Outlook) and (mount := mount or self._first_mount):
            self.room = self.room.moved(mount)
            self.room.note(frame, people)
        self.now = Moment(frame, [] if frame is None else people, health, time.monotonic())

    def picture(self, name: str) -> bytes | None:
        """The "depth" view or the "floor" check as a JPEG, if there is a frame to draw."""
        (frame, people, *_), room = self.now, self.room
        if not (isinstance(frame, Frame) and isinstance(room, Outlook)):
            return None
        return room.pictures.depth(frame.depth, people) if name == "depth" else room.pictures.floor(frame.depth)

    def setup(self) -> dict[str, Any]:
        """What does not change while the command runs. A drawing holds for one `file` and one `placing`."""
        return {
            "file": str(self.file.path),
            "placing": np.ravel(self._placing).tolist(),
            "has_depth": isinstance(self.room, Outlook),
            "view_fps": self._settings.page.view_fps,
        }

    def state(self) -> dict[str, Any]:
        (frame, people, health, posted_s), saved = self.now, self.file.saved
        trails = self.tally.trails(people)
        return {
            "observing": frame is not None,
            "age_s": time.monotonic() - posted_s,
            "health": {
                "fps": _number(health.fps),
                "latency_ms": _number(health.latency_ms),
                "dropped": _number(health.dropped),
                "state": health.state,
            },
            "people": [_person(person) | {"trail_m": trails[person.track_id]} for person in people],
            "counts": self.tally.counts(None if frame is None else people),
            "version": saved.version,
            "problem": saved.problem,
        }


def _person(person: Person) -> dict[str, Any]:
    color = "#" + bytes(track_color(person.track_id)[::-1]).hex()
    return {"id": int(person.track_id), "static": bool(person.static), "color": color}


def _number(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None

"""All that the page shows. The tracker's thread posts to it, and the server's threads read it."""

import math
import time
from pathlib import Path
from typing import Any, NamedTuple

from rgbdgpu.config import Settings
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.site import Site
from rgbdgpu.page.health import Health
from rgbdgpu.page.pictures import Pictures
from rgbdgpu.page.rig_room import Rig, RigRoom
from rgbdgpu.page.room import Room
from rgbdgpu.page.site_file import SiteFile
from rgbdgpu.page.tally import Tally
from rgbdgpu.results.render.pen import track_color
from rgbdgpu.sources import Frame
from rgbdgpu.track import Person


class Moment(NamedTuple):
    frame: Frame | None
    people: list[Person]
    health: Health
    posted_s: float


class Board:
    def __init__(self, camera: Camera | Rig, site: Site, site_file: Path, settings: Settings) -> None:
        self._settings, self.tally = settings, Tally(site, settings)
        self.file = SiteFile(site_file, site, self.tally.follow)
        self.room: Room | RigRoom
        self.pictures: Pictures | None = None
        if isinstance(camera, Rig):
            self.room = RigRoom(camera, site)
        elif site.camera is None:
            raise ValueError("the site must hold the camera's pose")
        else:
            self.room = Room(camera.depth, site.camera, settings)
            self.pictures = Pictures(camera, site.camera, settings.page.view_fps)
        self.now = Moment(None, [], Health(0, None, 0, "starting"), time.monotonic())

    def post(self, frame: Frame | None, people: list[Person], health: Health) -> None:
        if frame is not None:
            self.tally.update(frame.time_s, people)
            if isinstance(self.room, Room):
                self.room.note(frame, people)
        self.now = Moment(frame, [] if frame is None else people, health, time.monotonic())

    def setup(self) -> dict[str, Any]:
        """What does not change while the command runs."""
        return {
            "file": str(self.file.path),
            "view_fps": self._settings.page.view_fps,
            "weak": self.room.weak,
            "optics": self.pictures and self.pictures.optics(),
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

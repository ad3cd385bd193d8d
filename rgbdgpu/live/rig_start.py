"""What a live rig remembers from one start to the next, so that it can start with a camera missing or knocked."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from rgbdgpu.calibrate.motion import MonitorSettings, mount_in, outline_of, uncovered
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small, replacing
from rgbdgpu.core.schema import Schema
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.outline import Outline, StoredOutline
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.live.film import Film
from rgbdgpu.pipeline.front_end import Calibration

FILE = "rig-start.json"
_MOST_BYTES, _FRAMES = 5_000_000, 10


class Remembered(Schema):
    key: str
    serials: tuple[str, ...]
    cameras: tuple[Camera, ...]
    calibration: Calibration
    outlines: tuple[StoredOutline | None, ...]


class RigStart:
    def __init__(self, out: Path, facts: str) -> None:
        """What was remembered with other `facts`, such as other poses, is forgotten."""
        self._file, self._key = out / FILE, hashlib.sha256(facts.encode()).hexdigest()
        self.last: Remembered | None = None
        self.serials: Sequence[str] = ()
        """As the cameras themselves give them."""
        with suppress(UserError, ValueError):
            if (last := Remembered.model_validate_json(read_small(self._file, _MOST_BYTES))).key == self._key:
                self.last = last

    def calibration(
        self, films: Sequence[Film], found: Callable[[], Calibration], watch: MonitorSettings
    ) -> Calibration:
        """The one that is `found` in the films or, while a camera is missing, the last. Each camera is located."""
        if (last := self.last) and not all(film.is_full for film in films):
            verdict = Verdict(state="unverified", reason="a camera was missing at the start")
            calibration = last.calibration.replace(verdict=verdict)
        else:
            calibration = found()
        mounts = list(calibration.mounts)
        outlines: list[Outline | None] = list(last.outlines) if last else [None] * len(films)
        for view, film in enumerate(films):
            known, lens = outlines[view], film.camera.depth
            depths = [frame.depth for frame in film.sample(_FRAMES)] if film.is_full else []
            clear = uncovered(depths, lens, watch, known)
            outline = outline_of(clear, lens, mounts[view], watch) if clear else None
            if known:
                located = self._located(film, known, outline, watch) if outline else known.mount
                mounts[view] = located if located != known.mount else located.replace(pose=mounts[view].pose)
            outlines[view] = outline.seen_from(mounts[view]) if outline else known
        calibration = _with_mounts(calibration, mounts)
        cameras = [film.camera for film in films]
        now = {
            "key": self._key,
            "serials": self.serials,
            "cameras": cameras,
            "calibration": calibration,
            "outlines": outlines,
        }
        with replacing(self._file) as draft:
            draft.write_text(Remembered.model_validate(now).model_dump_json())
        return calibration

    def _located(self, film: Film, known: Outline, now: Outline, watch: MonitorSettings) -> Mount:
        if mount := mount_in(known, now, watch):
            return mount
        raise UserError(
            f"{film.path}: it does not show the room that it showed at the last start, so it has moved too far to be "
            f"located. Move it back, or calibrate the rig again. If only the room has changed, remove {self._file}"
        )


def _with_mounts(calibration: Calibration, mounts: Sequence[Mount]) -> Calibration:
    cameras = list(zip(calibration.views, calibration.placements, mounts, strict=True))
    views = [Viewpoint.at(view.name, view.lens, np.linalg.inv(mount.world_from_camera)) for view, _, mount in cameras]
    placements = [placement.replace(mount=mount) for _, placement, mount in cameras]
    return calibration.replace(mounts=mounts, views=views, placements=placements)

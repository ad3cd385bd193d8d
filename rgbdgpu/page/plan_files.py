"""The floor plan's pictures while the page is up. One that is loaded reaches the disk only with the drawing."""

import hashlib
import re
import threading
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small, replacing
from rgbdgpu.geometry.floor_plan import MAX_PICTURE_BYTES, Picture, decode_picture, read_picture, why_unplaced
from rgbdgpu.geometry.site import FloorPlan
from rgbdgpu.page.drawing import DrawnPlan

_MOST_LOADED = 3
_LONGEST_STEM = 50


class PlanFiles:
    """The page knows each picture by a key. New files go into `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._files: dict[str, Path] = {}
        self._loaded: dict[str, tuple[bytes, bytes]] = {}
        """Each as it came, and as the browser is given it."""

    def load(self, name: str, data: bytes) -> dict[str, Any]:
        with self._lock:
            picture = decode_picture(data, name)
            key = hashlib.sha256(data).hexdigest()
            self._loaded.pop(key, None)
            self._loaded = dict([*self._loaded.items(), (key, (data, _jpeg(picture)))][-_MOST_LOADED:])
        return DrawnPlan(name=_file_name(name, data), picture=key, size_px=picture.size_px).model_dump()

    def jpeg(self, key: str) -> bytes:
        with self._lock:
            return self._loaded[key][1] if key in self._loaded else _jpeg(read_picture(self._file(key)))

    def drawn(self, plan: FloorPlan) -> DrawnPlan:
        """A plan that cannot be drawn has no points, and says why."""
        key = hashlib.sha256(bytes(plan.image)).hexdigest()
        self._files[key], named = plan.image, DrawnPlan(name=plan.image.name, picture=key)
        try:
            with self._lock:
                picture = read_picture(plan.image)
        except UserError as error:
            return named.replace(problem=str(error))
        if cause := why_unplaced(plan, picture):
            return named.replace(size_px=picture.size_px, problem=f"{plan.image.name}: {cause}")
        return named.replace(size_px=picture.size_px, points_px=plan.points_px, points=plan.points_m)

    def stored(self, drawn: DrawnPlan) -> FloorPlan:
        """With its picture in a file."""
        points = {"size_px": drawn.size_px, "points_px": drawn.points_px, "points_m": drawn.points}
        plan = FloorPlan.parse({"image": drawn.name} | (points if drawn.points else {}), "the floor plan")
        loaded = self._loaded.get(drawn.picture)
        return plan.replace(image=self._write(drawn.name, loaded[0]) if loaded else self._file(drawn.picture))

    def _file(self, key: str) -> Path:
        if key not in self._files:
            raise UserError("the floor plan's picture is no longer at hand; load it again")
        return self._files[key]

    def _write(self, name: str, data: bytes) -> Path:
        """Under the first name that is free, or that holds this very picture."""
        path = first = self._folder / _file_name(name, data)
        for number in count(2):
            if not (path.exists() or path.is_symlink()):
                with replacing(path) as draft:
                    draft.write_bytes(data)
            if path.is_file() and path.stat().st_size == len(data) and read_small(path, MAX_PICTURE_BYTES) == data:
                break
            path = first.with_stem(f"{first.stem}-{number}")
        return path


def _file_name(name: str, data: bytes) -> str:
    """As the user named it, but with no folder, and with an ending that tells what it holds."""
    given, endings = PureWindowsPath(name), (".png",) if data.startswith(b"\x89PNG") else (".jpg", ".jpeg")
    stem = re.sub(r"[^\w .()+-]", "_", given.stem)[:_LONGEST_STEM].strip(". ") or "plan"
    return stem + (given.suffix if given.suffix.lower() in endings else endings[0])


def _jpeg(picture: Picture) -> bytes:
    return cv2.imencode(".jpg", picture.image, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()

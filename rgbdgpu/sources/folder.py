"""An RGB-D folder: `depth/`, optionally `color/`, and `camera.yaml`."""

import hashlib
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.files import read_yaml
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.parallel import core_count, ordered_map
from rgbdgpu.sources.frame import Frame, Gap, Stream

PLAUSIBLE_MEDIAN_DEPTH_M = (0.5, 12.0)
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
_FRAMES_CHECKED = 5
_MOST_THREADS = 16


class Unreadable(Exception):
    """One image cannot be used. `misfit` tells one of the wrong kind from one that is damaged."""

    def __init__(self, reason: str, misfit: bool = False) -> None:
        super().__init__(reason)
        self.misfit = misfit


class Recording:
    """Iterating gives the readable frames in order; `gaps` then lists the images that were not."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        _check_layout(self.path)
        self.camera = Camera.parse(read_yaml(self.path / "camera.yaml"), self.path / "camera.yaml")
        self._color_lens = self.camera.color_lens
        self._files = {stream: _images(self.path / stream) for stream in ("depth", "color")}
        # A colour image without its depth image is a frame too, so that the later ones keep their times.
        self._stems = sorted(self._files["depth"] | self._files["color"], key=_by_number)
        self._gaps: dict[tuple[int, str], Gap] = {}
        self._check_contents()

    def __len__(self) -> int:
        return len(self._stems)

    def __iter__(self) -> Iterator[Frame]:
        frames = ordered_map(self.read, range(len(self)), min(core_count(), _MOST_THREADS))
        return (frame for frame in frames if frame is not None)

    @property
    def site_file(self) -> Path | None:
        path = self.path / "site.yaml"
        return path if path.exists() else None

    @property
    def gaps(self) -> list[Gap]:
        return [self._gaps[key] for key in sorted(self._gaps)]

    def fingerprint(self) -> str:
        """Changes when the camera file changes, or an image is added, removed or written again."""
        digest = hashlib.sha256(self.camera.model_dump_json().encode())
        for stream, files in self._files.items():
            for name in sorted(files.values()):
                status = (self.path / stream / name).lstat()
                digest.update(repr((name, status.st_size, status.st_mtime_ns)).encode())
        return digest.hexdigest()

    def read(self, index: int) -> Frame | None:
        """One frame, or None if its depth image is unreadable."""
        try:
            return Frame(index, index / self.camera.fps, self._depth(index), partial(self._color_or_none, index))
        except Unreadable as error:
            self._record(index, "depth", error)
            return None

    def sample(self, count: int) -> list[Frame]:
        """Up to `count` readable frames, spread over the recording."""
        firsts = (next(filter(None, map(self.read, part)), None) for part in self._parts(count))
        return [frame for frame in firsts if frame is not None]

    def _parts(self, count: int) -> list[range]:
        edges = np.linspace(0, len(self), min(count, len(self)) + 1).astype(int)
        return list(map(range, edges[:-1], edges[1:]))

    def _depth(self, index: int) -> np.ndarray:
        name = self._name("depth", index)
        image = self._decode(name, cv2.IMREAD_UNCHANGED, self.camera.depth)
        if image.dtype != np.uint16 or image.ndim != 2:
            kind = f"{8 * image.itemsize}-bit" + (" colour" if image.ndim == 3 else "")
            raise Unreadable(f"{name} is {kind}, but depth must be 16-bit grey; export the raw depth", misfit=True)
        return image

    def _color(self, index: int) -> np.ndarray:
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        return self._decode(self._name("color", index), flags, self._color_lens)

    def _name(self, stream: Stream, index: int) -> str:
        stem = self._stems[index]
        if stem not in self._files[stream]:
            raise Unreadable(f"{stream}/ has no image named {stem}")
        return f"{stream}/{self._files[stream][stem]}"

    def _color_or_none(self, index: int) -> np.ndarray | None:
        try:
            return self._color(index) if self._files["color"] else None
        except Unreadable as error:
            self._record(index, "color", error)
            return None

    def _decode(self, name: str, flags: int, lens: Lens) -> np.ndarray:
        try:
            image = cv2.imdecode(np.fromfile(self.path / name, np.uint8), flags)
        except OSError as error:
            raise Unreadable(f"{name}: {error.strerror}") from None
        except cv2.error:
            image = None
        if image is None:
            raise Unreadable(f"{name} is damaged or not an image")
        height, width = image.shape[:2]
        if (width, height) != (lens.width, lens.height):
            raise Unreadable(
                f"{name} is {width}x{height}, but camera.yaml says {lens.width}x{lens.height}; "
                f"give the size and intrinsics of these images in its '{Path(name).parent}:' block",
                misfit=True,
            )
        return image

    def _record(self, index: int, stream: Stream, error: Unreadable) -> None:
        self._gaps[index, stream] = Gap(frame=index, time_s=index / self.camera.fps, stream=stream, reason=str(error))

    def _check_contents(self) -> None:
        """Refuse a recording that is wrong as a whole. A fault in single images only makes gaps."""
        if not self._files["depth"]:
            raise UserError(f"{self.path / 'depth'}: holds no images; it needs one 16-bit PNG a frame")
        if self._files["color"] and self._files["color"].keys().isdisjoint(self._files["depth"]):
            raise UserError(f"{self.path}: no file in color/ is named like one in depth/; files pair by name")
        checked = [part[0] for part in self._parts(_FRAMES_CHECKED)]
        for load in (self._depth, self._color):
            misfits = []
            for index in checked:
                try:
                    load(index)
                except Unreadable as error:
                    misfits += [error] * error.misfit
            if 2 * len(misfits) > len(checked):
                raise UserError(f"{self.path}: {misfits[0]}")
        frames = self.sample(_FRAMES_CHECKED)
        if not frames:
            raise UserError(f"{self.path}: no depth image can be read ({self.gaps[0].reason})")
        self._check_unit(np.concatenate([frame.depth[::4, ::4].ravel() for frame in frames]))

    def _check_unit(self, depths: np.ndarray) -> None:
        if not depths.any():
            raise UserError(f"{self.path}: the depth images are all zero; the sensor saw nothing")
        unit_m = self.camera.depth.unit_m
        median_m = float(np.median(depths[depths > 0])) * unit_m
        low_m, high_m = PLAUSIBLE_MEDIAN_DEPTH_M
        if not low_m <= median_m <= high_m:
            raise UserError(
                f"{self.path / 'camera.yaml'}: unit_m = {unit_m:g} makes the median depth {median_m:.3g} m, outside "
                f"the plausible {low_m:g} to {high_m:g} m; set unit_m to the metres in one depth step (0.001 for mm)"
            )


def refuse_inside_recording(output: Path) -> None:
    """Nothing is ever written into a recording."""
    for folder in (output.resolve(), *output.resolve().parents):
        if (folder / "camera.yaml").is_file() and (folder / "depth").is_dir():
            raise UserError(f"{output} would be written into the recording {folder}; choose a place outside it")


def _check_layout(path: Path) -> None:
    layout = "a recording is a folder that holds depth/, camera.yaml and, optionally, color/"
    if not path.is_dir():
        raise UserError(f"{path}: {'not a folder' if path.exists() else 'no such folder'}; {layout}")
    for part in ("depth", "camera.yaml"):
        if not (path / part).exists():
            raise UserError(f"{path}: {part} is missing; {layout}")


def _images(folder: Path) -> dict[str, str]:
    """File names by their stems. Hidden files, such as those that macOS leaves on a stick, are no frames."""
    names: dict[str, str] = {}
    for file in folder.iterdir() if folder.is_dir() else ():
        if file.suffix.lower() in _IMAGE_SUFFIXES and not file.name.startswith("."):
            if file.stem in names:
                raise UserError(f"{folder}: {names[file.stem]} and {file.name} are the same frame; remove one")
            names[file.stem] = file.name
    return names


def _by_number(stem: str) -> list[str | float]:
    parts = re.split(r"(\d+(?:\.\d+)?)", stem.lower())
    return [(float(part) if "." in part else int(part)) if place % 2 else part for place, part in enumerate(parts)]

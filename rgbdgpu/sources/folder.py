"""Recordings with a file an image. The plain RGB-D folder holds `depth/`, optionally `color/`, and `camera.yaml`."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from rgbdgpu.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.frame import Position
from rgbdgpu.sources.images import Unreadable, decode_color, decode_depth
from rgbdgpu.sources.pairing import Packet
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings

MAX_IMAGE_BYTES = 200_000_000
_COLOR_FOLDERS = ("color", "rgb", "image")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")


class ImageFiles(Recording):
    """A packet's content is the file's name within the folder, and its position is the frame's index."""

    def _seek(self, index: int) -> Position:
        return (index,)

    def _depth(self, content: str) -> np.ndarray:
        return load_image(self.path, content, lambda data: decode_depth(data, self.camera.depth))

    def _color(self, content: str, shrink: int) -> np.ndarray:
        return load_image(self.path, content, lambda data: decode_color(data, self._color_lens, shrink))


class RgbdFolder(ImageFiles):
    """Files pair by name and sort by number."""

    def __init__(self, path: Path, settings: SourceSettings) -> None:
        colors = next((name for name in _COLOR_FOLDERS if (path / name).is_dir()), "color")
        depth_names, color_names = image_names(path / "depth"), image_names(path / colors)
        if not depth_names:
            raise UserError(f"{path / 'depth'}: holds no images; it needs one 16-bit PNG a frame")
        if color_names and color_names.keys().isdisjoint(depth_names):
            raise UserError(f"{path}: no file in {colors}/ is named like one in depth/; files pair by name")
        # A colour image without its depth image is a frame too, so that the later ones keep their times.
        stems = sorted(depth_names | color_names, key=by_number)
        depth_files = [os.fsencode(depth_names.get(stem) or f"depth/{stem}.png") for stem in stems]
        color_files = [os.fsencode(color_names.get(stem, "")) for stem in stems]
        self._files = np.array([depth_files, color_files]).T  # A tenth of the memory that Python's strings take.
        self._has_color = bool(color_names)
        super().__init__(path, settings)

    def __len__(self) -> int:
        return len(self._files)

    def _own_camera(self) -> Camera:
        return read_camera(self.path / "camera.yaml")

    def _names(self) -> Iterator[str]:
        return (os.fsdecode(name) for name in self._files.flat if name)

    def _packets(self, position: Position) -> Iterator[Packet]:
        for index in range(position[0] if position else 0, len(self)):
            (depth, color), time_s = map(os.fsdecode, self._files[index]), index / self.camera.fps
            yield Packet("depth", time_s, (index,), depth)
            if color:
                yield Packet("color", time_s, (index,), color)


def load_image(folder: Path, name: str, decode: Callable[[bytes], np.ndarray]) -> np.ndarray:
    try:
        # Not blocking, and no more than its size: a pipe or a device among the images reads as empty.
        descriptor = os.open(f"{folder}/{name}", os.O_RDONLY | os.O_NONBLOCK)
        try:
            if (size := os.fstat(descriptor).st_size) > MAX_IMAGE_BYTES:
                raise Unreadable(f"is larger than the limit of {MAX_IMAGE_BYTES / 1e6:g} MB")
            data = os.read(descriptor, size)
        finally:
            os.close(descriptor)
        return decode(data)
    except OSError as error:
        raise Unreadable(f"{name}: {error.strerror}") from None
    except Unreadable as fault:
        raise Unreadable(f"{name} {fault}", fault.misfit) from None


def image_names(folder: Path) -> dict[str, str]:
    """Files by their stems. Hidden files, such as those that macOS leaves on a stick, are no frames."""
    names: dict[str, str] = {}
    for file in folder.iterdir() if folder.is_dir() else ():
        if file.suffix.lower() in _IMAGE_SUFFIXES and not file.name.startswith("."):
            if file.stem in names:
                twin = Path(names[file.stem]).name
                raise UserError(f"{folder}: {twin} and {file.name} are the same frame; remove one")
            names[file.stem] = f"{folder.name}/{file.name}"
    return names


def by_number(stem: str) -> list[str | float]:
    parts = re.split(r"(\d+(?:\.\d+)?)", stem.lower())
    return [(float(part) if "." in part else int(part)) if place % 2 else part for place, part in enumerate(parts)]

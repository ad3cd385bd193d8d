"""Recordings with a file an image. The plain RGB-D folder holds `depth/`, optionally `color/`, and `camera.yaml`."""

import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Position
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.clock import usual_fps, wall_time
from rgbdgpu.sources.images import decode_color, decode_depth
from rgbdgpu.sources.numbering import (
    ABSENT,
    REACH_STEPS,
    by_number,
    counted,
    frame_step,
    named_stamps_s,
    nearest,
    numbered,
    own_offset,
)
from rgbdgpu.sources.pairing import OWN_CLOCK_S, REACH_FRAMES, Damage, Packet
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.sources.sidecars import digest_of

MAX_IMAGE_BYTES = 200_000_000
_COLOR_FOLDERS = ("color", "rgb", "image")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
_DEPTH_SUFFIXES = (*_IMAGE_SUFFIXES, ".npy")
_MOST_STRAYS = 0.1
_SAME_RATE = 0.1


class ImageFiles(Recording):
    """A packet's content is the file's name within the folder, and its position is the frame's index."""

    def fingerprint_of_start(self, size: int) -> str:
        depths = (packet for packet in self._packets(()) if isinstance(packet, Packet) and packet.stream == "depth")
        return digest_of("", self.path, (packet.content for packet in islice(depths, size)))

    def _seek(self, index: float) -> Position:
        return (round(index),)

    def _depth(self, content: str, out: np.ndarray) -> np.ndarray:
        return load_image(self.path, content, lambda data: decode_depth(data, self.camera.depth, out))

    def _color(self, content: str, shrink: int) -> np.ndarray:
        return load_image(self.path, content, lambda data: decode_color(data, self._color_lens, shrink))


class _Stream(NamedTuple):
    """The files of one folder, in order."""

    files: list[str]
    numbers: np.ndarray | None
    """Those in the names. If `is_timed`, they are seconds."""
    is_timed: bool = False
    is_since_1970: bool = False


class RgbdFolder(ImageFiles):
    """Files pair and are timed by the numbers or the time stamps in their names, or else by their order."""

    def __init__(self, path: Path, settings: SourceSettings) -> None:
        colors = next((name for name in _COLOR_FOLDERS if (path / name).is_dir()), "color")
        depth_names, color_names = image_names(path / "depth", _DEPTH_SUFFIXES), image_names(path / colors)
        if not depth_names:
            raise UserError(f"{path / 'depth'}: holds no images; it needs one 16-bit PNG, TIFF or .npy file a frame")
        depth = _stream(depth_names, path / "depth")
        color = _stream(color_names, path / colors) if color_names else _Stream([], np.empty(0))
        if depth.numbers is None or color.numbers is None:
            depth, color = _by_name(depth_names, color_names, depth, path / colors)
        self._moments, places, offset = _matched(depth, color)
        """In seconds if the names are time stamps, and else in frames."""
        files = [[*map(os.fsencode, stream.files), b""] for stream in (depth, color)]
        # A tenth of the memory that Python's strings take.
        self._files = np.array([np.array(own)[row] for own, row in zip(files, places, strict=True)]).T
        self._has_color, self._is_timed = bool(color_names), depth.is_timed
        if depth.is_timed:
            self.first_name = Path(depth.files[0]).name
        if offset:
            self.assumptions = [f"the first files of depth/ and {colors}/ belong together, though their numbers differ"]
        super().__init__(path, settings, wall_time(self._moments[0]) if depth.is_since_1970 else None)

    def __len__(self) -> int:
        return len(self._files)

    def _own_camera(self) -> Camera:
        camera, fps = read_camera(self.path / "camera.yaml"), self._named_fps()
        return camera.replace(fps=fps) if fps and abs(fps / camera.fps - 1) > _SAME_RATE else camera

    def _named_fps(self) -> float | None:
        return usual_fps(self._moments.tolist()) if self._is_timed else None

    def _shifted(self, stamp_s: float, shift_s: float) -> float:
        if self._is_timed:
            return super()._shifted(stamp_s, shift_s)
        return round((stamp_s + shift_s) * self.fps, 6) / self.fps

    def _names(self) -> Iterator[str]:
        return (os.fsdecode(name) for name in self._files.flat if name)

    def _packets(self, position: Position) -> Iterator[Packet | Damage]:
        per_second, before, name = 1 if self._is_timed else self.camera.fps, float("inf"), ""
        for index in range(position[0] if position else 0, len(self)):
            (depth, color), moment = map(os.fsdecode, self._files[index]), self._moments.item(index)
            if moment > before + 1 and not self._is_timed:
                yield Damage(f"the files between {name} and {depth or color} are missing", kind="missing")
            before, name, time_s = moment, depth or color, moment / per_second
            yield Packet("depth", time_s, (index,), depth or f"the depth image of {color}")
            if color:
                yield Packet("color", time_s, (index,), color)


def _stream(names: dict[str, str], folder: Path) -> _Stream:
    stems = list(names)
    if stamps := named_stamps_s(stems):
        order = stamps[0].argsort()
        return _Stream([names[stems[place]] for place in order], stamps[0][order], True, stamps[1])
    stems, numbers = numbered(stems, folder, _MOST_STRAYS)
    return _Stream([names[stem] for stem in stems], numbers)


def _by_name(
    depth_names: dict[str, str], color_names: dict[str, str], depth: _Stream, colors: Path
) -> tuple[_Stream, _Stream]:
    """Names that hold no frame number are numbered in their order."""
    if not color_names or not color_names.keys().isdisjoint(depth_names):
        stems = sorted(depth_names | color_names, key=by_number)
        owns = [
            {names[stem]: k for k, stem in enumerate(stems) if stem in names} for names in (depth_names, color_names)
        ]
        depth, color = (_Stream(list(own), np.array(list(own.values()), float)) for own in owns)
        return depth, color
    if len(depth_names) != len(color_names):
        raise UserError(
            f"{colors.parent}: depth/ has {len(depth_names)} images and {colors.name}/ {len(color_names)}, and the "
            "names do not tell which belong together; name each file by its frame number"
        )
    if depth.numbers is None:
        depth = depth._replace(numbers=np.arange(len(depth_names), dtype=float))
    return depth, depth._replace(files=[color_names[stem] for stem in sorted(color_names, key=by_number)])


def _matched(depth: _Stream, color: _Stream) -> tuple[np.ndarray, list[np.ndarray], float]:
    """Each frame's moment, its places in the two streams, and the offset of the colour's numbers."""
    assert depth.numbers is not None and color.numbers is not None
    own, others, offset = depth.numbers, color.numbers, 0.0
    slots, step = counted(own), frame_step(own)
    if not len(others):
        return own if depth.is_timed else slots, [np.arange(len(own)), np.full(len(own), ABSENT)], offset
    if depth.is_timed != color.is_timed:
        offset, color_slots = others[0] - own[0], counted(others)
    else:
        offset = own_offset(own, others, OWN_CLOCK_S if depth.is_timed else REACH_FRAMES * step)
        others = others - offset
        color_slots = np.interp(others, own, slots) + (others - others.clip(own[0], own[-1])) / step
        color_slots -= 1e-6 * np.sign(color_slots[0])  # Half-way between two, first goes with first.
    # A colour image without its depth image is a frame too, so that a loss at either end shows.
    alone = color_slots[nearest(slots, color_slots, REACH_STEPS) == ABSENT]
    rows = slots if depth.is_timed else np.union1d(slots, alone.round())
    places = [nearest(slots, rows, 0), nearest(color_slots, rows, REACH_STEPS)]
    return own if depth.is_timed else rows - rows[0], places, offset


def load_image(folder: Path, name: str, decode: Callable[[bytes], np.ndarray]) -> np.ndarray:
    try:
        # Not blocking, and no more than its size: a pipe or a device among the images reads as empty.
        descriptor = os.open(f"{folder}/{name}", os.O_RDONLY | os.O_NONBLOCK)
        try:
            if (size := os.fstat(descriptor).st_size) > MAX_IMAGE_BYTES:
                raise Unreadable(f"is larger than the limit of {MAX_IMAGE_BYTES / 1e6:g} MB", misfit=True)
            data = os.read(descriptor, size)
        finally:
            os.close(descriptor)
        return decode(data)
    except OSError as error:
        raise Unreadable(f"{name}: {error.strerror}") from None
    except Unreadable as fault:
        raise Unreadable(f"{name} {fault}", fault.misfit) from None


def image_names(folder: Path, suffixes: tuple[str, ...] = _IMAGE_SUFFIXES) -> dict[str, str]:
    """Files by their stems. Hidden files, such as those that macOS leaves on a stick, are no frames."""
    names: dict[str, str] = {}
    prefix = f"{folder.name}/"
    for name in os.listdir(folder) if folder.is_dir() else ():  # noqa: PTH208
        if name.lower().endswith(suffixes) and not name.startswith("."):
            if (stem := name.rpartition(".")[0]) in names:
                raise UserError(f"{folder}: {Path(names[stem]).name} and {name} are the same frame; remove one")
            names[stem] = prefix + name
    return names

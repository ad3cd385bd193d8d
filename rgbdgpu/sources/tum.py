"""A folder in the TUM RGB-D layout: `depth.txt` and `rgb.txt` list a time stamp and a file on each line."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small
from rgbdgpu.core.frames import Position
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.camera_file import read_camera
from rgbdgpu.sources.clock import first_stamp_s, usual_fps, wall_time
from rgbdgpu.sources.folder import ImageFiles
from rgbdgpu.sources.numbering import own_offset
from rgbdgpu.sources.pairing import OWN_CLOCK_S, Packet
from rgbdgpu.sources.settings import SourceSettings

MAX_LIST_BYTES = 100_000_000
_LINE = re.compile(r"([0-9]{1,11}(?:\.[0-9]*)?(?:[eE][+-]?0?[0-9])?)\s+([^\0]+)")


class TumFolder(ImageFiles):
    _states_rate = False

    def __init__(self, path: Path, settings: SourceSettings) -> None:
        self._depth_stamps_s, self._depths = _read_list(path / "depth.txt")
        if not self._depths:
            raise UserError(f"{path / 'depth.txt'}: lists no images; each line needs a time stamp and a file")
        color_stamps_s, self._colors = _read_list(path / "rgb.txt") if (path / "rgb.txt").exists() else ([], [])
        self._color_order = np.argsort(color_stamps_s, kind="stable")
        self._sorted_color_s = np.array(color_stamps_s)[self._color_order]
        self._has_color, self._unit_is_assumed = bool(self._colors), not (path / "camera.yaml").exists()
        if self._colors and (ahead_s := own_offset(np.unique(self._depth_stamps_s), self._sorted_color_s, OWN_CLOCK_S)):
            self._sorted_color_s -= ahead_s
            self.assumptions = [
                f"rgb.txt and depth.txt begin together, though their stamps are {abs(ahead_s):.1f} s apart"
            ]
        super().__init__(path, settings, wall_time(first_stamp_s(self._depth_stamps_s)))

    def __len__(self) -> int:
        return len(self._depths)

    def _own_camera(self) -> Camera:
        """The layout holds no calibration. These are the values that its authors give for any of their sequences."""
        if (self.path / "camera.yaml").exists():
            return read_camera(self.path / "camera.yaml")
        depth = {"width": 640, "height": 480, "fx": 525, "fy": 525, "cx": 319.5, "cy": 239.5, "unit_m": 1 / 5000}
        return Camera.parse({"fps": usual_fps(self._depth_stamps_s) or 30, "depth": depth}, self.path / "depth.txt")

    def _names(self) -> list[str]:
        return ["depth.txt", "rgb.txt", *self._depths, *self._colors]

    def _packets(self, position: Position) -> Iterator[Packet]:
        reach_s = 0.501 * self._period_s
        for index in range(position[0] if position else 0, len(self)):
            stamp_s = self._depth_stamps_s[index]
            yield Packet("depth", stamp_s, (index,), self._depths[index])
            first, end = self._sorted_color_s.searchsorted((stamp_s - reach_s, stamp_s + reach_s))
            if first < end:
                # After a clock jump the same times come twice: take the image at the like place in its list.
                lines = self._color_order[first:end]
                best = first + np.abs(lines - index * len(self._colors) / len(self)).argmin()
                name = self._colors[self._color_order[best]]
                yield Packet("color", float(self._sorted_color_s[best]), (index,), name)


def _read_list(path: Path) -> tuple[list[float], list[str]]:
    try:
        lines = read_small(path, MAX_LIST_BYTES).decode("utf-8-sig").splitlines()
    except UnicodeError:
        raise UserError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    stamps_s, names = [], []
    for number, line in enumerate(map(str.strip, lines), start=1):
        if match := _LINE.fullmatch(line):
            stamps_s.append(float(match[1]))
            names.append(match[2].strip('"').replace("\\", "/"))
        elif names and number == len(lines) and re.fullmatch(r"[0-9.]+", line):
            stamps_s.append(stamps_s[-1] + 1 / (usual_fps(stamps_s) or 30))
            names.append(f"the image of the cut-off last line of {path.name}")
        elif line and not line.startswith("#"):
            raise UserError(
                f"{path}, line {number}: {line!r:.60} is not a time in seconds, a space and a file, "
                "like '1305031102.16 depth/1.png'; correct it, or start it with #"
            )
    if 4 * np.count_nonzero(np.diff(stamps_s) < 0) > len(names):  # No clock jumps so often: the list is unsorted.
        order = np.argsort(stamps_s, kind="stable")
        return [stamps_s[line] for line in order], [names[line] for line in order]
    return stamps_s, names

"""Text files of numbers: a lens, and a scan's poses."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.sources.images import Size
from rgbdgpu.sources.lens_file import intrinsics, read_lens
from rgbdgpu.sources.rig.calibration import scaled_lens

_MAX_BYTES = 100_000_000
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_POSE_FORM = "give a 4x4 or 3x4 camera-to-world matrix for each frame, row by row"


def read_intrinsics(path: Path, size: Size) -> Lens:
    """A bare 3x3 matrix, or a calibration file of OpenCV or ROS; scaled to frames of that size."""
    keys: dict[str, Any]
    if path.suffix.lower() in (".txt", ".csv", ".tsv"):
        keys = intrinsics([number for _, row in _rows(path) for number in row], str(path))
    else:
        keys = read_lens(path, named_in="that file")
    if "width" in keys and (keys["width"] - keys["height"]) * (size.width - size.height) < 0:
        raise UserError(f"{path}: made for images that lie the other way than these, of {size.width}x{size.height}")
    return scaled_lens(keys, size, str(path))


def read_poses(path: Path, frames: int) -> np.ndarray:
    """(frames, 4, 4); NaN for a frame whose matrix holds 'nan' or 'inf'."""
    rows = _rows(path)
    if odd := next((line for line, row in rows if len(row) != len(rows[0][1]) or len(row) not in (4, 12, 16)), None):
        raise UserError(f"{path}, line {odd}: a line has 4, 12 or 16 numbers, and all have as many; {_POSE_FORM}")
    numbers = np.array([row for _, row in rows]).ravel()
    a_pose = len(rows[0][1]) if len(rows[0][1]) > 4 else 16 if rows[3:4] and rows[3][1][:3] == [0, 0, 0] else 12
    a_pose = 16 if len(rows[0][1]) == 4 and len(numbers) == 16 * frames else a_pose
    if len(numbers) != a_pose * frames:
        raise UserError(f"{path}: holds {len(numbers) / a_pose:g} poses for {frames} frames; {_POSE_FORM}")
    poses = np.tile(np.eye(4), (frames, 1, 1))
    poses[:, : a_pose // 4] = numbers.reshape(frames, -1, 4)
    known = np.isfinite(poses).all(axis=(1, 2))
    poses[~known] = np.eye(4)
    turns = poses[:, :3, :3]
    rigid = (np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2)) < 0.02) & (np.linalg.det(turns) > 0)
    rigid &= np.abs(poses[:, 3] - (0, 0, 0, 1)).max(axis=1) < 1e-6
    if not rigid.all():
        raise UserError(f"{path}: the pose of frame {rigid.argmin()} is no rotation and shift; {_POSE_FORM}")
    left, _, right = np.linalg.svd(turns)
    poses[:, :3, :3] = left @ right
    return np.where(known.reshape(-1, 1, 1), poses, np.nan)


def _rows(path: Path) -> list[tuple[int, list[float]]]:
    """With their line numbers. Titles and headers above the numbers are skipped."""
    try:
        text = read_small(path, _MAX_BYTES).decode("utf-8-sig").replace("\N{MINUS SIGN}", "-")
    except UnicodeError:
        raise UserError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    rows: list[tuple[int, list[float]]] = []
    for number, line in enumerate(text.splitlines(), 1):
        words = re.findall(r"""[^\s,;|"'\[\]]+""", line.partition("#")[0])
        odd = [word for word in words if not _NUMBER.fullmatch(word)]
        if odd and (rows or 2 * len(odd) < len(words)):
            raise UserError(f"{path}, line {number}: {odd[0][:30]!r} is not a number; write numbers like -1.25")
        if words and not odd:
            if re.search(r"\d,\d", line) and re.search(r"\d[\s;|]+[-\d]", line.replace('"', "")):
                raise UserError(f"{path}, line {number}: write decimals with a point, not a comma")
            rows.append((number, [float(word) for word in words]))
    if not rows:
        raise UserError(f"{path}: holds no line of numbers; is it the right file?")
    return rows

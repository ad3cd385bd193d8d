"""A colour camera's lens and pose, from its calibration files and from what the rig's file spells out."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.sources.images import Size
from rgbdgpu.sources.lens_file import holds_lens, read_lens, read_pose
from rgbdgpu.sources.rig.colmap import read_colmap
from rgbdgpu.sources.rig.document import ColorCamera, as_rotation
from rgbdgpu.sources.rig.tsai import is_tsai, read_tsai

_MOST_OFF_CENTRE = 0.2
_SAME_SHAPE = 0.08


class Calibration(NamedTuple):
    lens: Lens | None
    """Scaled to the frames."""
    rotation: np.ndarray | None
    translation: np.ndarray | None
    usual_unit: str | None
    """Of the translation, if its format has a custom."""


def read_calibration(camera: ColorCamera, name: str, size: Size, rig: Path) -> Calibration:
    """`size` is that of the camera's frames, and `rig` is the rig's file."""
    keys: dict[str, Any] = {}
    rotation = translation = usual_unit = None
    files = [rig.parent / file for file in camera.calibration]
    for file in files:
        if file.is_dir():
            keys, rotation, translation = read_colmap(file, camera.calibration_camera, name)
        elif is_tsai(file):
            (keys, rotation, translation), usual_unit = read_tsai(file), "mm"
        else:
            numbers = read_pose(file)
            if not keys and (holds_lens(file) or not any(numbers)):
                where = f"the camera's 'lens' in {rig.name}"
                keys = read_lens(file, camera.calibration_camera, "distortion" not in camera.lens, where)
            if any(numbers) and camera.rotation is None:
                rotation, translation = _opencv_pose(*numbers, file)
    origin = f"{rig}, camera {name}" + "".join(f", {file.name}" for file in files)
    if camera.rotation:
        rotation, translation = np.array(camera.rotation), np.array(camera.translation_m)
    if rotation is not None and translation is not None:
        try:
            rotation = as_rotation(rotation)
        except ValueError as error:
            raise UserError(f"{origin}: the rotation is {error}") from None
        if not np.abs(translation).max() < 1e9:
            raise UserError(f"{origin}: the translation {translation.tolist()} is no place; calibrate again")
    keys |= camera.lens
    return Calibration(scaled_lens(keys, size, origin) if keys else None, rotation, translation, usual_unit)


def _opencv_pose(rotation: list[float], translation: list[float], file: Path) -> tuple[np.ndarray, np.ndarray]:
    if len(rotation) not in (3, 9) or len(translation) != 3:
        raise UserError(
            f"{file}: the rotation has {len(rotation)} numbers and the translation {len(translation)}; "
            "a pose is rvec (3 numbers) or R (9), with tvec or T (3)"
        )
    matrix = cv2.Rodrigues(np.array(rotation))[0] if len(rotation) == 3 else np.reshape(rotation, (3, 3))
    return matrix, np.array(translation)


def scaled_lens(keys: dict[str, Any], size: Size, origin: str) -> Lens:
    if "width" not in keys and "height" not in keys:
        cx, cy = keys.get("cx"), keys.get("cy")
        known = isinstance(cx, int | float) and isinstance(cy, int | float)
        if known and np.abs(np.divide(np.array([cx, cy]), size) - 0.5).max() > _MOST_OFF_CENTRE:
            raise UserError(
                f"{origin}: no image size is stated, and cx, cy = {cx:g}, {cy:g} is far from the middle of the "
                f"{size.width}x{size.height} frames; give the calibration's size as 'lens: {{width: W, height: H}}'"
            )
        keys = keys | size._asdict()
    lens = Lens.parse(keys, f"{origin}: lens")
    if (lens.width, lens.height) == size:
        return lens
    shape, frames_shape = np.log(lens.width / lens.height), np.log(size.width / size.height)
    # Other shapes pass: recorders squeeze their images, as from 1920x1080 to 960x1080.
    if abs(shape + frames_shape) < _SAME_SHAPE < abs(shape) / 2:
        raise UserError(
            f"{origin}: the calibration is for {lens.width}x{lens.height} images, but the frames are "
            f"{size.width}x{size.height}, turned on their side; turn them back, or calibrate them as they are"
        )
    across, down = size.width / lens.width, size.height / lens.height
    focal = {"fx": lens.fx * across, "fy": lens.fy * down}
    centre = {"cx": (lens.cx + 0.5) * across - 0.5, "cy": (lens.cy + 0.5) * down - 0.5}
    return Lens.parse(dict(lens) | size._asdict() | focal | centre, f"{origin}: the lens, scaled to the frames")

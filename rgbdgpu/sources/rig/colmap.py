"""One image's camera from a COLMAP model, in text or binary. Tracking does not need pycolmap for so little."""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from rgbdgpu.core.errors import UserError

_MODELS = MappingProxyType(
    {
        "SIMPLE_PINHOLE": "f cx cy",
        "PINHOLE": "fx fy cx cy",
        "SIMPLE_RADIAL": "f cx cy k1",
        "RADIAL": "f cx cy k1 k2",
        "OPENCV": "fx fy cx cy k1 k2 p1 p2",
        "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
    }
)
_BY_NUMBER = (
    *(("SIMPLE_PINHOLE", 3), ("PINHOLE", 4), ("SIMPLE_RADIAL", 4), ("RADIAL", 5), ("OPENCV", 8)),
    *(("OPENCV_FISHEYE", 8), ("FULL_OPENCV", 12), ("FOV", 5), ("SIMPLE_RADIAL_FISHEYE", 4), ("RADIAL_FISHEYE", 5)),
    *(("THIN_PRISM_FISHEYE", 12), ("RAD_TAN_THIN_PRISM_FISHEYE", 16)),
)
_POINT_BYTES = 24


class _Image(NamedTuple):
    name: str
    camera: int
    pose: tuple[float, ...]
    """qw, qx, qy, qz, tx, ty, tz."""


def read_colmap(folder: Path, image: str | None, camera_name: str) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
    """The keys of a `Lens`, the rotation and the translation. With no `image`, the one named like the camera."""
    binary = (folder / "cameras.bin").is_file()
    cameras, images = (folder / f"{stem}.{'bin' if binary else 'txt'}" for stem in ("cameras", "images"))
    if not (cameras.is_file() and images.is_file()):
        raise UserError(f"{folder}: not a COLMAP model; give the folder that holds cameras and images, .txt or .bin")
    try:
        found = _pick(list((_binary_images if binary else _text_images)(images)), image, camera_name, images)
        model, width, height, numbers = dict((_binary_cameras if binary else _text_cameras)(cameras))[found.camera]
        if model not in _MODELS:
            raise UserError(f"{cameras}: the lens model {model:.40} cannot be used; take one of {', '.join(_MODELS)}")
        given = dict(zip(_MODELS[model].split(), numbers, strict=True))
    except (ValueError, LookupError, OverflowError, struct.error):
        raise UserError(f"{folder}: the COLMAP model is damaged or cut off; export it again") from None
    lens = {
        "width": width,
        "height": height,
        "fx": given.get("fx", given.get("f")),
        "fy": given.get("fy", given.get("f")),
    }
    lens |= {"cx": given["cx"] - 0.5, "cy": given["cy"] - 0.5}  # COLMAP's first pixel has its middle at 0.5.
    lens["distortion"] = [given.get(key, 0) for key in ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")]
    w, axis = found.pose[0], np.array(found.pose[1:4])
    rotation = (w * w - axis @ axis) * np.eye(3) + 2 * np.outer(axis, axis) + 2 * w * np.cross(np.eye(3), axis)
    return lens, rotation, np.array(found.pose[4:])


def _pick(images: list[_Image], name: str | None, camera_name: str, file: Path) -> _Image:
    found = [image for image in images if image.name.replace("\\", "/") == (name or "").replace("\\", "/")]
    found = found or [image for image in images if (name or camera_name) in Path(image.name).with_suffix("").parts]
    if len(found) != 1:
        some = ", ".join(image.name for image in (found or images)[:3]) or "none"
        raise UserError(
            f"{file}: {len(found) or 'no'} images are named like {name or camera_name!r}; "
            f"name this camera's image as 'calibration_camera' in rig.yaml (such as {some:.200})"
        )
    return found[0]


def _lines(file: Path) -> Iterator[str]:
    with file.open(encoding="utf-8-sig") as lines:
        yield from (line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#"))


def _text_cameras(file: Path) -> Iterator[tuple[int, Any]]:
    for number, model, width, height, *values in map(str.split, _lines(file)):
        yield int(number), (model.upper(), int(width), int(height), list(map(float, values)))


def _text_images(file: Path) -> Iterator[_Image]:
    """The lines of image points between them hold only numbers, in threes. They may be empty or left out."""
    for line in _lines(file):
        if not (line[-1].isdigit() and len(line.split()) % 3 == 0):
            _, *pose, camera, name = line.split(maxsplit=9)
            if len(pose) != 7:
                raise ValueError(line)
            yield _Image(name, int(camera), tuple(map(float, pose)))


def _binary_cameras(file: Path) -> Iterator[tuple[int, Any]]:
    data, at = file.read_bytes(), 8
    for _ in range(struct.unpack_from("<Q", data)[0]):
        number, model, width, height = struct.unpack_from("<IIQQ", data, at)
        if model >= len(_BY_NUMBER):
            raise UserError(f"{file}: the lens model number {model} cannot be used; take one of {', '.join(_MODELS)}")
        name, count = _BY_NUMBER[model]
        yield number, (name, width, height, struct.unpack_from(f"<{count}d", data, at + 24))
        at += 24 + 8 * count


def _binary_images(file: Path) -> Iterator[_Image]:
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = 8
        for _ in range(struct.unpack_from("<Q", data)[0]):
            _, *pose, camera = struct.unpack_from("<I7dI", data, at)
            if (end := data.find(b"\0", at + 64)) < 0:
                raise ValueError(file)
            yield _Image(data[at + 64 : end].decode(), camera, tuple(pose))
            at = end + 9 + _POINT_BYTES * struct.unpack_from("<Q", data, end + 1)[0]

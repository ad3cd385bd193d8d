"""Tsai calibrations in XML, as the PETS and EPFL data sets have them."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import MAX_YAML_BYTES, read_small

_GOOD_PX, _WORST_PX = 0.002, 0.05


def is_tsai(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and _attributes(path).keys() >= {"focal"}


def read_tsai(path: Path) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
    """The keys of a `Lens`, the rotation and the translation."""
    given = _attributes(path)

    def number(name: str, positive: bool = False) -> float:
        try:
            value = float(given[name])
        except KeyError:
            raise UserError(f"{path}: the attribute {name} is missing; a Tsai calibration needs it") from None
        except ValueError:
            value = np.nan
        if not (1e-9 if positive else -1e9) < value < 1e9:
            kind = "a positive number" if positive else "a number"
            raise UserError(f"{path}: {name} is {given[name]!r:.30}; write {kind}, like 525.5")
        return value

    width, height, focal, sx = (number(name, True) for name in ("width", "height", "focal", "sx"))
    dpx = number("dpx", True) if "dpx" in given else number("dx", True) * number("ncx", True) / number("nfx", True)
    fx, fy, cx, cy = (
        focal * sx / dpx,
        focal / number("dpy" if "dpy" in given else "dy", True),
        number("cx"),
        number("cy"),
    )
    corner = np.hypot((max(cx, width - cx) + 1) / fx, (max(cy, height - cy) + 1) / fy)
    distortion, error = _rational(number("kappa1") * focal**2, corner, _GOOD_PX / max(fx, fy))
    if not error * max(fx, fy) < _WORST_PX:
        raise UserError(f"{path}: kappa1 = {given['kappa1']} bends the image's corners too far; calibrate again")
    lens = {"width": width, "height": height, "fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": distortion}
    x, y, z = (cv2.Rodrigues(axis * number(name))[0] for axis, name in zip(np.eye(3), ("rx", "ry", "rz"), strict=True))
    return lens, z @ y @ x, np.array([number("tx"), number("ty"), number("tz")])


def _rational(kappa: float, corner: float, good_enough: float) -> tuple[tuple[float, ...], float]:
    """OpenCV's coefficients for Tsai's model, and their largest error, out to the radius `corner` at z = 1.

    Tsai's polynomial leads from the distorted radius to the true one, and OpenCV's ratio of polynomials leads back.
    The lowest degree that serves is taken, since a needless pole and zero could lie within the image.
    """
    if kappa == 0:
        return (), 0
    distorted = np.linspace(0, corner, 400)[1:]
    true = distorted * (1 + kappa * distorted**2)
    if 1 + 3 * kappa * corner**2 <= 0:
        return (), np.inf
    ratio, scale = distorted / true, true[-1] ** 2
    for degree in (1, 2, 3):
        powers = (true[:, None] ** 2 / scale) ** np.arange(1, degree + 1)
        fit = np.linalg.lstsq(np.hstack([powers, -ratio[:, None] * powers]), ratio - 1)[0].reshape(2, degree)
        above, below = 1 + fit @ powers.T
        if (error := np.abs(true * above / below - distorted).max() if below.min() > 0 else np.inf) < good_enough:
            break
    (k1, k2, k3), (k4, k5, k6) = np.pad(fit / scale ** np.arange(1, degree + 1), ((0, 0), (0, 3 - degree))).tolist()
    return (k1, k2, 0, 0, k3, k4, k5, k6), error


def _attributes(path: Path) -> dict[str, str]:
    try:
        root = ElementTree.XML(read_small(path, MAX_YAML_BYTES).strip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path}: not valid XML: {error}") from None
    blocks = [node for node in root.iter() if node.tag.lower() in ("geometry", "intrinsic", "extrinsic")]
    pairs = [(name.lower(), value) for node in blocks for name, value in node.items()]
    if "focal" in (attributes := dict(pairs)) and len(attributes) < len(pairs):
        raise UserError(f"{path}: an attribute is given twice; a Tsai file holds one camera")
    return attributes

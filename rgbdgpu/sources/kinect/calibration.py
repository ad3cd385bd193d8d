"""`calibration.json` states each lens for the whole sensor, and a mode uses a scaled crop of that."""

import json
from types import MappingProxyType
from typing import Any, NamedTuple

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Camera

DEPTH_LOCATION, COLOR_LOCATION = "CALIBRATION_CameraLocationD0", "CALIBRATION_CameraLocationPV0"
BROWN_CONRADY = "CALIBRATION_LensDistortionModelBrownConrady"
RATIONAL_6KT = "CALIBRATION_LensDistortionModelRational6KT"
_USUAL_RADIUS = 1.7
_MOST_TANGENTIAL = 0.005
"""Rational6KT lacks Brown-Conrady's factor 2 on p·x·y. Taking one for the other is off by that term alone."""


class Crop(NamedTuple):
    """The size to which the sensor's image is scaled, and the corner of the part that is kept."""

    width: float
    height: float
    left: float = 0
    top: float = 0


DEPTH_CROPS = MappingProxyType(
    {
        (320, 288): Crop(512, 512, 96, 90),
        (640, 576): Crop(1024, 1024, 192, 180),
        (512, 512): Crop(512, 512),
        (1024, 1024): Crop(1024, 1024),
    }
)


def color_crop(width: int, height: int) -> Crop:
    """Every mode uses the whole width of the 4:3 sensor, and the middle of its height."""
    return Crop(width, width * 3 / 4, 0, (width * 3 / 4 - height) / 2)


def kinect_camera(
    document: bytes, depth_size: tuple[int, int], color_size: tuple[int, int] | None, fps: float, origin: str
) -> Camera:
    remedy = "give the lenses in a camera.yaml, as source.camera=FILE"
    if depth_size not in DEPTH_CROPS:
        raise UserError(f"{origin}: {depth_size[0]}x{depth_size[1]} is no depth mode of an Azure Kinect; {remedy}")
    try:
        # Orbbec's wrapper does not end the text, so whatever lay behind it in memory may follow.
        stated, _ = json.JSONDecoder().raw_decode(document.decode("utf-8-sig", "replace").lstrip())
        entries = stated["CalibrationInformation"]["Cameras"]
        cameras = {entry["Location"]: entry for entry in entries}
        depth, color = _lens(cameras[DEPTH_LOCATION], depth_size, DEPTH_CROPS[depth_size]) | {"unit_m": 0.001}, None
        if color_size:
            pose = cameras[COLOR_LOCATION]["Rt"]
            color = _lens(cameras[COLOR_LOCATION], color_size, color_crop(*color_size)) | {
                "rotation_from_depth": [pose["Rotation"][row : row + 3] for row in (0, 3, 6)],
                "translation_from_depth_m": pose["Translation"],
            }
    except NotImplementedError as error:
        raise UserError(f"{origin}: calibration.json has an unknown lens model ({error}); {remedy}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UserError(f"{origin}: its calibration.json is {'damaged' if document else 'missing'}; {remedy}") from None
    return Camera.parse({"fps": fps, "depth": depth, "color": color}, f"{origin}, calibration.json")


def _lens(entry: dict[str, Any], size: tuple[int, int], crop: Crop) -> dict[str, Any]:
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, codx, cody, p2, p1 = map(float, entry["Intrinsics"]["ModelParameters"][:14])
    if (model := entry["Intrinsics"]["ModelType"]) not in (BROWN_CONRADY, RATIONAL_6KT) or codx or cody:
        raise NotImplementedError(f"{model}, with the distortion centred at {codx:g}, {cody:g}")
    if model == RATIONAL_6KT and max(abs(p1), abs(p2)) > _MOST_TANGENTIAL:
        raise NotImplementedError(f"{model}, with tangential coefficients of over {_MOST_TANGENTIAL:g}")
    return {
        "width": size[0],
        "height": size[1],
        "fx": fx * crop.width,
        "fy": fy * crop.height,
        "cx": cx * crop.width - crop.left - 0.5,
        "cy": cy * crop.height - crop.top - 0.5,
        "distortion": (k1, k2, p1, p2, k3, k4, k5, k6),
        "max_radius": entry.get("MetricRadius") or _USUAL_RADIUS,
    }

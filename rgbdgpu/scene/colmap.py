"""The little that differs between pycolmap's ways and ours."""

from types import ModuleType
from typing import Any

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Lens

HALF_PX = 0.5  # COLMAP's first pixel has its middle there


def import_pycolmap() -> ModuleType:
    try:
        import pycolmap
    except ImportError as error:
        raise UserError(
            f"placing cameras by their images needs pycolmap ({error}); install the extra 'scene' (scripts/setup scene)"
        ) from None
    pycolmap.logging.minloglevel = pycolmap.logging.FATAL.value
    return pycolmap


def camera_of(lens: Lens | None, width: int, height: int, focal: float = 0.85) -> Any:
    """An unknown lens starts with that focal length, in longer sides of the image, and no radial distortion."""
    if lens is None:
        model, numbers = "SIMPLE_RADIAL", [focal * max(width, height), width / 2, height / 2, 0]
    else:
        model, numbers = "PINHOLE", [lens.fx, lens.fy, lens.cx + HALF_PX, lens.cy + HALF_PX]
        if any(lens.distortion):
            model, numbers = "FULL_OPENCV", [*numbers, *lens.coefficients]
    return import_pycolmap().Camera(
        camera_id=1, model=model, width=width, height=height, params=numbers, has_prior_focal_length=lens is not None
    )


def fitted_lens(camera: Any) -> Lens:
    focal, cx, cy, k1 = camera.params.tolist()
    size, centre = {"width": camera.width, "height": camera.height}, {"cx": cx - HALF_PX, "cy": cy - HALF_PX}
    return Lens.parse(size | centre | {"fx": focal, "fy": focal, "distortion": (k1, 0, 0, 0)}, "the fitted lens")

"""A folder in the layout of Open3D's reconstruction system, whose colour is registered to the depth."""

import json

from pydantic import ConfigDict, Field

from rgbdgpu.errors import UserError
from rgbdgpu.files import MAX_YAML_BYTES, read_small
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.schema import Schema
from rgbdgpu.sources.folder import RgbdFolder
from rgbdgpu.sources.formats import OPEN3D_INTRINSICS
from rgbdgpu.sources.lens_file import intrinsics


class Intrinsic(Schema):
    model_config = ConfigDict(extra="ignore")

    width: int
    height: int
    intrinsic_matrix: tuple[float, ...]
    """Column by column."""
    fps: float | None = None
    depth_scale: float = Field(default=1000, gt=0)
    """Depth steps in a metre."""


class Open3dFolder(RgbdFolder):
    def _own_camera(self) -> Camera:
        path = next(self.path / name for name in OPEN3D_INTRINSICS if (self.path / name).is_file())
        try:
            stated = Intrinsic.parse(json.loads(read_small(path, MAX_YAML_BYTES)), path)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}: not valid JSON: {error}") from None
        if not (fps := self._settings.fps or stated.fps):
            raise UserError(f"{path}: does not give the frame rate; state it, such as source.fps=30")
        matrix = [value for row in range(3) for value in stated.intrinsic_matrix[row::3]]
        size = {"width": stated.width, "height": stated.height, "unit_m": 1 / stated.depth_scale}
        return Camera.parse({"fps": fps, "depth": size | intrinsics(matrix, str(path))}, path)

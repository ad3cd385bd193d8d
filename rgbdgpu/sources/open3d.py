"""A folder in the layout of Open3D's reconstruction system, whose colour is registered to the depth."""

import json
from functools import cached_property
from pathlib import Path

from pydantic import ConfigDict, Field

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import MAX_YAML_BYTES, read_small
from rgbdgpu.core.schema import Schema
from rgbdgpu.geometry.camera import Camera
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
    @property
    def _unit_is_assumed(self) -> bool:  # type: ignore[override]
        return not self._settings.camera and "depth_scale" not in self._intrinsic[1].model_fields_set

    @cached_property
    def _intrinsic(self) -> tuple[Path, Intrinsic]:
        path = next(self.path / name for name in OPEN3D_INTRINSICS if (self.path / name).is_file())
        try:
            return path, Intrinsic.parse(json.loads(read_small(path, MAX_YAML_BYTES)), path)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}: not valid JSON: {error}") from None

    def _own_camera(self) -> Camera:
        path, stated = self._intrinsic
        if not (fps := self._settings.fps or self._named_fps() or stated.fps):
            raise UserError(f"{path}: does not give the frame rate; state it, such as source.fps=30")
        matrix = [value for row in range(3) for value in stated.intrinsic_matrix[row::3]]
        size = {"width": stated.width, "height": stated.height, "unit_m": 1 / stated.depth_scale}
        return Camera.parse({"fps": fps, "depth": size | intrinsics(matrix, str(path))}, path)

"""What a `rig.yaml` may say. Its paths are relative to its folder."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_yaml
from rgbdgpu.core.placement import Uncertainty
from rgbdgpu.core.schema import Schema
from rgbdgpu.geometry.camera import Vector
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import FARTHEST_M
from rgbdgpu.sources.formats import rig_file

MAX_CAMERAS = 16
_MOST_OFFSET_S = 86_400


def as_rotation(rows: Any) -> np.ndarray:
    """The rotation that these rounded numbers stand for."""
    matrix = np.array(rows, float)
    if np.allclose(matrix @ matrix.T, np.eye(3), rtol=0, atol=1e-9) and np.linalg.det(matrix) > 0:
        return matrix
    if not np.allclose(matrix @ matrix.T, np.eye(3), atol=0.02) or np.linalg.det(matrix) < 0:
        raise ValueError("not a rotation matrix: its rows must be orthonormal and right-handed")
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int) else value


def _slashed(value: Any) -> Any:
    return value.replace("\\", "/") if isinstance(value, str) else _text(value)


Name = Annotated[str, BeforeValidator(_text), Field(min_length=1, max_length=200)]
File = Annotated[Path, BeforeValidator(_slashed)]
Unit = Annotated[Literal["m", "cm", "mm"], BeforeValidator(lambda unit: str(unit).strip().lower())]
Rotation = Annotated[
    tuple[Vector, Vector, Vector], AfterValidator(lambda rows: tuple(map(tuple, as_rotation(rows).tolist())))
]
Offset = Annotated[float, Field(ge=-_MOST_OFFSET_S, le=_MOST_OFFSET_S)]


class _Camera(Schema):
    name: Name | None = None
    rotation: Rotation | None = None
    translation_m: Vector | None = None
    offset_s: Offset | None = None
    """Added to this camera's times."""

    @model_validator(mode="after")
    def _whole_pose(self) -> Self:
        if (self.rotation is None) != (self.translation_m is None):
            raise ValueError("give both rotation and translation_m")
        return self


class ColorCamera(_Camera):
    frames: File
    calibration: tuple[File, ...] = Field(default=(), max_length=2)
    calibration_camera: Name | None = None
    """Which camera of a stereo file, or which image of a COLMAP model."""
    lens: dict[str, Any] = Field(default_factory=dict)
    """Keys of `Lens`. They go before those of the calibration."""
    unit: Unit | None = None

    @field_validator("calibration", mode="before")
    @classmethod
    def _one_file_is_a_list_of_one(cls, files: Any) -> Any:
        return [files] if isinstance(files, str | int | Path) else files or ()

    @field_validator("lens", mode="before")
    @classmethod
    def _folded(cls, lens: Any) -> Any:
        return cls._as_typed(lens or {})  # type: ignore[operator]


class ColorDocument(Schema):
    cameras: tuple[ColorCamera, ...] = Field(min_length=1)
    fps: float | None = Field(default=None, gt=0, le=1000)
    times: File | None = None
    unit: Unit | None = None
    z_down: bool = False

    @property
    def names(self) -> list[str]:
        return _names([(camera.name, camera.frames) for camera in self.cameras])


class Place(Schema):
    """The camera's own world frame, as `Pose` defines it, is turned anticlockwise by the heading and moved to x, y."""

    x_m: float = Field(ge=-FARTHEST_M, le=FARTHEST_M)
    y_m: float = Field(ge=-FARTHEST_M, le=FARTHEST_M)
    heading_deg: float = Field(ge=-360, le=360)
    height_m: float | None = None
    down_deg: float | None = None
    roll_deg: float | None = None

    @model_validator(mode="after")
    def _valid_pose(self) -> Self:
        if self._own_keys and None in (self.height_m, self.down_deg):
            raise ValueError(
                "give both height_m and down_deg, or leave them and roll_deg out so that the floor is found"
            )
        return self

    def over_floor(self, origin: str) -> Pose | None:
        return Pose.parse(self._own_keys, origin) if self._own_keys else None

    @property
    def _own_keys(self) -> dict[str, float]:
        return self.model_dump(include=set(Pose.model_fields), exclude_none=True)


class RgbdCamera(_Camera):
    recording: File = Path()
    """Only `live` can do without one."""
    serial: Name | None = None
    """By which `live` finds the camera."""
    pose: Place | None = None
    """Without it, or `rotation`, the camera is placed by the people that it shares with others."""
    uncertainty: Uncertainty | None = None
    """Marks a pose that `rgbdgpu calibrate` has measured."""

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        if self.pose and self.rotation:
            raise ValueError("give either 'pose: {x_m, y_m, heading_deg}', or rotation and translation_m, not both")
        return self


class DepthDocument(Schema):
    cameras: tuple[RgbdCamera, ...] = Field(min_length=1)

    @property
    def names(self) -> list[str]:
        return _names(
            [
                (camera.name, camera.recording if camera.recording.name else Path(camera.serial or ""))
                for camera in self.cameras
            ]
        )


def read_rig(path: Path) -> tuple[Path, ColorDocument | DepthDocument]:
    """The file of the rig at `path`, and what it says."""
    if not (file := rig_file(path)):
        raise UserError(f"{path}: not a rig; give a folder that holds a rig.yaml")
    data = read_yaml(file)
    cameras = value_of(data, "cameras")
    if isinstance(cameras, list) and len(cameras) > MAX_CAMERAS:
        raise UserError(f"{file}: lists {len(cameras)} cameras, over the limit of {MAX_CAMERAS}; split the rig")
    listed = cameras if isinstance(cameras, list) else ()
    with_depth = {any(value_of(camera, key) is not None for key in ("recording", "serial")) for camera in listed}
    if len(with_depth) > 1:
        raise UserError(f"{file}: give every camera a 'recording' (RGB-D) or every camera 'frames' (colour), not a mix")
    return file, (DepthDocument if any(with_depth) else ColorDocument).parse(data, file)


def rig_path(file: Path) -> Path:
    """What stands for the rig: the folder of a plain rig.yaml, or else the file."""
    return file.parent if file.stem.lower() == "rig" else file


def value_of(block: Any, key: str) -> Any:
    pairs = block.items() if isinstance(block, dict) else ()
    return next((value for name, value in pairs if str(name).strip().lower() == key), None)


def _names(cameras: list[tuple[str | None, Path]]) -> list[str]:
    names = [name or path.stem or "camera" for name, path in cameras]
    return [name if names.count(name) == 1 else f"{name}-{place}" for place, name in enumerate(names)]

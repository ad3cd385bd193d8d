"""`camera.yaml`, whose blocks may name a calibration file instead of spelling out the lens."""

from pathlib import Path
from typing import Any

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_yaml
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.lens_file import read_lens


def read_camera(path: Path) -> Camera:
    document = read_yaml(path)
    if isinstance(document, dict):
        document = {key: _spelled_out(block, path) for key, block in document.items()}
    return Camera.parse(document, path)


def _spelled_out(block: Any, path: Path) -> Any:
    own = {str(key).strip().lower(): value for key, value in block.items()} if isinstance(block, dict) else {}
    if "calibration" not in own:
        return block
    file = path.parent / str(own.pop("calibration")).replace("\\", "/")
    lens = read_lens(file, own.pop("calibration_camera", None), with_distortion="distortion" not in own)
    for side in ("width", "height"):
        if side in own and side in lens and own[side] != lens[side]:
            raise UserError(
                f"{path}: gives the {side} {own[side]}, but {file.name} was made for {lens[side]:g}; "
                "calibrate at the size of these images, or spell out the scaled fx, fy, cx and cy"
            )
    return lens | own

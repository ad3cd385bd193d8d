"""`camera.yaml`."""

from pathlib import Path

from rgbdgpu.files import read_yaml
from rgbdgpu.geometry.camera import Camera


def read_camera(path: Path) -> Camera:
    return Camera.parse(read_yaml(path), path)

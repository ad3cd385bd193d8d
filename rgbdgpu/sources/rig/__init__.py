"""Several fixed cameras in one world frame, as a `rig.yaml` lists them."""

from pathlib import Path

from rgbdgpu.sources.rig.calibration import Calibration
from rgbdgpu.sources.rig.color import ColorRig
from rgbdgpu.sources.rig.document import ColorCamera, ColorDocument, read_rig
from rgbdgpu.sources.rig.footage import Footage, RigFrame
from rgbdgpu.sources.settings import SourceSettings

__all__ = ["Calibration", "ColorCamera", "ColorDocument", "ColorRig", "Footage", "RigFrame", "open_rig", "read_rig"]


def open_rig(path: Path, settings: SourceSettings) -> ColorRig:
    return ColorRig(path, settings)

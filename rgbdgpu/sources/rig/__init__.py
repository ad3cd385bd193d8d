"""Several fixed cameras in one world frame, as a `rig.yaml` lists them."""

from pathlib import Path

from rgbdgpu.geometry.site import Site
from rgbdgpu.sources.rig.calibration import Calibration
from rgbdgpu.sources.rig.color import ColorRig
from rgbdgpu.sources.rig.depth import DepthRig, DepthRigFrame
from rgbdgpu.sources.rig.document import ColorCamera, ColorDocument, DepthDocument, read_rig
from rgbdgpu.sources.rig.footage import Footage, RigFrame
from rgbdgpu.sources.settings import SourceSettings

__all__ = [
    "Calibration",
    "ColorCamera",
    "ColorDocument",
    "ColorRig",
    "DepthRig",
    "DepthRigFrame",
    "Footage",
    "RigFrame",
    "open_rig",
    "read_rig",
]


def open_rig(path: Path, settings: SourceSettings, site: Site | str | Path | None = None) -> ColorRig | DepthRig:
    file, document = read_rig(path)
    return DepthRig(file, document, settings, site) if isinstance(document, DepthDocument) else ColorRig(path, settings)

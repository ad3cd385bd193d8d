"""Write where a rig's RGB-D cameras hang into its file, or into a copy."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.placement import Placement
from rgbdgpu.geometry.site_text import editing, set_key
from rgbdgpu.sources.rig.document import DepthDocument, RgbdCamera, read_rig, value_of

_DIGITS = {"m": 3, "deg": 2, "s": 3}


def save_placements(rig: Path, placements: Mapping[int, Placement], to: Path | None = None) -> None:
    """Set the pose, `offset_s` and uncertainty of the cameras with these numbers. All else stays, comments too.

    With `to`, the result goes to that file, and its paths lead from there.
    """
    file, document = read_rig(rig)
    if not isinstance(document, DepthDocument):
        raise UserError(f"{file}: only RGB-D cameras have a pose that can be saved")
    with editing(file, {}, to) as text:
        for number, (camera, entry) in enumerate(zip(document.cameras, value_of(text, "cameras"), strict=True)):
            changes = _changes(camera, placements[number]) if number in placements else {}
            if to and "recording" in camera.model_fields_set and not camera.recording.is_absolute():
                changes |= _path_from(to.absolute().parent.resolve(), file.parent.resolve(), camera.recording)
            for key, value in changes.items():
                set_key(entry, key, value)


def _changes(camera: RgbdCamera, placement: Placement) -> dict[str, Any]:
    """A height and a tilt are written only where they were stated, so that the floor is otherwise found each day."""
    mount, uncertainty = placement.mount, placement.uncertainty
    pose = {"x_m": mount.shift_m[0], "y_m": mount.shift_m[1], "heading_deg": math.remainder(mount.turn_deg, 360)}
    if camera.rotation or (camera.pose and camera.pose.height_m is not None):
        pose |= dict(mount.pose)
    return {
        "pose": _rounded(pose),
        "rotation": None,
        "translation_m": None,
        "offset_s": round(placement.offset_s, _DIGITS["s"]),
        "uncertainty": uncertainty and _rounded(dict(uncertainty)),
    }


def _rounded(values: Mapping[str, float]) -> dict[str, float]:
    return {key: round(value, _DIGITS[key.rpartition("_")[2]]) + 0.0 for key, value in values.items()}


def _path_from(folder: Path, rig_folder: Path, recording: Path) -> dict[str, str]:
    """The recording keeps its own name even if it is a link, since the camera is named after it."""
    path = rig_folder / recording
    return {} if folder == rig_folder else {"recording": os.path.relpath(path.parent.resolve() / path.name, folder)}

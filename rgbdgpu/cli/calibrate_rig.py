"""`rgbdgpu calibrate` for a rig: place its cameras, and save a rig file that states the result."""

import math
from argparse import Namespace
from pathlib import Path
from typing import cast

from rgbdgpu.cli.outputs import check_file
from rgbdgpu.compute import open_backend
from rgbdgpu.config import load_settings
from rgbdgpu.core.errors import UserError, printable
from rgbdgpu.core.placement import Placement
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.pipeline.depth_rig import DepthRigFrontEnd
from rgbdgpu.sources import open_source, refuse_inside_recording
from rgbdgpu.sources.rig import DepthDocument, DepthRig, read_rig
from rgbdgpu.sources.rig.document import RgbdCamera
from rgbdgpu.sources.rig.saving import save_placements
from rgbdgpu.sources.sidecars import site_beside

_OTHER_FILES = ("site", "camera", "metadata")


def calibrate_rig(arguments: Namespace) -> None:
    chosen, path, output = load_settings(*arguments.overrides), arguments.paths[0], arguments.output
    file, document = read_rig(path)
    if not isinstance(document, DepthDocument):
        raise UserError(
            f"{path}: only RGB-D cameras place themselves. To locate colour cameras, film a scan of the place and "
            f"run 'rgbdgpu scene SCAN -o DIR --camera-height METRES --cameras {path}'"
        )
    if arguments.picture:
        raise UserError(f"{path}: --picture shows one camera's floor; 'rgbdgpu site' shows a rig's cameras on the plan")
    _check_rig_output(output, file, document, arguments.overwrite)
    rig = cast(DepthRig, open_source(path, chosen.source))
    site = Site(outline=read_site(rig.site_file).outline if rig.site_file else None)
    front_end = DepthRigFrontEnd(rig, site, chosen, open_backend(chosen.backend, chosen.threads))
    found = front_end.calibrate(replaces_wrong=True)
    assert found.verdict
    if chosen.calibrate.check and found.verdict.contradiction:
        raise UserError(f"{rig.path}: {found.verdict.reason}")
    save_placements(file, {number: own for number, own in enumerate(found.placements) if own.is_placed}, output)
    for name, own, camera in zip(rig.names, found.placements, document.cameras, strict=True):
        print(printable(f"camera   {name}: {_described(own, camera)}"))
    print(printable(f"check    {': '.join(filter(None, [found.verdict.state, found.verdict.reason]))}"))
    print(printable(f"rig      {output}"))
    if rig.site_file and not site_beside(output):
        print(printable(f"site     is not beside the new file; track it with --site {rig.site_file}"))


def _check_rig_output(output: Path, file: Path, document: DepthDocument, overwrite: bool) -> None:
    """The rig's own file is edited, and another rig file may lie beside it."""
    if output.resolve() == file.resolve():
        return
    if output.stem.lower().rpartition(".")[2] in _OTHER_FILES:
        raise UserError(f"{output}: a file of this name is not read as a rig; name it NAME.rig.yaml, or give {file}")
    for camera in document.cameras:
        if (recording := (file.parent / camera.recording).resolve()) in output.resolve().parents:
            raise UserError(f"{output} would be written into the recording {recording}; choose a place outside it")
    if output.resolve().parent != file.resolve().parent:
        refuse_inside_recording(output)
    check_file(output, overwrite, (".yaml", ".yml"))


def _described(own: Placement, stated: RgbdCamera) -> str:
    if not own.is_placed:
        return "not placed, so it is left as it was"
    (x_m, y_m), heading_deg = own.mount.shift_m, math.remainder(own.mount.turn_deg, 360)
    text = f"x {x_m:.2f} m, y {y_m:.2f} m, heading {heading_deg:.1f}°, {own.mount.pose}, offset {own.offset_s:.2f} s"
    if (doubt := own.uncertainty) and doubt.position_m:
        text += f"\n{'':9}± {100 * doubt.position_m:.0f} cm, {doubt.heading_deg:.1f}°, {doubt.offset_s:.2f} s"
    if own.basis == "measured" and (pose := stated.pose):
        off_deg = abs(math.remainder(heading_deg - pose.heading_deg, 360))
        text += f"; {math.dist((x_m, y_m), (pose.x_m, pose.y_m)):.2f} m and {off_deg:.1f}° from the stated pose"
    return text

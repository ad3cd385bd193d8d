"""From whatever `rgbdgpu scene` is given to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np

from rgbdgpu.calibrate.motion import unmoved
from rgbdgpu.calibrate.siting import site_camera
from rgbdgpu.calibrate.survey import Survey
from rgbdgpu.compute import open_backend
from rgbdgpu.config import Settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.mesh.files import SUFFIXES, is_gltf, read_triangles
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.pipeline.depth_rig import DepthRigFrontEnd
from rgbdgpu.scene.carried import model_of_scan
from rgbdgpu.scene.colmap import import_pycolmap
from rgbdgpu.scene.depth import moved_poses, scaling
from rgbdgpu.scene.drawn import METRES, model_of_mesh
from rgbdgpu.scene.files.matrices import read_poses
from rgbdgpu.scene.files.scans import is_color_scan, read_color_scan, read_depth_scan
from rgbdgpu.scene.fixed import model_of_views
from rgbdgpu.scene.locate import Landmarks, Located
from rgbdgpu.scene.model import SceneModel
from rgbdgpu.scene.scale import Scale
from rgbdgpu.scene.scan import Scan
from rgbdgpu.scene.stereo import keyframes
from rgbdgpu.scene.work import Work
from rgbdgpu.sources import Recording, open_recording, open_source
from rgbdgpu.sources.formats import rig_file
from rgbdgpu.sources.rig import DepthDocument, DepthRig, Footage, read_rig

_ROOM_FRAMES, _STILL_FRAMES = 40, 9


class SceneRequest(NamedTuple):
    path: Path
    scale: Scale | None = None
    intrinsics: Path | None = None
    poses: Path | None = None
    units: str | None = None
    up: str | None = None
    site: Path | None = None
    cameras: Path | None = None

    def allow(self, kind: str, *options: str) -> None:
        """An option that would be ignored is refused."""
        for name, value in self._asdict().items():
            if value is not None and name not in ("path", *options):
                option = "a known length" if name == "scale" else f"--{name}"
                raise UserError(f"{self.path} is {kind}, for which {option} means nothing; leave it out")


class Built(NamedTuple):
    model: SceneModel
    scan: Scan | None
    stated: Site
    """What is known of the place already."""
    doubt: str | None = None


class FixedCameras(NamedTuple):
    footage: Footage
    lenses: list[Lens | None]


def build_model(request: SceneRequest, chosen: Settings, work: Work) -> Built:
    path = request.path
    if not (path.is_file() or path.is_dir()):
        raise UserError(f"{path}: no such file or folder; give a scan, an RGB-D recording or a mesh")
    if path.is_file() and path.suffix.lower() in SUFFIXES:
        request.allow("a mesh", "units", "up")
        (vertices, triangles), up = read_triangles(path), request.up or ("y" if is_gltf(path) else None)
        with _about(path):
            return Built(model_of_mesh(vertices, triangles, request.units, up, chosen.scene), None, Site())
    if rig_file(path):
        return _of_rig(request, chosen)
    if recording := _depth_recording(path, chosen):
        return _of_recording(request, recording, chosen, work)
    request.allow("a colour scan", "scale", "intrinsics", "poses", "cameras", *(["units"] if request.poses else []))
    return _of_scan(request, read_color_scan(path, request.intrinsics, chosen.scene), chosen, work)


def fixed_cameras(path: Path, chosen: Settings) -> FixedCameras:
    import_pycolmap()
    footage = Footage(path, chosen.source)
    return FixedCameras(footage, [each.lens for each in footage.calibrations()])


def locate_cameras(cameras: FixedCameras, model: SceneModel, scan: Scan, chosen: Settings, work: Work) -> list[Located]:
    assert model.lens
    keys, frames = keyframes(model.poses, chosen.scene.keyframe_m), cameras.footage.sample(_STILL_FRAMES)
    poses = model.poses[keys] @ np.linalg.inv(scan.color_from_depth)
    landmarks = Landmarks([scan.greys[key] for key in keys], model.lens, poses, model.mesh, chosen.scene, work)
    found = []
    for place, (name, lens) in enumerate(zip(cameras.footage.names, cameras.lenses, strict=True)):
        images = (frame.images[place] for frame in frames)
        greys = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images if image is not None]
        # The median leaves out people who pass.
        still = np.median(greys, axis=0).astype(np.uint8) if greys else None
        found.append(Located(name, None, 0) if still is None else landmarks.locate(name, still, lens))
    return found


def _depth_recording(path: Path, chosen: Settings) -> Recording | None:
    try:
        return open_recording(path, chosen.source)
    except UserError:
        if is_color_scan(path):
            return None
        raise


def _of_recording(request: SceneRequest, recording: Recording, chosen: Settings, work: Work) -> Built:
    depths_m, still_share = ([], 0.0) if request.poses else _from_one_place(recording, chosen)
    if still_share < 0.5:
        request.allow("a moving RGB-D scan", "poses", "cameras", *(["units"] if request.poses else []))
        has_color = any(frame.load_color(8) is not None for frame in recording.sample(_STILL_FRAMES))
        if request.cameras and not has_color:
            raise UserError(f"{request.path}: has no colour images, by which fixed cameras are located")
        scan = read_depth_scan(recording, has_color and bool(request.cameras or not request.poses), chosen.scene)
        return _of_scan(request, scan, chosen, work)
    request.allow("a fixed RGB-D camera's recording", "site")
    site_file = request.site or recording.site_file
    stated = read_site(site_file) if site_file else Site()
    survey = Survey(recording, chosen.calibrate, chosen.watch)
    mount, _, _, verdict, _ = site_camera(survey, recording, stated, site_file)
    if chosen.calibrate.check:
        verdict.enforce(recording.path)
    view = Viewpoint.at(recording.path.resolve().stem, recording.camera.depth, np.linalg.inv(mount.world_from_camera))
    with _about(request.path):
        model = model_of_views([view], [depths_m], chosen.scene)
    return Built(model, None, stated.replace(camera=stated.camera or mount.pose), verdict.contradiction)


def _of_rig(request: SceneRequest, chosen: Settings) -> Built:
    if not isinstance(read_rig(request.path)[1], DepthDocument):
        raise UserError(
            f"{request.path}: fixed colour cameras are too few for a model; film a scan of the place, "
            "and give this rig as --cameras"
        )
    request.allow("a rig of RGB-D cameras", "site")
    rig = cast(DepthRig, open_source(request.path, chosen.source))
    site_file = request.site or rig.site_file
    stated = read_site(site_file) if site_file else Site()
    found = DepthRigFrontEnd(rig, Site(outline=stated.outline), chosen, open_backend("cpu")).calibrate()
    if found.verdict and chosen.calibrate.check:
        found.verdict.enforce(rig.path)
    depths_m = [_from_one_place(recording, chosen)[0] for recording in rig.recordings]
    doubt = found.verdict.contradiction if found.verdict else None
    with _about(request.path):
        return Built(model_of_views(found.views, depths_m, chosen.scene), None, stated, doubt)


def _from_one_place(recording: Recording, chosen: Settings) -> tuple[list[np.ndarray], float]:
    """Depth images in metres, taken from where the camera was at first; and the share of the recording that was."""
    depths, lens = [frame.depth for frame in recording.sample(_ROOM_FRAMES)], recording.camera.depth
    kept = unmoved(depths, lens, chosen.watch)
    return [depth * np.float32(lens.unit_m) for depth in kept], len(kept) / len(depths)


def _of_scan(request: SceneRequest, scan: Scan, chosen: Settings, work: Work) -> Built:
    in_metres = scaling(METRES[request.units or "m"])
    given = moved_poses(in_metres, read_poses(request.poses, scan.length)[scan.numbers]) if request.poses else None
    with _about(request.path):
        model = model_of_scan(scan, given, request.scale, chosen.scene, work)
    if model.world_from_input is not None:
        model = replace(model, world_from_input=model.world_from_input @ in_metres)
    return Built(model, scan, Site())


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from None

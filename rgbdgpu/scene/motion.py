"""Structure from motion: where a carried camera was, up to one scale.

COLMAP's global mapper solves for all frames at once. Unlike the incremental one it is not stopped by a stretch in
which the camera only turns, and it spreads the error round each loop.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from rgbdgpu.geometry.camera import Lens
from rgbdgpu.scene.colmap import HALF_PX, camera_of, fitted_lens, import_pycolmap
from rgbdgpu.scene.features import Features, Lookalikes, detect, match
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.scene.work import Work

_STEPS = (1, 2, 3, 4, 6, 9)
_SAME_VISIT = 12
_LEAST_INLIERS, _LEAST_INLIERS_OF_NEIGHBOURS = 30, 15  # under 30 may be chance, unless the frames follow each other
_TRACKS_A_FRAME = 300  # the longest; more cost time and gain nothing
_LEAST_ANCHORS, _LEAST_FRAMES = 8, 3

Pair = tuple[int, int]


@dataclass(frozen=True)
class Piece:
    """Frames that hang together."""

    poses: dict[int, np.ndarray]
    """Camera-to-world, by the frame's place among those given."""
    points: dict[int, np.ndarray]
    """What each frame sees, (n, 3) in its camera's frame."""
    lens: Lens


def find_pieces(greys: Sequence[np.ndarray], lens: Lens | None, settings: SceneSettings, work: Work) -> list[Piece]:
    """The largest comes first."""
    camera = camera_of(lens, *greys[0].shape[::-1])
    features = work("features", lambda grey: detect(grey, settings.motion.features), greys)
    pairs = _pairs(features, settings)
    geometries = dict(zip(pairs, work("matches", _verifier(features, camera, settings.seed), pairs), strict=True))
    with TemporaryDirectory() as folder:
        _write_database(Path(folder, "scan.db"), camera, features, geometries)
        models = _solve(Path(folder, "scan.db"), lens is not None, settings.seed) if any(geometries.values()) else []
    pieces = [_piece(model, part, lens) for model in models for part in _rigid_parts(model)]
    return sorted(pieces, key=lambda piece: (-len(piece.poses), min(piece.poses)))


def _pairs(features: Sequence[Features], settings: SceneSettings) -> list[Pair]:
    pairs = {(first, first + step) for step in _STEPS for first in range(len(features) - step)}
    lookalikes = Lookalikes(features, settings.seed)
    for one, own in enumerate(features):
        others = [other for other in lookalikes.ranked(own).tolist() if abs(other - one) > _SAME_VISIT]
        pairs |= {(min(one, other), max(one, other)) for other in others[: settings.motion.lookalikes]}
    return sorted(pairs)


def _verifier(features: Sequence[Features], camera: Any, seed: int) -> Callable[[Pair], Any]:
    pycolmap = import_pycolmap()
    ransac = {"max_error": 2.0, "min_num_trials": 30, "max_num_trials": 500, "random_seed": seed}
    options = pycolmap.TwoViewGeometryOptions(ransac=ransac, detect_watermark=False)

    def verified(pair: Pair) -> Any:
        one, other = (features[place] for place in pair)
        least = _LEAST_INLIERS_OF_NEIGHBOURS if pair[1] - pair[0] <= 2 else _LEAST_INLIERS
        if len(matches := match(one, other)) < least:
            return None
        here, there = one.pixels + HALF_PX, other.pixels + HALF_PX
        geometry = pycolmap.estimate_two_view_geometry(camera, here, camera, there, matches, options)
        return geometry if len(geometry.inlier_matches) >= least else None

    return verified


def _write_database(path: Path, camera: Any, features: Sequence[Features], geometries: dict[Pair, Any]) -> None:
    pycolmap = import_pycolmap()
    with pycolmap.Database.open(path) as database:
        rig = pycolmap.Rig(rig_id=1)
        rig.add_ref_sensor(camera.sensor_id)
        database.write_camera(camera, True)
        database.write_rig(rig, True)
        for number, each in enumerate(features, 1):
            image = pycolmap.Image(name=str(number), camera_id=camera.camera_id, image_id=number)
            frame = pycolmap.Frame(frame_id=number, rig_id=rig.rig_id)
            frame.add_data_id(image.data_id)
            database.write_image(image, True)
            database.write_frame(frame, True)
            database.write_keypoints(number, (each.pixels + HALF_PX).astype(np.float32))
        for (one, other), geometry in geometries.items():
            if geometry:
                database.write_matches(one + 1, other + 1, geometry.inlier_matches)
                database.write_two_view_geometry(one + 1, other + 1, geometry)


def _solve(database: Path, lens_is_known: bool, seed: int) -> list[Any]:
    pycolmap = import_pycolmap()
    pycolmap.set_random_seed(seed)
    if not lens_is_known:
        pycolmap.calibrate_view_graph(database, pycolmap.ViewGraphCalibrationOptions(random_seed=seed))
    options = pycolmap.GlobalPipelineOptions(num_threads=1, random_seed=seed)  # Threads would sum in any order.
    mapper, adjustment = options.mapper, options.mapper.bundle_adjustment
    mapper.track_required_tracks_per_view, mapper.skip_retriangulation = _TRACKS_A_FRAME, True
    adjustment.refine_focal_length = adjustment.refine_extra_params = not lens_is_known
    adjustment.ceres.use_gpu = mapper.global_positioning.use_gpu = False
    adjustment.ceres.solver_options.max_num_iterations = 50
    return list(pycolmap.global_mapping(database, database.parent, database.parent, options).values())


def _rigid_parts(model: Any) -> list[list[int]]:
    """A frame joins a part if it sees points that the part has fixed. With a looser link the scale could jump."""
    tracks = (point.track.elements for point in model.points3D.values())
    sightings = {(element.image_id, point) for point, track in enumerate(tracks) for element in track}
    if not sightings:
        return []
    sees = csr_array((np.ones(len(sightings)), np.array(list(sightings)).T))
    free, parts = sees.sum(axis=1) > 0, []
    while free.any():
        seed = np.arange(len(free)) == (sees.sum(axis=1) * free).argmax()
        part, fixed = seed, sees.T @ seed > 0
        while (joining := free & ~part & (sees @ fixed >= _LEAST_ANCHORS)).any():
            part = part | joining
            fixed = sees.T @ part.astype(float) >= 2
        free &= ~part
        parts.append(np.flatnonzero(part).tolist())
    return [part for part in parts if len(part) >= _LEAST_FRAMES]


def _piece(model: Any, numbers: list[int], lens: Lens | None) -> Piece:
    poses, points = {}, {}
    for number in numbers:
        image = model.images[number]
        seen = np.array([model.points3D[point.point3D_id].xyz for point in image.get_observation_points2D()])
        poses[number - 1] = np.vstack([image.cam_from_world().inverse().matrix(), (0, 0, 0, 1)])
        points[number - 1] = image.cam_from_world() * seen
    return Piece(poses, points, lens or fitted_lens(model.cameras[1]))

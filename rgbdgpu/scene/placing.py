"""A scan's poses from its images, and what to tell if it breaks into pieces."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import transform
from rgbdgpu.scene.depth import moved_poses, scaling
from rgbdgpu.scene.motion import Piece, find_pieces
from rgbdgpu.scene.scan import Scan
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.scene.work import Work

_MOST_LISTED = 8


class Walk(NamedTuple):
    poses: np.ndarray
    """Camera-to-world for each frame taken; NaN where there is none. A depth camera's are in metres."""
    lens: Lens
    typical_depth: float
    pieces: tuple[tuple[int, ...], ...]


def place_frames(scan: Scan, settings: SceneSettings, work: Work) -> Walk:
    if not scan.greys:
        raise UserError("the camera moves, and has no colour images to follow it by; give its poses with --poses")
    found = find_pieces(scan.greys, scan.lens, settings, work)
    pieces = tuple(tuple(scan.numbers[place] for place in piece.poses) for piece in found)
    if not found:
        raise UserError(
            "no three frames fit together; a scan is filmed while walking, slowly and in good light, and each frame "
            "shares most of its view with the next"
        )
    if len(pieces[0]) < settings.motion.min_share * len(scan.numbers):
        raise UserError(f"{breakage(pieces, scan.numbers)}, or accept the largest with scene.motion.min_share=0")
    piece, poses = found[0], np.full((len(scan.numbers), 4, 4), np.nan)
    poses[list(piece.poses)] = list(piece.poses.values())
    if scan.depths_m:
        poses = moved_poses(scaling(_metres_by_depth(scan, piece)), poses) @ scan.color_from_depth
    return Walk(poses, piece.lens, float(np.median(np.concatenate(list(piece.points.values()))[:, 2])), pieces)


def breakage(pieces: Sequence[Sequence[int]], taken: Sequence[int]) -> str | None:
    """Which frames are in which piece, unless all are in one."""
    loose = sorted(set(taken).difference(*pieces))
    if len(pieces) == 1 and not loose:
        return None
    lines = [f"the scan breaks into {len(pieces)} pieces:" if len(pieces) > 1 else "the scan is not whole:"]
    lines += [f"  piece {n}: {listed(piece, taken)}" for n, piece in enumerate(pieces[:_MOST_LISTED], 1)]
    lines += [f"  in no piece: {listed(loose, taken)}"] if loose else []
    return "\n".join([*lines, "Film the joins again, more slowly and from farther back, and add those frames"])


def listed(numbers: Sequence[int], taken: Sequence[int]) -> str:
    """Such as '43 frames (0-41, 57)'. A span runs on over frames that were not taken."""
    runs = np.split(np.array(numbers), np.flatnonzero(np.diff(np.searchsorted(taken, numbers)) > 1) + 1)
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"{len(numbers)} {'frames' if len(numbers) > 1 else 'frame'} ({', '.join(spans)})"


def _metres_by_depth(scan: Scan, piece: Piece) -> float:
    assert scan.depth_lens
    metres, depth_from_color = 1.0, np.linalg.inv(scan.color_from_depth)
    for lenses_apart in (0, 1, 1):  # Their distance is in metres, so it can count only once the scale is near.
        step, ratios = depth_from_color * np.array([1, 1, 1, lenses_apart]), []
        for place, points in piece.points.items():
            points_m = transform(step, points * metres)
            u, v = scan.depth_lens.project(points_m).T.astype(np.float32)[:, None]
            sensed_m = cv2.remap(scan.depths_m[place], u, v, cv2.INTER_NEAREST, borderValue=(np.nan,))[0]
            ratios += (sensed_m / points_m[:, 2])[np.isfinite(sensed_m)].tolist()
        if not ratios:
            raise UserError("its depth images show none of what its colour images show; check the calibration")
        metres *= float(np.median(ratios))
    return metres

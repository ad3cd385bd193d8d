"""Where on the floor a run could have found people, if nothing stood in the way."""

import numpy as np

from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.results.run import RunInfo

_HEAD_M = 1.55


def viewpoints(info: RunInfo) -> tuple[Viewpoint, ...]:
    if info.camera and info.site.camera:
        return (Viewpoint.at("camera", info.camera.depth, info.site.camera.camera_from_world),)
    return info.views


def in_sight(info: RunInfo, xy_m: np.ndarray) -> np.ndarray:
    """At which places (..., 2) an adult's head is in some camera's image; everywhere, if the run names no camera."""
    heads_m = np.concatenate([xy_m, np.full_like(xy_m[..., :1], _HEAD_M)], axis=-1)
    views = viewpoints(info)
    return np.any([view.sees(heads_m) for view in views], axis=0) if views else np.ones(xy_m.shape[:-1], bool)

"""Which runs come from the same camera, and so share a floor plan."""

from pathlib import Path

import numpy as np

from rgbdgpu.geometry.pose import SAME_MOUNT_M, Pose, apart_m
from rgbdgpu.results.run import INFO_FILE, Run, RunInfo


def shift_m(one: Pose | None, other: Pose | None) -> float:
    """How far apart two poses put the same things."""
    if one is None or other is None:
        return 0 if one is other else np.inf
    return apart_m(one.world_from_camera, other.world_from_camera)


def same_camera(one: RunInfo, other: RunInfo) -> bool:
    """Of runs that have been brought into shared frames. One without an outline is known only by how it hangs."""
    if not may_be_one(one, other):
        return False
    if one.site.outline and other.site.outline:
        return one.site.outline == other.site.outline and shift_m(one.site.camera, other.site.camera) <= SAME_MOUNT_M
    return hang_alike(one, other)


def may_be_one(one: RunInfo, other: RunInfo) -> bool:
    """By their names or else, where both are known, by their serial numbers."""
    if one.site.name and other.site.name:
        return one.site.name == other.site.name
    return not (serial(one) and serial(other)) or serial(one) == serial(other)


def hang_alike(one: RunInfo, other: RunInfo) -> bool:
    """The same lenses, which hang alike."""
    lenses = [[info.camera and info.camera.depth, *(view.lens for view in info.views)] for info in (one, other)]
    if lenses[0] != lenses[1] or shift_m(one.site.camera, other.site.camera) > SAME_MOUNT_M:
        return False
    views = zip(one.views, other.views, strict=True)
    most_m = SAME_MOUNT_M + sum(max((own.slack_m for own in info.placements), default=0) for info in (one, other))
    return all(apart_m(a.world_from_camera, b.world_from_camera) <= most_m for a, b in views)


def device(info: RunInfo) -> str | None:
    """A live camera's kind and serial number. A replay has none."""
    return info.input if info.live and not Path(info.input).is_absolute() else None


def serial(info: RunInfo) -> str:
    return info.serial or (device(info) or "").rpartition(":")[2]


def tracked_s(run: Run) -> float:
    """When it was tracked, in seconds since 1970. Only a live run says so itself."""
    start = run.info.start_time
    return start.timestamp() if run.info.live and start else (run.path / INFO_FILE).stat().st_mtime


def known_as_one(one: RunInfo, other: RunInfo) -> bool:
    """Of one live camera, or tracked with one site file, which may have been edited in between."""
    if device(one) and device(other):
        return one.input == other.input
    same_feed = one.live and other.live and one.input == other.input
    return same_feed or (one.site_file is not None and one.site_file == other.site_file)

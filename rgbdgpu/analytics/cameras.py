"""Which runs come from the same camera, and so share a floor plan."""

import numpy as np

from rgbdgpu.analytics.findings import Findings
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.geometry.site import COUNTED_WITH, TRACKED_WITH
from rgbdgpu.results.run import RunInfo

SAME_MOUNT_M = 0.2
"""Floors that were found anew each day put the same head a few centimetres apart."""
_PROBES_M = np.array([(x_m, y_m, 4) for x_m in (-1.5, 1.5) for y_m in (-1, 1)])
_CLOCK_ERROR_S = 5.0


def shift_m(one: Pose | None, other: Pose | None) -> float:
    """How far apart two poses put the same things."""
    if one is None or other is None:
        return 0 if one is other else np.inf
    return _apart_m(one.world_from_camera, other.world_from_camera)


def same_camera(one: RunInfo, other: RunInfo) -> bool:
    """The same lenses, which hang alike."""
    lenses = [[info.camera and info.camera.depth, *(view.lens for view in info.views)] for info in (one, other)]
    if lenses[0] != lenses[1] or shift_m(one.site.camera, other.site.camera) > SAME_MOUNT_M:
        return False
    views = zip(one.views, other.views, strict=True)
    return all(_apart_m(a.world_from_camera, b.world_from_camera) <= SAME_MOUNT_M for a, b in views)


def known_as_one(one: RunInfo, other: RunInfo) -> bool:
    """Of one live camera, or tracked with one site file, which may have been edited in between."""
    same_device = one.live and other.live and one.input == other.input
    return same_device or (one.site_file is not None and one.site_file == other.site_file)


def by_place(runs: list[Findings]) -> list[list[Findings]]:
    """The runs that add up: of one camera at one site, at different times. Each group is in order of time."""
    places: list[list[Findings]] = []
    for run in runs:
        fitting = [place for place in places if _alike(run, place[0]) and not any(_at_once(run, r) for r in place)]
        if fitting:
            max(fitting, key=lambda place: _kinship(run.info, place[-1].info)).append(run)
        else:
            places.append([run])
    return [sorted(place, key=_start_s) for place in places]


def _apart_m(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.linalg.norm(transform(one, _PROBES_M) - transform(other, _PROBES_M), axis=1).max())


def _alike(one: Findings, other: Findings) -> bool:
    """Another area may be another camera's, unless the runs are known to share theirs."""
    keys = COUNTED_WITH if known_as_one(one.info, other.info) else (*COUNTED_WITH, *TRACKED_WITH)
    clocks_alike = (one.start_time is None) == (other.start_time is None)
    return not one.site.differs(other.site, keys) and clocks_alike and same_camera(one.info, other.info)


def _start_s(run: Findings) -> float:
    return run.start_time.timestamp() if run.start_time else 0


def _at_once(one: Findings, other: Findings) -> bool:
    """One camera cannot film two recordings at a time."""
    if one.start_time is None:
        return False
    starts_s, lengths_s = (_start_s(one), _start_s(other)), (one.info.duration_s, other.info.duration_s)
    overlap_s = min(starts_s[0] + lengths_s[0], starts_s[1] + lengths_s[1]) - max(starts_s)
    return overlap_s > min(_CLOCK_ERROR_S, min(lengths_s) / 2)


def _kinship(one: RunInfo, other: RunInfo) -> tuple[bool, bool, int]:
    """Tells cameras apart that look alike."""
    shared = sum(a == b for a, b in zip(one.input.split("/"), other.input.split("/"), strict=False))
    return one.input == other.input, one.site_file == other.site_file, shared

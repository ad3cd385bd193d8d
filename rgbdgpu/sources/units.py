"""Depth as it was stored becomes 16-bit steps, with 0 where there is none."""

import math

import numpy as np

PLAUSIBLE_MEDIAN_DEPTH_M = (0.5, 12.0)
COARSEST_STEP_M = 0.001
"""Floats are rounded to this, or to the camera's unit if that is finer."""
_NO_DEPTH = (0xFFFF, 0x7FFF)
_FAR_M, _MARKED_SHARE = 8.0, 0.02
_NAMES = {1.0: "metres", 0.01: "centimetres", 0.001: "millimetres", 0.0001: "tenths of a millimetre"}
_USUAL_DEPTH_M = 3.0


def clear_no_depth(images: np.ndarray, unit_m: float) -> None:
    """Some tools mark it with the greatest number of 16 bits, and others with a far depth of their own choice.

    A near one may be the floor below a camera that looks straight down, so it stays.
    """
    tops = images.max(axis=(1, 2))
    marked = np.isin(tops, _NO_DEPTH)
    if (far := tops * unit_m >= _FAR_M).any():
        marked |= far & ((images[:, ::8, ::8] == tops[:, None, None]).mean(axis=(1, 2)) > _MARKED_SHARE)
    for row in np.flatnonzero(marked):
        images[row] *= images[row] != tops[row]


def blank_rows(images: np.ndarray) -> list[int]:
    """The images that hold no depth at all. One line of pixels tells for nearly all."""
    doubtful = np.flatnonzero(~images[:, images.shape[1] // 2].any(axis=1))
    return [row for row in doubtful.tolist() if not images[row].any()]


def to_steps(values: np.ndarray, steps_each: float, out: np.ndarray) -> None:
    """What is negative, too far or no number is no depth."""
    with np.errstate(all="ignore"):
        steps = values * np.float32(steps_each) + np.float32(0.5)
        out[:] = np.where((steps > 0) & (steps < 65535), steps, 0)


def median_value(images: list[np.ndarray]) -> float:
    """The greatest value is left out, since it may stand for no depth. NaN if there is no depth at all."""
    values = np.concatenate([np.empty(0), *(image[np.isfinite(image) & (image > 0)][::16] for image in images)])
    others = values[values < values.max(initial=0)]
    return float(np.median(others if len(others) else values)) if len(values) else math.nan


def is_plausible(median_m: float) -> bool:
    return PLAUSIBLE_MEDIAN_DEPTH_M[0] <= median_m <= PLAUSIBLE_MEDIAN_DEPTH_M[1]


def unit_name(unit_m: float) -> str:
    return _NAMES.get(unit_m, f"steps of {1000 * unit_m:g} mm")


def wrong_unit(median: float, unit_m: float) -> str:
    likely_m = 10.0 ** round(math.log10(_USUAL_DEPTH_M) - math.log10(median))
    return (
        f"unit_m = {unit_m:g} makes the median depth {median * unit_m:.3g} m, outside the plausible "
        f"{PLAUSIBLE_MEDIAN_DEPTH_M[0]:g} to {PLAUSIBLE_MEDIAN_DEPTH_M[1]:g} m; give the metres in one depth step as "
        f"unit_m in camera.yaml, or as a setting: for {unit_name(likely_m)}, source.depth_unit_m={likely_m:g}"
    )

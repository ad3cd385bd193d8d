"""Hold people's sizes and speed against those of real ones, and find the one correction that would make them agree."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rgbdgpu.calibrate.floor.planes import Plane
from rgbdgpu.calibrate.walkers.bodies import Bodies
from rgbdgpu.calibrate.walkers.shapes import LEAST_PEOPLE, shapes_over, standing, walks
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.camera import Camera, Lens

NOBODY = Verdict(state="unverified", reason="too few people were seen walking to check the calibration by")

_UPPER_SHARE = 0.3  # Stature and speed are those of the taller and the faster, as some always sit, bend or browse.
_ADULT_M, _HEAD_M = 1.76, 0.21  # A head as a depth camera sees it: with hair, and from any side.
_SHORT_M, _TALL_M, _USUAL_HEAD_M = 1.5, 1.98, (0.15, 0.3)
_WALKING_M_S, _USUAL_M_S, _POSSIBLE_M_S = 1.1, (0.4, 2.5), (0.24, 5.1)
_BROWSING_S = 25.0  # For so long, the only people in view may be a few who shuffle along a shelf.
_LEAST_WALKS, _MOST_PEOPLE = 3, 80
_IMPOSSIBLE, _EXPLAINED, _AS_GOOD = 9.0, 7.0, 2.5  # Sums of squared standard deviations.
_USUAL_UNITS_M = np.array([0.0001, 0.000125, 0.0002, 0.00025, 0.0005, 0.001, 0.002, 0.01])
_FOCAL_OF_SIDE, _MOST_PIXEL_ASPECT = (0.25, 4.0), 1.4  # A 16:9 image that is squeezed to 4:3 has 1.33.
_FACTORS = np.exp(np.linspace(-1.6, 1.6, 9))


class Build(NamedTuple):
    """Of the people in view."""

    stature_m: float
    head_m: float
    lean_deg: float

    def __str__(self) -> str:
        leaning = f", and lean by {self.lean_deg:.0f}°" if self.lean_deg > 10 else ""
        return f"people here are {self.stature_m:.2f} m tall, with heads {100 * self.head_m:.0f} cm wide{leaning}"

    @property
    def is_odd(self) -> bool:
        """Unlike anybody, from a toddler to a giant. A child's head is nearly as wide as an adult's."""
        stature = max((self.stature_m - 1.86) / 0.07, (0.98 - self.stature_m) / 0.05, 0)
        lean = min(self.lean_deg / 8, 2.2)  # Whoever pushes a trolley leans, so that alone is not enough.
        head = self._head if self.stature_m < _SHORT_M else max(self._head, 0)  # Dark hair can narrow an adult's.
        return stature**2 + head**2 + lean**2 > _IMPOSSIBLE

    @property
    def is_adult(self) -> bool:
        return self.misfit < _EXPLAINED

    @property
    def misfit(self) -> float:
        """How unlike ordinary adults."""
        return float((np.log(self.stature_m / _ADULT_M) / 0.055) ** 2 + self._head**2 + (self.lean_deg / 6) ** 2)

    @property
    def _head(self) -> float:
        ratio = float(np.log(self.head_m / _HEAD_M))
        return ratio / (0.2 if ratio > 0 else 0.15)


class Ruler:
    def __init__(self, bodies: Bodies, camera: Camera, floor: Plane, is_stated: bool, checks_fps: bool = True) -> None:
        """A floor that was found in the depth changes with the unit and the lens. One that is only stated does not."""
        self._bodies, self._camera, self._floor, self._is_stated = bodies, camera, floor, is_stated
        self._people, self._checks_fps = standing(floor, bodies), checks_fps
        self.count, self._few = int(self._people.sum()), bodies.some(_MOST_PEOPLE, self._people)

    @property
    def feet(self) -> int:
        """How many bodies reach down to the floor, with or without a head."""
        soles_m = self._floor.heights_m(self._bodies.farthest_m(-self._floor.normal))
        return int((np.abs(soles_m) < 0.12 * self._floor.distance_m).sum())

    def verdict(self) -> Verdict:
        if self.count < LEAST_PEOPLE:
            return NOBODY
        build = self.build()
        if build.is_odd:
            if causes := self.causes():
                return Verdict(state="contradicted", reason=f"{build}: {causes}")
            if build.stature_m > _TALL_M:
                return Verdict(state="contradicted", reason=f"{build}: check unit_m and the focal length, fx and fy")
            return Verdict(state="unverified", reason="what moves here does not have a person's build")
        verdicts = [self._pace() if self._checks_fps else Verdict(state="verified")]
        if not (_SHORT_M < build.stature_m < _TALL_M and _USUAL_HEAD_M[0] < build.head_m < _USUAL_HEAD_M[1]):
            reason = f"{build}; if they are ordinary adults, {self.causes() or 'check unit_m and the focal length'}"
            verdicts.append(Verdict(state="unverified", reason=reason))
        return Verdict.worst(verdicts)

    def build(self, unit: float = 1.0, focal: float = 1.0, height: float = 1.0) -> Build:
        """As it would be with a depth unit, a focal length and a camera's height so many times as great."""
        stretch = unit * np.array([1 / focal, 1 / focal, 1])
        floor = self._floor if self._is_stated else self._floor.stretched(stretch)
        shapes = shapes_over(Plane(floor.normal, height * floor.distance_m), self._few, stretch)
        axes = shapes.axis[np.isfinite(shapes.axis[:, 0])]
        axis = np.median(axes, axis=0) if len(axes) >= LEAST_PEOPLE else floor.normal
        lean_deg = np.degrees(np.arctan2(np.linalg.norm(np.cross(axis, floor.normal)), axis @ floor.normal))
        stature_m = np.quantile(shapes.stature_m, 1 - _UPPER_SHARE)
        return Build(float(stature_m), max(float(np.median(shapes.head_m)), 1e-3), float(lean_deg))

    def causes(self) -> str:
        """In words, each single correction that would make them ordinary adults about as well as the best."""
        lens, height_m = self._camera.depth, self._floor.distance_m
        wordings: dict[str, Callable[[float], str]] = {
            "unit": lambda factor: probable_unit(lens.unit_m, factor),
            "focal": lambda factor: f"the focal length (fx, fy) is about {lens.fx * factor:.0f}, not {lens.fx:.0f}",
        }
        if self._is_stated:
            wordings["height"] = lambda factor: f"height_m is about {height_m * factor:.1f}, not {height_m:g}"
        fits = sorted((*self._best_factor(key), key) for key in wordings)
        likely = (fit for fit in fits if fit[0] < min(_EXPLAINED, fits[0][0] + _AS_GOOD))
        return ", or ".join(wordings[key](factor) for _, factor, key in likely)

    def _best_factor(self, key: str) -> tuple[float, float]:
        """The least misfit, and where it is: the best of a coarse row of factors, and then of ever finer ones."""
        tried: dict[float, float] = {}
        for factors in (_FACTORS, *(_FACTORS[[3, 5]] ** 0.5**halvings for halvings in range(1, 6))):
            around = min(tried, key=tried.__getitem__, default=1.0)
            tried |= {factor: self.build(**{key: factor}).misfit for factor in (around * factors).tolist()}
        return min((misfit, factor) for factor, misfit in tried.items())

    def _pace(self) -> Verdict:
        walked = walks(self._bodies, shapes_over(self._floor, self._bodies), self._people)
        if len(walked) < _LEAST_WALKS:
            return Verdict(state="unverified", reason="people have the right size, but too few walked to check fps by")
        (way_m, time_s), fps = walked.T, self._camera.fps
        # Only the fast get far in a brief walk, so each counts by its time.
        shares = _UPPER_SHARE, 1 - _UPPER_SHARE
        slower_m_s, speed_m_s = np.quantile(way_m / time_s, shares, method="inverted_cdf", weights=time_s).tolist()
        if _USUAL_M_S[0] < speed_m_s < _USUAL_M_S[1]:
            return Verdict(state="verified")
        pace = f"people here move at {speed_m_s:.2g} m/s"
        cause = f"fps is about {float(f'{fps * _WALKING_M_S / speed_m_s:.2g}'):g}, not {fps:g}"
        too_slow = speed_m_s < _POSSIBLE_M_S[0] and np.ptp(self._bodies.time_s[self._people]) > _BROWSING_S
        if too_slow or (speed_m_s > _POSSIBLE_M_S[1] and slower_m_s > 2 * _WALKING_M_S):
            return Verdict(state="contradicted", reason=f"{pace}: {cause}")
        return Verdict(state="unverified", reason=f"{pace}; if they walk at an ordinary pace, {cause}")


def odd_lens(lens: Lens) -> str | None:
    """Why no depth camera has this lens. It would distort people so much that none are found to measure."""
    (least_px, most_px), side_px = sorted((lens.fx, lens.fy)), max(lens.shape)
    if most_px > _MOST_PIXEL_ASPECT * least_px:
        fault = "are far apart, though a camera's pixels are nearly square"
    elif not _FOCAL_OF_SIDE[0] <= least_px / side_px <= _FOCAL_OF_SIDE[1]:
        fault = f"give a view {np.degrees(2 * np.arctan(side_px / 2 / least_px)):.0f}° wide, which no depth camera has"
    else:
        return None
    return f"the focal lengths fx = {lens.fx:g} and fy = {lens.fy:g} {fault}; give both in pixels of the depth image"


def probable_unit(unit_m: float, factor: float) -> str:
    """One that cameras use is preferred."""
    errors = np.abs(np.log(_USUAL_UNITS_M / (unit_m * factor)))
    usual_m = _USUAL_UNITS_M[errors.argmin()]
    right_m = usual_m if errors.min() < 0.12 and usual_m != unit_m else float(f"{unit_m * factor:.3g}")
    return f"unit_m is probably {right_m:g}, not {unit_m:g}"

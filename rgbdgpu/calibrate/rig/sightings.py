"""Where one camera sees people, and where it sees that nobody is. It takes the foreground alone, and no detector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import cv2
import numpy as np

from rgbdgpu.geometry.camera import DepthLens
from rgbdgpu.geometry.mesh import Mesh
from rgbdgpu.geometry.pose import Mount, transform
from rgbdgpu.geometry.viewpoint import Viewpoint

_PIXELS = 20_000
_SQUARE = np.ones((3, 3), np.uint8)
_PLACE_M, _VOTES_A_PLACE = 0.3, 2
_ROUND_M = 0.17 * np.array([0, 1, -1, 1j, -1j])
_BEHIND_M, _TALL_M = 0.3, 1.75

_FARTHEST_M, _BODY_M = 7.0, (0.6, 2.1)
_CELL_M, _LEAST_M2, _LEAST_HEIGHT_M, _SKIN_TO_AXIS_M = 0.1, 0.07, 1.0, 0.08

_LEAST_BLOB_PX, _FOOT_SLOPES = 40, (-2.5, -0.1)
_SLENDERNESS = (2.2, 7.0)
_WHOLE_M = 1.45  # Whoever looks shorter may have their feet behind something, and be nearer than they seem.


class Sensor(NamedTuple):
    """What can be asked of a kind of camera."""

    sees_walls: bool
    """Whether it tells a hidden place from an empty one."""
    false_misses: float
    """With a right calibration, at most this share of another's people seem absent to it."""
    least_votes: float
    """It takes this many people to show that two cameras agree."""
    levels: tuple[float, ...]
    """Where it looks for a trunk, as shares of the person's height."""
    beyond_m: tuple[float, ...]
    """Somebody may stand this much farther off than it sees them."""
    tolerance_m: float
    """Two cameras that put people farther apart than this disagree."""
    keys: str
    """What states its place."""


DEPTH = Sensor(
    sees_walls=True, false_misses=0.05, least_votes=4, levels=(0.76,), beyond_m=(0,), tolerance_m=0.45, keys="pose"
)
COLOR = Sensor(
    sees_walls=False,
    false_misses=0.25,
    least_votes=8,
    levels=(0.6, 0.85),
    beyond_m=(0, 0.5),  # A shadow or a reflection that points at the camera passes for feet.
    tolerance_m=0.9,
    keys="calibration",
)


@dataclass(frozen=True)
class Sightings:
    """One row for each person at each moment, in the world frame."""

    moment: np.ndarray
    xy_m: np.ndarray
    height_m: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[float]]) -> Self:
        table = np.reshape(rows, (-1, 4))
        return cls(table[:, 0].astype(int), table[:, 1:3], table[:, 3])

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(self.moment[chosen], self.xy_m[chosen], self.height_m[chosen])

    @cached_property
    def weight(self) -> np.ndarray:
        """Those in one place share a few votes, so that a door, a screen or a cashier cannot decide."""
        places = self.xy_m @ (1, 1j)
        return np.minimum(_VOTES_A_PLACE / (np.abs(places - places[:, None]) < _PLACE_M).sum(axis=1), 1)


@dataclass(frozen=True)
class Witness:
    """What one camera saw at some moments, if it hangs as its view says."""

    view: Viewpoint
    sensor: Sensor
    free_m: np.ndarray
    """(moments, height, width): the depth up to which each pixel shows that nobody is there."""
    present: np.ndarray
    """For each moment, whether it has an image."""
    people: Sightings
    statures_m: Sequence[float] = ()
    """Of all figures of a person's build, where only the calibration tells their size."""

    @cached_property
    def trunks_m(self) -> np.ndarray:
        """(people, points, 3): wherever the trunk of each of its people may be."""
        xy_m, height_m = self.people.xy_m @ (1, 1j), self.people.height_m.clip(max=_TALL_M)
        away = np.exp(1j * np.angle(xy_m - self.view.position_m[:2] @ (1, 1j)))
        places_m = xy_m[:, None] + away[:, None] * np.add.outer(self.sensor.beyond_m, _ROUND_M).ravel()
        levels = (
            np.broadcast_arrays(places_m.real, places_m.imag, share * height_m[:, None]) for share in self.sensor.levels
        )
        return np.concatenate([np.stack(level, axis=-1) for level in levels], axis=1)

    def vacant(self, points_m: np.ndarray) -> np.ndarray:
        """(n, moments): whether it sees through all of each set of points (n, points, 3)."""
        pixels = self.view.pixels(points_m)
        columns, rows = np.moveaxis(np.floor(np.nan_to_num(pixels) + 0.5).astype(int), -1, 0)
        through = self.free_m[:, rows, columns] > self.view.depth_m(points_m) + _BEHIND_M
        return (through.all(axis=-1) & np.isfinite(pixels).all(axis=(1, 2))).T & self.present

    def moved(self, world_from_world: np.ndarray) -> Self:
        """As if its place and heading were corrected by this 4x4 matrix."""
        view = Viewpoint.at(
            self.view.name, self.view.lens, self.view.camera_from_world @ np.linalg.inv(world_from_world)
        )
        xy_m = self.people.xy_m @ world_from_world[:2, :2].T + world_from_world[:2, 3]
        return replace(self, view=view, people=replace(self.people, xy_m=xy_m))

    def later(self, moments: int) -> Self:
        """As if its clock were put forward by so many moments."""
        numbers = np.arange(len(self.present))
        present = np.roll(self.present, moments) & np.isin(numbers - moments, numbers)
        people = replace(self.people, moment=self.people.moment + moments)
        people = people.where(np.isin(people.moment, numbers))
        return replace(self, free_m=np.roll(self.free_m, moments, axis=0), present=present, people=people)


class Clip(Protocol):
    """One camera's foreground at some moments. It depends on no pose."""

    def witness(self, view: Viewpoint) -> Witness:
        """With the calibration of any camera of the rig."""


class DepthClip:
    def __init__(self, depths: Sequence[np.ndarray | None], lens: DepthLens, own: Viewpoint) -> None:
        step = max(1, round(math.sqrt(lens.width * lens.height / _PIXELS)))
        first = step // 2
        rows, columns = (range(first, side, step) for side in lens.shape)
        centre = {"cx": (lens.cx - first) / step, "cy": (lens.cy - first) / step}
        size = {"width": len(columns), "height": len(rows), "fx": lens.fx / step, "fy": lens.fy / step}
        self._own = own.model_copy(update={"lens": own.lens.model_copy(update=size | centre)})
        self._present = np.array([depth is not None for depth in depths], bool)
        self._depths_m = np.zeros((len(depths), len(rows), len(columns)), np.float32)
        for image_m, depth in zip(self._depths_m, depths, strict=True):
            if depth is not None:
                image_m[:] = depth[first::step, first::step] * lens.unit_m

    def witness(self, view: Viewpoint) -> Witness:
        """Only the place and the heading are taken from `view`, as the floor has shown the rest."""
        mount = Mount.from_matrix(view.world_from_camera).replace(
            pose=Mount.from_matrix(self._own.world_from_camera).pose
        )
        return self._witness.moved(mount.world_from_camera @ self._own.camera_from_world)

    @cached_property
    def _witness(self) -> Witness:
        view, depths_m = self._own, self._depths_m
        rays, room_m, rows = view.lens.rays(), _room_m(depths_m[self._present]), []
        free_m = np.zeros_like(depths_m)
        for moment in np.flatnonzero(self._present).tolist():
            depth_m = np.where(depths_m[moment] > 0, depths_m[moment], np.inf)
            free_m[moment] = np.nan_to_num(cv2.erode(depth_m, _SQUARE), posinf=0)
            nearer = depth_m < np.minimum(room_m - _BEHIND_M, _FARTHEST_M)
            # Edges flicker, and some sensors put their pixels in mid-air.
            moving = cv2.morphologyEx(nearer.view(np.uint8), cv2.MORPH_OPEN, _SQUARE).view(bool) & np.isfinite(
                rays[..., 0]
            )
            points_m = transform(view.world_from_camera, rays[moving] * depth_m[moving, None])
            areas_m2 = depth_m[moving] ** 2 / (view.lens.fx * view.lens.fy)
            rows += [(moment, *body) for body in _bodies(points_m, areas_m2, view.position_m[:2])]
        return Witness(view, DEPTH, free_m, self._present, Sightings.of(rows))


def _room_m(depths_m: np.ndarray) -> np.ndarray:
    """Each pixel's farthest depth, less a tenth for stray echoes. One that mostly has none looks out of range."""
    if not len(depths_m):
        return np.zeros(depths_m.shape[1:])
    readings = (depths_m > 0).sum(axis=0)
    far_m = np.take_along_axis(np.sort(depths_m, axis=0), -1 - readings[None] // 10, axis=0)[0]
    return np.where(2 * readings < len(depths_m), np.inf, far_m)


def _bodies(points_m: np.ndarray, areas_m2: np.ndarray, eye_m: np.ndarray) -> list[tuple[float, float, float]]:
    """The x, y and height of each peak of the surface that stands over the floor."""
    trunk = (points_m[:, 2] > _BODY_M[0]) & (points_m[:, 2] < _BODY_M[1])
    if not trunk.any():
        return []
    points_m, areas_m2 = points_m[trunk], areas_m2[trunk]
    cells = ((points_m[:, :2] - points_m[:, :2].min(axis=0)) / _CELL_M).astype(int)
    plan_m2 = np.zeros(cells.max(axis=0) + 1, np.float32)
    np.add.at(plan_m2, tuple(cells.T), areas_m2)
    plan_m2 = cv2.GaussianBlur(plan_m2, (0, 0), 1.3, borderType=cv2.BORDER_CONSTANT)
    found = []
    for peak in np.argwhere((plan_m2 == cv2.dilate(plan_m2, np.ones((5, 5), np.uint8))) & (plan_m2 > _LEAST_M2 / 25)):
        own = ((cells - peak) ** 2).sum(axis=1) <= 8
        if areas_m2[own].sum() >= _LEAST_M2 and (height_m := points_m[own, 2].max()) >= _LEAST_HEIGHT_M:
            xy_m = points_m[own, :2].mean(axis=0)
            found.append((*xy_m + _SKIN_TO_AXIS_M * (xy_m - eye_m) / max(math.dist(xy_m, eye_m), 1), height_m))
    return found


class ColorClip(NamedTuple):
    masks: Sequence[np.ndarray | None]
    """Each is (2, height, width): the foreground, and the part of it that is no shadow."""
    mesh: Mesh | None = None

    def witness(self, view: Viewpoint) -> Witness:
        height, width = next((mask.shape[1:] for mask in self.masks if mask is not None), (16, 16))
        view = view.model_copy(update={"lens": view.lens.resized(width, height)})
        rays, rows = view.rays(), []
        # In these two coordinates an upright person is an upright bar, however the camera is rolled or tipped.
        level = rays[..., 0] + 1j * rays[..., 1]
        bearings, slopes = level / np.abs(level), rays[..., 2] / np.abs(level)
        inner = cv2.erode(np.isfinite(slopes).view(np.uint8), _SQUARE, borderValue=(0,)).view(bool)
        room_m = self.mesh.reach_m(view.position_m, rays) * (rays @ view.rotation[2]) if self.mesh else np.inf
        free_m = np.zeros((len(self.masks), height, width), np.float32)
        for moment, mask in enumerate(self.masks):
            if mask is None:
                continue
            whole = cv2.morphologyEx(mask[0].view(np.uint8), cv2.MORPH_CLOSE, _SQUARE)
            solid = cv2.medianBlur(mask[1].view(np.uint8), 3).view(bool) & np.isfinite(slopes)
            free_m[moment] = np.where(whole, 0, room_m)
            _, labels, stats, _ = cv2.connectedComponentsWithStats(whole)
            for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= _LEAST_BLOB_PX) + 1:
                blob = np.flatnonzero((labels == label) & solid)
                if len(blob) < _LEAST_BLOB_PX:
                    continue
                if body := _nearest_body(bearings.take(blob), slopes.take(blob), inner.take(blob), view):
                    rows.append((moment, *body))
        people, present = Sightings.of(rows), np.array([mask is not None for mask in self.masks], bool)
        return Witness(view, COLOR, free_m, present, people.where(people.height_m > _WHOLE_M), people.height_m.tolist())


def _nearest_body(
    bearings: np.ndarray, slopes: np.ndarray, inner: np.ndarray, view: Viewpoint
) -> tuple[float, float, float] | None:
    """Of a blob's pixels: the x, y and height of whoever has the lowest feet in it, if they have a person's build."""
    foot, (x_m, y_m, z_m) = np.nanargmin(slopes), view.position_m
    if not (inner[foot] and _FOOT_SLOPES[0] < slopes[foot] < _FOOT_SLOPES[1]):
        return None
    range_m = -z_m / slopes[foot]
    aside_m, up_m = range_m * np.angle(bearings / bearings[foot]), z_m + range_m * slopes
    own = np.abs(aside_m) < 0.25 * np.nanmax(up_m)
    height_m = up_m[own].max()
    width_m = math.sqrt(12) * aside_m[own].std()
    if not _SLENDERNESS[0] * width_m < height_m < _SLENDERNESS[1] * width_m:
        return None
    place_m = (range_m + 0.08 * height_m) * bearings[foot] * np.exp(1j * aside_m[own].mean() / range_m)
    return x_m + place_m.real, y_m + place_m.imag, height_m

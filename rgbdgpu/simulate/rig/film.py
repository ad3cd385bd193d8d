"""One colour camera of a rig."""

import cv2
import numpy as np

from rgbdgpu.compute import Backend
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.raycast import Picture, Raycaster
from rgbdgpu.simulate.rig.light import LAMP_M, Drift
from rgbdgpu.simulate.sensors import Noise
from rgbdgpu.simulate.shading import GRAIN, lit, soften, surface_points
from rgbdgpu.simulate.shop import CELL_M, Shop
from rgbdgpu.simulate.view import ray_table

_SLACK_PX = 128


class SimulatedColorCamera:
    """The shop is cast and shaded once; a frame shades only the pixels of people. Several threads may film at once."""

    def __init__(self, view: Viewpoint, shop: Shop, light: float, seed: int, backend: Backend) -> None:
        lens, self._shop, self._light = view.lens, shop, light
        self._keys, self._drift = (seed, view.name), Drift(seed, view.name)
        self._world_from_camera, self._rays = view.world_from_camera, np.nan_to_num(ray_table(lens))
        self._caster = Raycaster(lens, view.camera_from_world, LAMP_M, backend)
        self._empty = self._caster.cast(shop.solids)
        dice = Dice(*self._keys)
        self._folds = Noise(lens, dice, dice).fixed(4).copy()
        self._grain = np.rint(dice.arrays().normal(0, GRAIN, (lens.height + _SLACK_PX, lens.width + _SLACK_PX, 3)))
        self._grain = self._grain.astype(np.int8)

        points_m = surface_points(self._empty, self._rays, self._world_from_camera)
        self._room = cv2.convertScaleAbs(cv2.merge(lit(self._empty, points_m, shop.solids, 1.0, self._folds)))
        cells = (np.dstack(points_m[:2]) - shop.origin_m) / CELL_M
        self._floor_cells = np.where(self._empty.ids[..., None] == 0, cells, -2).astype(np.float32)

    def cast(self, moving: np.ndarray) -> Picture:
        """The moving solids are numbered on from the shop's."""
        return self._caster.cast(moving, self._empty, len(self._shop.solids))

    def film(self, moving: np.ndarray, floor_light: np.ndarray, index: int, time_s: float) -> np.ndarray:
        """BGR, uint8."""
        light = cv2.remap(floor_light, self._floor_cells, None, cv2.INTER_LINEAR, borderValue=(255,))  # type: ignore[call-overload]
        image = cv2.multiply(self._room, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), scale=1 / 255)

        picture, solids = self.cast(moving), np.concatenate([self._shop.solids, moving])
        pixels = np.flatnonzero(picture.ids >= len(self._shop.solids))
        people = Picture(*(plane.take(pixels) for plane in picture))
        points_m = surface_points(people, self._rays.reshape(2, -1).take(pixels, axis=1), self._world_from_camera)
        colors = lit(people, points_m, solids, 1.0, self._folds.take(pixels))
        image.reshape(-1, 3)[pixels] = np.clip(np.stack(colors, axis=1), 0, 255)

        image = cv2.transform(soften(image), np.diag(self._light * self._drift.gains(time_s)))
        dice, (height, width) = Dice(*self._keys, index), image.shape[:2]
        top, left = dice.randrange(_SLACK_PX), dice.randrange(_SLACK_PX)
        return cv2.add(image, self._grain[top : top + height, left : left + width], dtype=cv2.CV_8U)

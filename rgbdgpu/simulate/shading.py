"""The colour image of an exact picture."""

from collections.abc import Callable

import cv2
import numpy as np

from rgbdgpu.simulate import finishes
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.raycast import Picture
from rgbdgpu.simulate.sensors import Noise
from rgbdgpu.simulate.view import ray_table

GRAIN = 2.5
_INKS = 16


def shade(
    picture: Picture,
    solids: np.ndarray,
    world_from_camera: np.ndarray,
    light: float,
    noise: Noise,
    spoil: Callable[[list[np.ndarray], list[np.ndarray]], list[np.ndarray]] | None = None,
) -> np.ndarray:
    """BGR, uint8. At `light` 0 only the camera's grain is left."""
    points_m = surface_points(picture, np.nan_to_num(ray_table(noise.lens)), world_from_camera)
    channels = lit(picture, points_m, solids, light, noise.fixed(4))
    channels = [channel + GRAIN * noise.fresh(0) for channel in (spoil(channels, points_m) if spoil else channels)]
    return soften(np.clip(cv2.merge(channels), 0, 255).astype(np.uint8))


def patterned(
    picture: Picture, solids: np.ndarray, chances: np.ndarray, dice: Dice, blots: np.ndarray
) -> tuple[Picture, np.ndarray]:
    """Each solid has its chance of two more colours, where the noise image `blots` is high and where it is low."""
    inks = np.zeros(_INKS, solids.dtype)
    inks["color"] = [dice.choice([finishes.cloth, finishes.panel])(dice).color for _ in inks]
    chosen = dice.arrays().random(len(solids)) < chances
    ink_ids = len(solids) + (picture.ids + (blots > 0)) % _INKS
    ids = np.where(chosen[picture.ids] & (np.abs(blots) > 0.4), ink_ids, picture.ids)
    return picture._replace(ids=ids), np.concatenate([solids, inks])


def soften(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (3, 3), 0.6)


def surface_points(picture: Picture, rays: np.ndarray, world_from_camera: np.ndarray) -> list[np.ndarray]:
    """x, y and z in the world, for a whole picture or for some of its pixels."""
    return [(a * rays[0] + b * rays[1] + c) * picture.depth_m + d for a, b, c, d in world_from_camera[:3].tolist()]


def lit(
    picture: Picture, points_m: list[np.ndarray], solids: np.ndarray, light: float, folds: np.ndarray
) -> list[np.ndarray]:
    """Blue, green and red, from 0 to about 255. Solid 0 is the floor, whose stripes are tiles."""
    ids, (x_m, y_m, z_m) = picture.ids.astype(np.intp), points_m
    per_m = np.divide(1, solids["stripe_m"], out=np.zeros(len(solids), np.float32), where=solids["stripe_m"] > 0)
    floor = ids == 0
    band = np.where(floor, np.floor(x_m * per_m[0]) + np.floor(y_m * per_m[0]), z_m * per_m.take(ids))
    pattern = 1 - (band.astype(np.int32) & 1) * np.where(floor, np.float32(0.08), np.float32(0.45))
    creases = 1 + 6 * np.ascontiguousarray(solids["rough_m"]).take(ids) * folds
    brightness = 255 * light * pattern * creases * (0.62 + 0.42 * picture.facing)
    return [np.ascontiguousarray(color).take(ids) * brightness for color in solids["color"].T]

"""Solids seen through a lens, by `kernels/raycast.cu`."""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rgbdgpu.compute import Backend, Lane, Mirror
from rgbdgpu.compute.kernel import struct_dtype
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import transform
from rgbdgpu.simulate.solids import moved
from rgbdgpu.simulate.view import ray_table, side_planes

FAR_M = 60.0
_TILE = 16
_ALL = slice(None)


class Picture(NamedTuple):
    """Exact images, each (height, width)."""

    depth_m: np.ndarray
    """FAR_M where nothing was hit."""
    ids: np.ndarray
    """The index of the solid; 0 where nothing was hit."""
    facing: np.ndarray
    """The cosine between the surface's normal and the way to the lamp."""


class Raycaster:
    """Several threads may cast at once."""

    def __init__(self, lens: Lens, camera_from_world: np.ndarray, lamp_m: np.ndarray, backend: Backend) -> None:
        self._lens, self._camera_from_world, self._backend = lens, camera_from_world, backend
        self._lamp_m = transform(camera_from_world, lamp_m)
        lane = backend.lane()
        self._rays, self._tiles = lane.array(ray_table(lens)), lane.array(tile_bounds(lens))

    def cast(self, solids: np.ndarray, over: Picture | None = None, first_id: int = 0) -> Picture:
        """Draw `solids`, numbered from `first_id`, over a copy of an earlier picture."""
        lane, shape = self._backend.lane(), (self._lens.height, self._lens.width)
        before = over or (np.broadcast_to(value, shape) for value in (np.float32(FAR_M), np.int32(0), np.float32(0)))
        depth_m, ids, facing = images = [_uploaded(lane, image) for image in before]
        records, bounds = pack(moved(solids, self._camera_from_world), self._lens, first_id)
        if len(records):
            inputs = _uploaded(lane, records), _uploaded(lane, bounds)
            lamp_x, lamp_y, lamp_z = self._lamp_m
            lane.launch(
                "raycast",
                1,
                len(self._tiles),
                width=self._lens.width,
                height=self._lens.height,
                count=len(records),
                lamp_x=lamp_x,
                lamp_y=lamp_y,
                lamp_z=lamp_z,
                rays=self._rays,
                tiles=self._tiles,
                solids=inputs[0].device,
                bounds=inputs[1].device,
                depth_m=depth_m.device,
                ids=ids.device,
                facing=facing.device,
            )
            for image in images:
                lane.download(image, _ALL)
        lane.wait()
        return Picture(depth_m.host, ids.host, facing.host)


def pack(solids: np.ndarray, lens: Lens, first_id: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The kernel's `solids` and `bounds`, for those camera-frame solids that may be in view."""
    planes = np.vstack([side_planes(lens), (0, 0, 1)])
    reach_m = np.abs(planes @ solids["axes_m"]).sum(axis=2)
    (kept,) = np.nonzero((solids["centre_m"] @ planes.T + reach_m > 0).all(axis=1))
    solids = solids[kept]
    centres_m, axes_m = solids["centre_m"], solids["axes_m"]

    records = np.empty(len(solids), struct_dtype("raycast.cu", "Solid"))
    inverse = np.linalg.inv(axes_m)
    records["unit_from_camera"] = inverse.reshape(-1, 9)
    records["eye"] = -np.einsum("nij,nj->ni", inverse, centres_m)
    records["depth_m"], records["id"] = centres_m[:, 2], first_id + kept
    records["shape"], records["taper"] = solids["shape"], solids["taper"]

    corners_m = centres_m[:, :, None] + axes_m @ np.array(list(itertools.product((-1, 1), repeat=3))).T
    on_plane = corners_m[:, :2] / np.maximum(corners_m[:, 2:], 1e-6)
    bounds = np.hstack([on_plane.min(axis=2) - 1e-4, on_plane.max(axis=2) + 1e-4])
    bounds[corners_m[:, 2].min(axis=1) < 1e-3] = (-np.inf, -np.inf, np.inf, np.inf)
    return records, _as_bounds(bounds)


@lru_cache(maxsize=16)
def tile_bounds(lens: Lens) -> np.ndarray:
    rays = np.pad(ray_table(lens), ((0, 0), (0, -lens.height % _TILE), (0, -lens.width % _TILE)), mode="edge")
    tiles = rays.reshape(2, rays.shape[1] // _TILE, _TILE, -1, _TILE)
    corners = np.concatenate([np.fmin.reduce(tiles, axis=(2, 4)), np.fmax.reduce(tiles, axis=(2, 4))])
    return _as_bounds(corners.reshape(4, -1).T)


def _as_bounds(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows, np.float32).view(struct_dtype("raycast.cu", "Bounds")).ravel()


def _uploaded(lane: Lane, values: np.ndarray) -> Mirror:
    mirror = lane.mirror(values.shape, values.dtype)
    mirror.host[...] = values
    lane.upload(mirror, _ALL)
    return mirror

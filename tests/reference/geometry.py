"""What several twins share. Floats stay float32, in the kernels' order of operations, so that results are equal."""

from types import SimpleNamespace

import numpy as np

F = np.float32
AREA_UNIT_MM2 = F(0.25)
LAYERS = 32


def fields(struct):
    """A struct's members by name. Whole numbers become Python's, which do not widen a float32."""
    values = {name: struct[name] for name in struct.dtype.names}
    return SimpleNamespace(**{name: int(v) if v.dtype.kind in "iu" else v for name, v in values.items()})


def each_head(heads, head_count):
    return enumerate(map(fields, heads[:head_count]))


_UNPACKED = np.dtype([("x_mm", "i2"), ("y_mm", "i2"), ("z_and_moved", "u2"), ("area", "u2")])
_MOVED = 1 << 15


def points_of(samples_mm, rays, camera_height_mm):
    """x, y, z and area of what each sample shows. Where it shows nothing, the area is 0."""
    depth_mm = F(samples_mm)
    area_mm2 = rays[3] * depth_mm * depth_mm
    area = np.where(area_mm2 > 0, np.minimum(area_mm2 / AREA_UNIT_MM2 + 1, 65535), 0)
    return np.array([*np.rint(rays[:3] * depth_mm + F([[0], [0], [camera_height_mm]])), area]).astype(int)


def pack(points, x_mm, y_mm, z_mm, area, moved):
    for name, values in zip(_UNPACKED.names, (x_mm, y_mm, z_mm + _MOVED * moved.astype(int), area), strict=True):
        points.view(_UNPACKED)[name] = values


def columns_of(points):
    """x, y, z and area of packed points, as wide integers."""
    x_mm, y_mm, z_and_moved, area = (points.view(_UNPACKED)[name].astype(int) for name in _UNPACKED.names)
    return x_mm, y_mm, z_and_moved % _MOVED, area


def have_moved(points):
    return points.view(_UNPACKED)["z_and_moved"] >= _MOVED


def layers_of(height_layers, z_mm):
    """Negative below the first."""
    layering = fields(height_layers[0])
    return (z_mm - layering.low_mm) * layering.per_mm >> 16


def cells_round(grid, column, row, radius_mm):
    """The cells whose centres lie within the radius of one cell's."""
    down, across = np.ogrid[-row : grid.rows - row, -column : grid.columns - column]
    return np.flatnonzero((down**2 + across**2) * grid.cell_mm**2 <= radius_mm**2)


def cells_near(floor_grid, place, radius_mm):
    grid = fields(floor_grid[0])
    column = np.clip((place.x_mm - grid.x_mm) // grid.cell_mm, 0, grid.columns - 1)
    row = np.clip((place.y_mm - grid.y_mm) // grid.cell_mm, 0, grid.rows - 1)
    return cells_round(grid, column, row, radius_mm)


def places_near(floor_grid, cell_start, place, radius_mm):
    """Where the points of those cells lie in the sorted order."""
    cells = cells_near(floor_grid, place, radius_mm)
    return np.concatenate([np.arange(cell_start[cell], cell_start[cell + 1]) for cell in cells])


def project(to, x_mm, y_mm, z_mm):
    """u, v, depth, and whether the lens model holds there."""
    x, y, depth_mm = (m[0] * F(x_mm) + m[1] * F(y_mm) + m[2] * F(z_mm) + m[3] for m in to.from_world.reshape(3, 4))
    x, y = (value * (1 / np.maximum(depth_mm, 1)) for value in (x, y))
    in_view = (depth_mm > 1) & (x * x + y * y <= to.max_r2)
    r2 = np.minimum(x * x + y * y, to.max_r2)
    radial = (1 + r2 * (to.k1 + r2 * (to.k2 + r2 * to.k3))) / (1 + r2 * (to.k4 + r2 * (to.k5 + r2 * to.k6)))
    u = x * radial + 2 * to.p1 * x * y + to.p2 * (r2 + 2 * x * x)
    v = y * radial + 2 * to.p2 * x * y + to.p1 * (r2 + 2 * y * y)
    return to.fx * u + to.cx, to.fy * v + to.cy, depth_mm, in_view


def look_up(image, u, v):
    """The nearest pixels, and which places are inside the image at all."""
    column, row = np.floor(u + 0.5), np.floor(v + 0.5)
    inside = (column >= 0) & (column < image.shape[1]) & (row >= 0) & (row < image.shape[0])
    return image[np.where(inside, row, 0).astype(int), np.where(inside, column, 0).astype(int)], inside


def shares(bins, length, weights=None):
    """A histogram that sums to one, or zeros."""
    counts = np.bincount(bins, weights, minlength=length)
    return F(counts) * (1 / F(max(counts.sum(), 1)))

"""The walkable floor, as a site's `area` and `exclusions`. In doubt it is generous, as nobody counts outside."""

import cv2
import numpy as np
import shapely

from rgbdgpu.geometry.mesh.plan import MeshPlan
from rgbdgpu.geometry.site import MAX_CORNERS, Site
from rgbdgpu.scene.settings import SceneSettings

_BARE_M = 2.0  # a gap this wide between things seen is taken for floor that showed no marks
_BODY_M = 0.3
_LEAST_FLOOR_M2, _LEAST_EXCLUSION_M2 = 1.0, 0.1
_TOLERANCE_M = 0.04


def walked_floor(plan: MeshPlan, path_m: np.ndarray, settings: SceneSettings) -> Site:
    """Of a scan or a drawn model: the free space that has floor in it, or a piece of the camera's path (n, 2)."""
    trodden = np.zeros(plan.shape, np.uint8)
    for cell in plan.cells(path_m).tolist():
        cv2.circle(trodden, cell, round(_BODY_M / plan.cell_m), (1,), cv2.FILLED)
    blocked = plan.blocked(settings.seat_m)
    floor = (plan.floor | (trodden > 0)) & ~blocked
    known = cv2.morphologyEx((floor | plan.blocked()).astype(np.uint8), cv2.MORPH_CLOSE, plan.disc(_BARE_M))
    cv2.fillPoly(known, cv2.findContours(known, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], (1,))
    _, spaces = cv2.connectedComponents(cv2.morphologyEx(known & ~blocked, cv2.MORPH_OPEN, plan.disc(_BODY_M)))
    floors_m2 = np.bincount(spaces.ravel(), floor.ravel()) * plan.cell_m**2
    free = _shapes(plan, (spaces > 0) & (floors_m2[spaces.astype(int)] >= _LEAST_FLOOR_M2)).buffer(settings.margin_m)
    if free.is_empty:
        return open_floor(plan, settings)
    # A site has one area, so what lies between separate floors belongs to it and is excluded.
    area = shapely.Polygon(free.exterior) if isinstance(free, shapely.Polygon) else free.convex_hull
    return _site(area, area - free)


def open_floor(plan: MeshPlan, settings: SceneSettings) -> Site:
    """Of a model that does not tell where the floor ends: people count everywhere but in its furniture."""
    return _site(None, _furniture(plan, settings))


def watched_floor(plan: MeshPlan, reach_m: np.ndarray, settings: SceneSettings) -> Site:
    """Of fixed cameras, which see heads over floor that is hidden: all within their reach (n, 2) but the furniture."""
    area = shapely.multipoints(reach_m).convex_hull.buffer(_BODY_M + settings.margin_m)
    return _site(area, _furniture(plan, settings) & area)


def _site(area: shapely.Polygon | None, excluded: shapely.Geometry) -> Site:
    return Site.parse({"area": area and _corners(area), "exclusions": _exclusions(excluded)}, "its walkable floor")


def _furniture(plan: MeshPlan, settings: SceneSettings) -> shapely.Geometry:
    return _shapes(plan, plan.blocked(settings.seat_m)).buffer(-settings.margin_m)


def _shapes(plan: MeshPlan, cells: np.ndarray) -> shapely.Geometry:
    rows, columns = np.nonzero(np.diff(np.pad(cells, ((0, 0), (1, 1))), axis=1))
    (left, bottom), (right, top) = (
        plan.places_m(np.stack([columns[end::2], rows[end::2] + end], axis=1) - 0.5).T for end in (0, 1)
    )
    return shapely.union_all(shapely.box(left, bottom, right, top)).simplify(plan.cell_m)


def _exclusions(shapes: shapely.Geometry) -> tuple:
    """A ring, such as a counter with a clerk inside, is cut in two, as a site's polygons have no holes."""
    left, found = list(shapely.get_parts(shapes)), []
    while left:
        if (shape := left.pop()).area < _LEAST_EXCLUSION_M2:
            continue
        if not shape.interiors:
            found.append(_corners(shape))
            continue
        x_m, (west, south, east, north) = shapely.Polygon(shape.interiors[0]).centroid.x, shape.bounds
        for half in (shapely.box(west, south, x_m, north), shapely.box(x_m, south, east, north)):
            left += shapely.get_parts(shape & half).tolist()
    return tuple(sorted(found))


def _corners(polygon: shapely.Polygon, tolerance_m: float = _TOLERANCE_M) -> tuple:
    rounded = shapely.set_precision(polygon.simplify(tolerance_m), 0.01)
    corners = max(shapely.get_parts(rounded), key=shapely.area).exterior.coords[:-1]
    return tuple(corners) if len(corners) <= MAX_CORNERS else _corners(polygon, 2 * tolerance_m)

"""The check picture: the model from above, with the walkable floor and the cameras."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from rgbdgpu.geometry.mesh.plan import FLOOR_SLACK_M, HEAD_M
from rgbdgpu.scene.model import SceneModel

_CELLS_A_SIDE = 700
_AREA, _EXCLUDED, _CAMERA = "tab:green", "tab:red", "black"


def draw_plan(model: SceneModel, path: Path) -> None:
    figure = Figure(figsize=(10, 9), layout="constrained")
    axes = figure.subplots()
    low_m, high_m = model.mesh.vertices_m.min(axis=0) - 0.5, model.mesh.vertices_m.max(axis=0) + 0.5
    x_m, y_m = (np.arange(low_m[at], high_m[at], (high_m - low_m)[:2].max() / _CELLS_A_SIDE) for at in (0, 1))
    above_m = np.stack(np.broadcast_arrays(x_m, y_m[:, None], HEAD_M), axis=-1)
    heights_m = HEAD_M - model.mesh.reach_m(above_m, np.array([0.0, 0.0, -1.0]))
    # Rays from above miss walls, and the insides of what is taller than a head.
    upright = model.mesh.blocks(above_m[..., :2]) & (heights_m < FLOOR_SLACK_M)
    grid = {"extent": (x_m[0], x_m[-1], y_m[0], y_m[-1]), "origin": "lower", "interpolation": "nearest"}
    shown = axes.imshow(heights_m, "YlOrBr", vmin=-0.3, vmax=HEAD_M, **grid)  # type: ignore[arg-type]
    axes.imshow(np.where(upright, 0.6, np.nan), "Greys", vmin=0, vmax=1, **grid)  # type: ignore[arg-type]
    figure.colorbar(shown, label="height (m); grey: an upright thing; white: not seen", shrink=0.7)

    if model.site.area:
        axes.add_patch(Polygon(model.site.area, fill=False, color=_AREA, linewidth=2, label="area"))
    for number, corners in enumerate(model.site.exclusions):
        axes.add_patch(Polygon(corners, fill=False, color=_EXCLUDED, hatch="//", label="" if number else "exclusions"))
    if len(model.poses):
        axes.plot(*model.poses[:, :2, 3].T, ".-", color="tab:blue", markersize=2, linewidth=1, label="scan")
    for view in model.views:
        place_m, ahead = view.position_m[:2], view.world_from_camera[:2, 2]
        axes.plot(*place_m, "s", color=_CAMERA)
        axes.arrow(*place_m, *(0.6 * ahead), color=_CAMERA, head_width=0.1)
        axes.annotate(view.name, tuple(place_m), (7, 7), textcoords="offset points", parse_math=False)
    axes.set(xlabel="x (m)", ylabel="y (m)", title=f"Scale from {model.scale}")
    axes.autoscale()
    axes.grid(alpha=0.3)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=3)
    figure.savefig(path, format="png", dpi=110)

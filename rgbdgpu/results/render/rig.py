"""The two panels of a rig's run: a grid of its cameras, and the plan."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.results.render.lines import DrawnLine
from rgbdgpu.results.render.painter import BRIGHT, MUTED, Painter, blank
from rgbdgpu.results.render.people import DrawnPerson
from rgbdgpu.results.render.plan import FloorPlan
from rgbdgpu.results.render.tiles import ColorTile, DepthTile
from rgbdgpu.results.run import Run

_GAP_PX = 2
_PEN_A_TILE = 1.5


class RigPanels:
    """`cameras` are those of a rig of RGB-D cameras; a colour rig has none."""

    def __init__(
        self, run: Run, cameras: Sequence[Camera], walked_m: np.ndarray, height_px: int, color: bool, painter: Painter
    ) -> None:
        views = run.info.views
        if not (color or cameras):
            raise UserError(f"render.view=depth: {run.info.input} has only colour cameras, which show faces")
        self._run, self._moves = run, deque(run.info.moves)
        rows = max(round(math.sqrt(len(views))), 2)
        self._columns, self._row_px = math.ceil(len(views) / rows), height_px // rows
        tile_px, self._painter = self._row_px - _GAP_PX, Painter(round(_PEN_A_TILE * self._row_px))
        self._depth_tiles = [
            DepthTile(camera, Mount.from_matrix(view.world_from_camera), tile_px, color, self._painter)
            for camera, view in zip(cameras, views, strict=False)
        ]
        self._tiles: Sequence[Any] = self._depth_tiles or [ColorTile(view, tile_px, self._painter) for view in views]
        self._column_px = max(tile.size_px[0] for tile in self._tiles) + _GAP_PX
        self.size_px = (self._columns * self._column_px, height_px)
        self._plan = FloorPlan(run.info, walked_m, height_px, painter)

    def draw(self, frame: Any, people: list[DrawnPerson], lines: list[DrawnLine]) -> list[np.ndarray]:
        while self._moves and self._moves[0].time_s <= frame.time_s:
            move = self._moves.popleft()
            self._depth_tiles[move.view].hang(move.mount)
        grid, shots = blank(*self.size_px[::-1]), frame.frames if self._depth_tiles else frame.images
        for number, (view, tile, shot) in enumerate(zip(self._run.info.views, self._tiles, shots, strict=True)):
            (row, column), (width_px, height_px) = divmod(number, self._columns), tile.size_px
            top, left = row * self._row_px, column * self._column_px + (self._column_px - _GAP_PX - width_px) // 2
            cell = grid[top : top + height_px, left : left + width_px]
            if shot is None:
                self._painter.text(cell, "no image", (width_px / 2, height_px / 2), MUTED, 15)
            else:
                cell[:] = tile.draw(shot, people, lines)
            self._label(cell, view.name)
        return [grid, self._plan.draw(people, lines)]

    def _label(self, cell: np.ndarray, name: str) -> None:
        unit_px = self._painter.unit_px
        cell[-round(24 * unit_px) :, : round(self._painter.width_px(name, 13) + 16 * unit_px)] //= 4
        self._painter.text(cell, name, (8 * unit_px, len(cell) - 12 * unit_px), BRIGHT, 13, align=0)

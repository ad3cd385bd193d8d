"""Depth images to Point Ensemble Images."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rgbdgpu.compute import Lane
from rgbdgpu.compute.kernel import struct_dtype
from rgbdgpu.detect.settings import PointSettings, mm
from rgbdgpu.detect.view import View
from rgbdgpu.errors import UserError
from rgbdgpu.sources.frame import Frame

POINT = struct_dtype("ensemble.cuh", "Point")
BLOCKS = 64
"""How many blocks a GPU gives one frame's samples, rows or candidates."""


class Ensemble:
    """One lane's batch of frames, on the device. `kernels/ensemble.cuh` describes the index."""

    def __init__(self, lane: Lane, view: View, settings: PointSettings, batch_frames: int) -> None:
        self.lane, self.view, self.batch_frames = lane, view, batch_frames
        self.frames = 0
        self._settings = settings
        lens, each_sample = view.camera.depth, (batch_frames, view.samples)
        self._depth = lane.mirror((batch_frames, lens.height, lens.width), np.uint16)
        self._cells = lane.empty(each_sample, np.int32)
        self.samples_mm = lane.empty(each_sample, np.uint16)
        self.moved = lane.array(np.zeros(each_sample, np.uint8))
        self.points = lane.empty(each_sample, POINT)
        self.order = lane.empty(each_sample, np.int32)
        self.sorted = lane.empty(each_sample, POINT)
        self.cell_start = lane.empty((batch_frames, view.cell_count + 1), np.int32)
        self.tops = lane.empty((batch_frames, view.cell_count), np.int32)

    def upload(self, frames: Sequence[Frame]) -> None:
        for row, frame in zip(self._depth.host, frames, strict=False):
            if frame.depth.shape != row.shape or frame.depth.dtype != row.dtype:
                raise UserError(
                    f"frame {frame.index}: depth is {frame.depth.dtype} {frame.depth.shape}, "
                    f"but the camera gives {row.dtype} {row.shape}"
                )
            row[...] = frame.depth
        self.frames = len(frames)
        self.lane.upload(self._depth, slice(self.frames))

    def sample(self) -> None:
        view, lens = self.view, self.view.camera.depth
        self.launch(
            "sample_depth",
            depth=self._depth.device,
            width=lens.width,
            height=lens.height,
            stride=view.stride,
            columns=view.sample_columns,
            rows=view.sample_rows,
            mm_per_unit=1000 * lens.unit_m,
            max_depth_mm=mm(self._settings.max_depth_m),
            max_step=self._settings.max_step,
            samples_mm=self.samples_mm,
        )

    def index(self) -> None:
        view = self.view
        cloud = {"points": self.points, "cells": self._cells, "samples": view.samples}
        index = {"cell_count": view.cell_count, "cell_start": self.cell_start}
        self.launch(
            "backproject",
            samples_mm=self.samples_mm,
            rays=view.rays,
            floor_grid=view.grid,
            camera_height_mm=view.camera_height_mm,
            low_mm=mm(self._settings.min_height_m),
            high_mm=mm(self._settings.max_height_m),
            **cloud,
        )
        self.launch("clear", words=view.cell_count + 1, counters=self.cell_start)
        self.launch("clear", words=view.cell_count, counters=self.tops)
        self.launch("count_cells", **cloud, **index, tops=self.tops)
        self.launch("scan_cells", blocks=1, length=view.cell_count + 1, cell_start=self.cell_start)
        self.launch("sort_points", **cloud, **index, order=self.order, sorted=self.sorted)

    @property
    def arguments(self) -> dict[str, Any]:
        """What a kernel needs to visit the points round a place."""
        view = self.view
        return {"sorted": self.sorted, "cell_start": self.cell_start, "floor_grid": view.grid, "samples": view.samples}

    def launch(self, kernel: str, blocks: int = BLOCKS, **arguments: Any) -> None:
        """Run a kernel on the frames that are loaded."""
        self.lane.launch(kernel, self.frames, blocks, **arguments)

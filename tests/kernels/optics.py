"""An optical bench: exact pictures of a few solids, put through the detector's stages one at a time."""

from functools import partial

import numpy as np

from rgbdgpu.core.frames import Frame
from rgbdgpu.detect import Detector
from rgbdgpu.detect.liu import Batch, Capacity, Setup, Workspace
from rgbdgpu.detect.model import load_model
from rgbdgpu.detect.view import make_view
from rgbdgpu.geometry.camera import Camera, DepthLens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate.raycast import FAR_M, Raycaster
from rgbdgpu.simulate.solids import Finish
from rgbdgpu.sources import shrink_image
from scripts.gpu_check.rig import permissive
from tests.kernels.launches import Recorder

LENS = DepthLens(width=320, height=240, fx=300, fy=300, cx=159.5, cy=119.5, unit_m=0.001)
CAMERA = Camera(fps=1, depth=LENS)
LEVEL, OVERHEAD = Pose(height_m=1.4, down_deg=0), Pose(height_m=4, down_deg=90)
RED, GREEN, BLUE = Finish((0, 0, 1)), Finish((0.1, 1, 0)), Finish((1, 0, 0.1))
HUE_BINS = {RED: 0, GREEN: 3, BLUE: 6}


def film(pen, pose, cpu, camera=CAMERA):
    solids, color = pen.solids(), camera.color_lens
    depth_m = Raycaster(camera.depth, pose.camera_from_world, np.zeros(3), cpu).cast(solids).depth_m
    ids = Raycaster(color, color.color_from_depth @ pose.camera_from_world, np.zeros(3), cpu).cast(solids).ids
    depth = np.rint(depth_m * (depth_m < FAR_M) / camera.depth.unit_m).astype(np.uint16)
    return Frame(0, 0, depth, partial(shrink_image, (255 * solids["color"][ids]).astype(np.uint8)))


class Bench:
    """One frame, indexed at every pixel."""

    def __init__(self, frame, pose, cpu, *overrides, detector="default", camera=CAMERA):
        self.settings = settings = permissive(detector, "detector.points.spacing_mrad=0", *overrides)
        model, recorder = load_model(settings), Recorder(cpu)
        Detector(camera, pose, settings, recorder).candidates(frame)
        self.samples_mm, self._features = recorder.launches[0].after["samples_mm"], model.features
        self.view = view = make_view(camera, pose, settings.points, model.features.cell_m, cpu.lane())
        self.workspace = Workspace(cpu.lane(), Setup(view, settings, model, "kernel"), 1, Capacity(512, 8))
        moved = np.zeros(self.samples_mm.shape, np.uint8)
        batch = Batch(1, self.samples_mm, moved, lambda row: frame.load_color(view.color_shrink), [True])
        self.pei = self.workspace.point_ensemble_image(batch)
        self.crowns = self.workspace.find_crowns(self.pei)

    def heads(self):
        """Those that the detector finds, tallest first."""
        return np.sort(self.crowns["heads"][0, : self.crowns["head_count"][0]], order="top_mm")[::-1]

    def put_head(self, x_mm, y_mm, top_mm):
        """The only candidate, seen level and from the south."""
        self.crowns["heads"][0, 0], self.crowns["head_count"][0] = (0, x_mm, y_mm, top_mm, 0, 0, 1, 0), 1

    def histogram(self, name, *head_mm):
        self.put_head(*head_mm)
        rest = self.workspace.describe(self.pei, self.crowns)["histograms"][0, 0]
        for kind in ("hohd", "head_jhch", "shape", "outline", "place"):
            part = getattr(self._features, kind)
            if kind == name:
                return rest[: part.length]
            rest = rest[part.length if part else 0 :]
        raise KeyError(name)

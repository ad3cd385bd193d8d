"""An optical bench: exact pictures of a few solids, put through the detector's stages one at a time."""

from functools import partial

import numpy as np

from rgbdgpu.detect.candidates import Candidates
from rgbdgpu.detect.colors import Colors
from rgbdgpu.detect.ensemble import Ensemble
from rgbdgpu.detect.view import make_view
from rgbdgpu.geometry.camera import Camera, DepthLens
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate.raycast import FAR_M, Raycaster
from rgbdgpu.simulate.solids import Finish
from rgbdgpu.sources import Frame, shrink_image
from scripts.gpu_check.rig import permissive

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
        self.view = make_view(camera, pose, settings, cpu.lane())
        self.ensemble = Ensemble(cpu.lane(), self.view, settings.points, 1)
        self.ensemble.upload([frame])
        self.ensemble.sample()
        self.ensemble.index()
        self.colors = Colors(self.ensemble)
        self.colors.upload([frame], [True])
        self.candidates = Candidates(self.ensemble, settings.crowns, settings.features, 512)

    def heads(self):
        """Those that the detector finds, tallest first."""
        self.candidates.find()
        return np.sort(self.candidates.heads.host[0, : self.candidates.head_count.host[0]], order="top_mm")[::-1]

    def put_head(self, x_mm, y_mm, top_mm):
        """The only candidate, seen level and from the south."""
        self.candidates.heads.host[0, 0], self.candidates.head_count.host[0] = (0, x_mm, y_mm, top_mm, 0, 0, 1, 0), 1

    def histogram(self, name, *head_mm):
        self.put_head(*head_mm)
        self.candidates.describe(self.colors)
        rest = self.candidates.histograms[0, 0]
        for kind in ("hohd", "head_jhch", "shape", "outline", "place"):
            part = getattr(self.settings.features, kind)
            if kind == name:
                return rest[: part.length]
            rest = rest[part.length if part else 0 :]
        raise KeyError(name)

"""An RGB-D camera's view, turned upright, with the people marked."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.results.render.lines import DrawnLine, draw_lines
from rgbdgpu.results.render.marks import Marks, ring_heads
from rgbdgpu.results.render.painter import Painter, blank
from rgbdgpu.results.render.people import DrawnPerson
from rgbdgpu.results.render.thinned import ThinnedDepth
from rgbdgpu.results.render.window import Window, panel_px, upright_turns

_DEPTH_SIDE_PX = 640
_HEIGHT_COLORS = {0.0: (92, 68, 52), 0.5: (150, 122, 84), 1.2: (204, 196, 170), 1.8: (236, 246, 252), 2.55: (255,) * 3}


class CameraView:
    def __init__(self, camera: Camera, pose: Pose, height_px: int, with_color: bool, painter: Painter) -> None:
        self._camera, self._pose, self._painter = camera, pose, painter
        lens, turns = camera.color_lens, upright_turns(pose.up)
        self.size_px = panel_px(lens if with_color else camera.depth, turns, height_px)
        self._color = Window(lens, lens.color_from_depth @ pose.camera_from_world, turns, self.size_px)
        self._depth = Window(camera.depth, pose.camera_from_world, turns, self.size_px)

    def draw(
        self,
        color: np.ndarray | None,
        depth: np.ndarray,
        people: list[DrawnPerson],
        marks: Marks = ring_heads,
        lines: Sequence[DrawnLine] = (),
    ) -> np.ndarray:
        window = self._depth if color is None else self._color
        image = window.show(self._shade(depth) if color is None else color)
        draw_lines(image, lines, window.floor_pixels, self._painter)
        marks(image, window, people, self._painter)
        return image

    @cached_property
    def _thinned(self) -> ThinnedDepth:
        return ThinnedDepth(self._camera.depth, self._pose, _DEPTH_SIDE_PX)

    @cached_property
    def _palette(self) -> np.ndarray:
        """A colour for each centimetre above the floor."""
        channels = np.transpose(list(_HEIGHT_COLORS.values()))
        ramps = [np.interp(np.arange(256) / 100, list(_HEIGHT_COLORS), channel) for channel in channels]
        return np.stack(ramps, axis=-1).astype(np.uint8)[:, None]

    def _shade(self, depth: np.ndarray) -> np.ndarray:
        """Coloured by height, and darker where the surface turns away from the camera."""
        thinned = self._thinned
        depth_m = thinned.depth_m(depth)
        image = cv2.applyColorMap((100 * thinned.heights_m(depth_m)).clip(0, 255).astype(np.uint8), self._palette)
        holes = (depth_m == 0).view(np.uint8)
        filled_m = cv2.copyTo(cv2.dilate(depth_m, np.ones((7, 7), np.uint8)), holes, depth_m)
        relief = cv2.blur(cv2.log(filled_m + 0.01), (3, 3))
        gain = thinned.lens.fx / thinned.step_px / 8
        across, down = (cv2.Sobel(relief, cv2.CV_32F, *order, scale=gain) for order in ((1, 0), (0, 1)))
        light = cv2.convertScaleAbs(1 / (1 + 0.04 * (across * across + down * down)), alpha=165, beta=90)
        image = cv2.multiply(image, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), scale=1 / 255)
        return cv2.copyTo(blank(holes.shape[0], holes.shape[1]), holes, image)

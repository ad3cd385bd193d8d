"""One camera of a rig, with each person's ellipsoid."""

from dataclasses import replace

import cv2
import numpy as np

from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Mount
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.results.render.lines import DrawnLine, draw_lines
from rgbdgpu.results.render.marks import outline_bodies
from rgbdgpu.results.render.painter import Painter
from rgbdgpu.results.render.people import DrawnPerson
from rgbdgpu.results.render.view import CameraView
from rgbdgpu.results.render.window import Window, panel_px, upright_turns


class ColorTile:
    def __init__(self, view: Viewpoint, height_px: int, painter: Painter) -> None:
        turns = upright_turns(np.array(view.rotation)[:, 2])
        self.size_px, self._painter = panel_px(view.lens, turns, height_px), painter
        self._window = Window(view.lens, view.camera_from_world, turns, self.size_px)

    def draw(self, image: np.ndarray, people: list[DrawnPerson], lines: list[DrawnLine]) -> np.ndarray:
        tile = self._window.show(image)
        draw_lines(tile, lines, self._window.floor_pixels, self._painter)
        outline_bodies(tile, self._window, people, self._painter)
        return tile


class DepthTile:
    def __init__(self, camera: Camera, mount: Mount, height_px: int, color: bool, painter: Painter) -> None:
        self._camera, self._height_px, self._color, self._painter = camera, height_px, color, painter
        self.hang(mount)
        self.size_px = self._view.size_px

    def hang(self, mount: Mount) -> None:
        self._mount = mount
        self._view = CameraView(self._camera, mount.pose, self._height_px, self._color, self._painter)

    def draw(self, frame: Frame, people: list[DrawnPerson], lines: list[DrawnLine]) -> np.ndarray:
        below_camera = [replace(person, xy_m=self._mount.from_world(person.xy_m)) for person in people]
        lines = [replace(line, ends_m=self._mount.from_world(line.ends_m)) for line in lines]
        color = frame.load_color() if self._color else None
        return cv2.resize(self._view.draw(color, frame.depth, below_camera, outline_bodies, lines), self.size_px)

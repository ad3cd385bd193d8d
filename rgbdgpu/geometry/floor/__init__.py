"""Find the floor in a few depth frames, check a pose given by hand, and draw either."""

from rgbdgpu.geometry.floor.fit import FloorFit, FloorSettings, NoFloor, contradiction, find_floor
from rgbdgpu.geometry.floor.picture import draw_floor

__all__ = ["FloorFit", "FloorSettings", "NoFloor", "contradiction", "draw_floor", "find_floor"]

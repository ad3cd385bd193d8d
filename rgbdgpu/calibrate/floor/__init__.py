"""Find the floor in a few depth frames, check a pose given by hand, and draw either."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.calibrate.floor.fit import FloorFit, NoFloor, contradiction, find_floor
    from rgbdgpu.calibrate.floor.picture import draw_floor
    from rgbdgpu.calibrate.floor.settings import FloorSettings
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["FloorFit", "FloorSettings", "NoFloor", "contradiction", "draw_floor", "find_floor"]

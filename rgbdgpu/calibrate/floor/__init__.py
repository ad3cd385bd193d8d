"""Find the floor among the planes of a few depth frames, and draw it."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.calibrate.floor.picture import draw_floor
    from rgbdgpu.calibrate.floor.settings import FloorSettings
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["FloorSettings", "draw_floor"]

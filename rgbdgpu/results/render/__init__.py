"""Pictures and videos of a run: the camera's view beside the floor plan."""

from rgbdgpu.results.render.picture import render_picture
from rgbdgpu.results.render.settings import RenderSettings
from rgbdgpu.results.render.video import render_video

__all__ = ["RenderSettings", "render_picture", "render_video"]

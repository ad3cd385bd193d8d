"""Files in, frames out."""

from rgbdgpu.sources.formats import open_recording, refuse_inside_recording
from rgbdgpu.sources.frame import Bookmark, Frame, Gap
from rgbdgpu.sources.gaps import merged
from rgbdgpu.sources.images import shrink_image
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings

__all__ = [
    "Bookmark",
    "Frame",
    "Gap",
    "Recording",
    "SourceSettings",
    "merged",
    "open_recording",
    "refuse_inside_recording",
    "shrink_image",
]

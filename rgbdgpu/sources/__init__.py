"""Files in, frames out."""

from rgbdgpu.sources.formats import open_recording, open_source, refuse_inside_recording
from rgbdgpu.sources.frame import Bookmark, Frame, Gap
from rgbdgpu.sources.gaps import merged
from rgbdgpu.sources.images import shrink_image
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.sources.source import DepthSource, Source

__all__ = [
    "Bookmark",
    "DepthSource",
    "Frame",
    "Gap",
    "Recording",
    "Source",
    "SourceSettings",
    "merged",
    "open_recording",
    "open_source",
    "refuse_inside_recording",
    "shrink_image",
]

"""Files in, frames out."""

from typing import TYPE_CHECKING

from rgbdgpu.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rgbdgpu.core.frames import Bookmark, Frame
    from rgbdgpu.core.gaps import Gap, merged
    from rgbdgpu.sources.formats import open_recording, open_source, refuse_inside_recording
    from rgbdgpu.sources.images import shrink_image
    from rgbdgpu.sources.recording import Recording
    from rgbdgpu.sources.settings import SourceSettings
    from rgbdgpu.sources.source import DepthSource, Source
else:
    __getattr__, __dir__ = lazy_exports(__name__)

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

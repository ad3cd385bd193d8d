"""Files in, frames out."""

from pathlib import Path

from rgbdgpu.sources.folder import Recording

__all__ = ["Recording", "open_recording"]


def open_recording(path: str | Path) -> Recording:
    return Recording(path)

"""All that the multiview detector knows between two frames."""

from dataclasses import dataclass, field

from rgbdgpu.multiview.background import Background
from rgbdgpu.multiview.crowd import Crowd


@dataclass
class MultiviewMemory:
    backgrounds: list[Background | None]
    """None for a view that has given no image yet."""
    crowd: Crowd = field(default_factory=Crowd)
    time_s: float | None = None

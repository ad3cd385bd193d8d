"""How the tracker is doing."""

from typing import NamedTuple

from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.outline import Outline


class Health(NamedTuple):
    fps: float
    latency_ms: float | None
    """None where it means nothing, as for a recording."""
    dropped: int
    state: str
    """A short text, such as "running" or "reconnecting"."""


class Doubt(NamedTuple):
    """The footage contradicts the calibration, or suggests another pose."""

    verdict: Verdict
    remedy: Outline | None = None
    """The view, from the pose that was measured, where a site with those would be right."""
    is_other_view: bool = False
    """The site's outline shows another room."""

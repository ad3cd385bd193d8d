"""How the tracker is doing."""

from collections.abc import Mapping
from types import MappingProxyType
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
    trouble: str | None = None
    """Why nothing is observed, or why some of a rig's cameras are out, and the remedy."""
    cameras: Mapping[str, bool] = MappingProxyType({})
    """Whether each is being tracked with."""
    frames: int = 0
    """Tracked since the command started."""


class Doubt(NamedTuple):
    """The footage contradicts the calibration, or suggests another pose."""

    verdict: Verdict
    remedy: Outline | None = None
    """The view, from the pose that was measured, where a site with those would be right."""
    is_other_view: bool = False
    """The site's outline shows another room."""

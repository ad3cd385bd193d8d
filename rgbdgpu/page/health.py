"""How the tracker is doing."""

from typing import NamedTuple


class Health(NamedTuple):
    fps: float
    latency_ms: float | None
    """None where it means nothing, as for a recording."""
    dropped: int
    state: str
    """A short text, such as "running" or "reconnecting"."""

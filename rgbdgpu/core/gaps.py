"""Time that was not observed, or not in full."""

from collections.abc import Iterable, Mapping
from threading import Lock
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from rgbdgpu.core.errors import printable
from rgbdgpu.core.schema import Schema

Stream = Literal["depth", "color", "camera", "view"]
GapKind = Literal["unreadable", "missing", "dropped", "clock", "ended", "knocked", "blocked", "contradicted", "outage"]

_COLOR_REACH_FRAMES = 10  # A colour camera that is slower than the depth camera makes one span, not thousands.


class Gap(Schema):
    """Time that was not observed, or was tracked without colour ("color") or without some of a rig ("view")."""

    frame: int
    """The frame at fault or, for a gap between frames, the next one."""
    time_s: float
    stream: Stream
    reason: Annotated[str, AfterValidator(printable)]
    kind: GapKind = "unreadable"
    duration_s: float = 0.0
    """The time lost. In a merged span it is the sum over its events."""
    events: int = 1
    last_frame: int | None = None
    """Of a merged span's last event."""
    end_s: float | None = None
    """Where a merged span's last event ends."""
    view: int | None = None
    """Which of a rig's cameras is out, in a gap of the stream "view"."""

    @property
    def unobserved(self) -> bool:
        return self.stream in ("depth", "camera")


class GapLog:
    """Colour is decoded on any thread and in any order, so its gaps come late, and perhaps twice."""

    def __init__(self) -> None:
        self._gaps: dict[tuple[int, float, str, str, int], Gap] = {}
        self._lock = Lock()

    def add(self, gap: Gap) -> None:
        with self._lock:
            self._gaps[_place(gap)] = gap

    def read(self) -> list[Gap]:
        with self._lock:
            return [self._gaps[key] for key in sorted(self._gaps)]

    def take(self, last_frame: float) -> list[Gap]:
        with self._lock:
            return [self._gaps.pop(key) for key in sorted(self._gaps) if key[0] <= last_frame]


def lost_views(span: Mapping[str, Any], causes: Mapping[int, tuple[GapKind, str]], goes_on: bool) -> list[Gap]:
    """For a frame that some of a rig's views lack: a gap in each or, unless the others go on, one for the rig."""
    gaps = [Gap(**span, stream="view", view=view, kind=kind, reason=reason) for view, (kind, reason) in causes.items()]
    if goes_on or not gaps:
        return gaps
    telling = next((gap for gap in gaps if gap.kind != "missing"), gaps[0])
    return [telling.replace(stream="camera", view=None, reason="; ".join(gap.reason for gap in gaps))]


def in_order(gaps: Iterable[Gap]) -> list[Gap]:
    return sorted(gaps, key=_place)


def _place(gap: Gap) -> tuple[int, float, str, str, int]:
    return gap.frame, gap.time_s, gap.stream, gap.kind, -1 if gap.view is None else gap.view


def merged(gaps: Iterable[Gap]) -> list[Gap]:
    """Join neighbouring events of one stream, kind and view into spans, each with the reason of its first.

    It can be done piece by piece: `merged(merged(a) + b) == merged(a + b)`.
    """
    spans: list[Gap] = []
    latest: dict[tuple[str, str, int | None], int] = {}
    for gap in gaps:
        place = latest.get(key := (gap.stream, gap.kind, gap.view))
        if place is not None and _follows(spans[place], gap):
            spans[place] = _joined(spans[place], gap)
        else:
            latest[key] = len(spans)
            spans.append(gap)
    return spans


def _last_frame(gap: Gap) -> int:
    return gap.frame if gap.last_frame is None else gap.last_frame


def _follows(span: Gap, gap: Gap) -> bool:
    return 0 <= gap.frame - _last_frame(span) <= (_COLOR_REACH_FRAMES if gap.stream == "color" else 1)


def _joined(span: Gap, gap: Gap) -> Gap:
    return span.model_copy(
        update={
            "duration_s": span.duration_s + gap.duration_s,
            "events": span.events + gap.events,
            "last_frame": _last_frame(gap),
            "end_s": gap.time_s + gap.duration_s if gap.end_s is None else gap.end_s,
        }
    )

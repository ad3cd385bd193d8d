"""The gaps of a pass, and their short form."""

from collections.abc import Iterable
from threading import Lock

from rgbdgpu.sources.frame import Gap

_COLOR_REACH_FRAMES = 10  # A colour camera that is slower than the depth camera makes one span, not thousands.


class GapLog:
    """Colour is decoded on any thread and in any order, so its gaps come late, and perhaps twice."""

    def __init__(self) -> None:
        self._gaps: dict[tuple[int, float, str, str], Gap] = {}
        self._lock = Lock()

    def add(self, gap: Gap) -> None:
        with self._lock:
            self._gaps[gap.frame, gap.time_s, gap.stream, gap.kind] = gap

    def read(self) -> list[Gap]:
        with self._lock:
            return [self._gaps[key] for key in sorted(self._gaps)]

    def take(self, last_frame: float) -> list[Gap]:
        with self._lock:
            return [self._gaps.pop(key) for key in sorted(self._gaps) if key[0] <= last_frame]


def merged(gaps: Iterable[Gap]) -> list[Gap]:
    """Join neighbouring events of one stream and kind into spans, each with the reason of its first.

    It can be done piece by piece: `merged(merged(a) + b) == merged(a + b)`.
    """
    spans: list[Gap] = []
    latest: dict[tuple[str, str], int] = {}
    for gap in gaps:
        place = latest.get((gap.stream, gap.kind))
        if place is not None and _follows(spans[place], gap):
            spans[place] = _joined(spans[place], gap)
        else:
            latest[gap.stream, gap.kind] = len(spans)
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

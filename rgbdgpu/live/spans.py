"""Brief gaps are summed into spans, so that a camera that drops frames all day makes a short list."""

from collections.abc import Iterable

from rgbdgpu.sources import Gap, merged

_BRIEF_S, _SPAN_S = 1.0, 60.0


class Spans:
    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Gap] = {}

    @property
    def open(self) -> list[Gap]:
        """Those that may still grow."""
        return list(self._open.values())

    def add(self, gaps: Iterable[Gap]) -> list[Gap]:
        """Gives those that are now whole. An outage or a long gap always stands alone, and ends the spans before it."""
        whole = []
        for gap in merged(gaps):
            if gap.kind == "outage" or gap.duration_s >= _BRIEF_S:
                whole += [self._open.pop(key) for key, span in list(self._open.items()) if key[0] == gap.stream]
                whole.append(gap)
            elif (span := self._open.get(key := (gap.stream, gap.kind))) and gap.time_s < span.time_s + _SPAN_S:
                (self._open[key],) = merged([span.model_copy(update={"last_frame": gap.frame}), gap])
            else:
                whole += [span] if span else []
                self._open[key] = gap
        return whole

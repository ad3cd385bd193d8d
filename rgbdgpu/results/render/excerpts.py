"""The frames between two times of a run, found without reading up to them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rgbdgpu.core.frames import Bookmark
from rgbdgpu.results.run import RunInfo
from rgbdgpu.sources import Source

_TICK_S = 1e-6


class Excerpts:
    def __init__(self, source: Source, info: RunInfo) -> None:
        self.source, self._frames = source, info.frames
        # A clock that jumped back has given two frames one stamp. Then only reading finds the right one.
        self._seeks = not any(gap.kind == "clock" and ("jumped" in gap.reason or gap.events > 1) for gap in info.gaps)
        self._passed: Bookmark | None = None

    def between(self, start_s: float, end_s: float) -> Iterator[Any]:
        """Their times are the run's. Their indices may be estimates."""
        after = self._passed if self._passed and self._passed.time_s < start_s else None
        for frame in self.source.frames(self.source.bookmark_before(start_s) if self._seeks else after):  # type: ignore[attr-defined]
            if frame.time_s >= end_s - _TICK_S:
                return
            if frame.time_s < start_s - _TICK_S:
                self._passed = frame.bookmark
            else:
                yield replace(frame, index=min(frame.index, self._frames - 1)) if start_s else frame

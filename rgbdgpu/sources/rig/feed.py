"""One camera of an RGB-D rig during a pass: its next frame, on the rig's clock, and what was wrong before that."""

import math
from collections.abc import Callable

from rgbdgpu.core.frames import Bookmark, Frame
from rgbdgpu.core.gaps import Gap
from rgbdgpu.sources.recording import Recording


class Feed:
    def __init__(self, name: str, recording: Recording, start_s: float, mark: Bookmark | None, threads: int) -> None:
        self._name, self._recording, self._start_s, self.fps = name, recording, start_s, recording.fps
        self.mark = mark
        """Of the last frame that was taken or skipped."""
        self._frames = recording.frames(mark, threads)
        self._look_ahead()

    @property
    def taken_s(self) -> float:
        return self._start_s + self.mark.time_s if self.mark else -math.inf

    @property
    def next_s(self) -> float:
        return self._start_s + self._next.time_s if self._next else math.inf

    @property
    def damaged_until_s(self) -> float:
        return max((self._start_s + gap.time_s + gap.duration_s for gap in self._lost), default=-math.inf)

    @property
    def absence(self) -> str:
        """Why it has no frame before its next one."""
        plain = "it has no frame at this time" if self._next else "its recording has ended"
        return f"camera {self._name}: {self._lost[0].reason if self._lost else plain}"

    def skip_to(self, time_s: float) -> None:
        while self._next and self.next_s < time_s - 0.5 / self.fps:
            self.mark = self._next.bookmark
            self._look_ahead()

    def take(self, index: int, time_s: float, record: Callable[[Gap], None]) -> Frame:
        """The next frame, as a part of the rig's frame `index`."""
        frame = self._next
        assert frame is not None

        def note(gap: Gap) -> None:
            own = {"frame": index, "time_s": time_s, "reason": f"camera {self._name}: {gap.reason}"}
            record(gap.model_copy(update=own | {"stream": "color" if gap.stream == "color" else "view"}))

        for gap in self._gaps:
            if gap.kind == "clock" or (gap.stream, gap.kind) == ("color", "missing"):
                note(gap)
        self.mark = frame.bookmark
        self._look_ahead()
        return frame

    @property
    def _lost(self) -> list[Gap]:
        return [gap for gap in self._gaps if gap.unobserved and gap.kind != "clock"]

    def _look_ahead(self) -> None:
        self._next = next(self._frames, None)
        self._gaps = self._recording.take_gaps()

"""The camera's clock times the frames. Where it has started anew or jumped, the computer's fills in."""

from rgbdgpu.core.gaps import Gap, GapKind
from rgbdgpu.live.feed import Note


class DeviceClock:
    def __init__(self, fps: float, slack_s: float, note: Note) -> None:
        """A stamp may run ahead of the computer's clock by `slack_s`."""
        self._period_s, self._slack_s, self._note = 1 / fps, slack_s, note
        self._index, self._time_s, self._stamp_s, self._at_s = -1, 0.0, 0.0, 0.0
        self._late_s = 0.0
        """How long the last frame lay in the SDK's queue, as when this process was held up."""
        self._outage: str | None = None

    def interrupt(self, reason: str) -> None:
        self._outage = self._outage or reason

    def tick(self, stamp_s: float, at_s: float) -> tuple[int, float]:
        """The frame's index and time. Frames that the camera left out have an index too; an outage has none."""
        period_s, step_s, waited_s = self._period_s, stamp_s - self._stamp_s, at_s - self._at_s + self._late_s
        missed = 0
        if self._index < 0:
            step_s = waited_s = 0.0
        elif self._outage or not period_s / 2 < step_s < waited_s + self._slack_s:
            step_s = max(waited_s, period_s)
            self._lose(step_s, "outage" if self._outage else "clock", self._outage or "the camera's clock jumped")
        elif missed := round(step_s / period_s) - 1:
            self._lose(step_s, "dropped", "the camera did not deliver them; check the USB connection", missed)
        self._index, self._time_s = self._index + 1 + missed, self._time_s + step_s
        self._stamp_s, self._at_s, self._late_s, self._outage = stamp_s, at_s, max(waited_s - step_s, 0.0), None
        return self._index, self._time_s

    def _lose(self, step_s: float, kind: GapKind, reason: str, events: int = 1) -> None:
        at = {"frame": self._index + 1, "time_s": self._time_s + self._period_s, "duration_s": step_s - self._period_s}
        self._note(Gap.model_validate({**at, "stream": "depth", "kind": kind, "reason": reason, "events": events}))

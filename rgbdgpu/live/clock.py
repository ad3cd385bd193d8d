"""One camera's clock times the frames. Where it has started anew or jumped, the computer's fills in."""

from collections.abc import Callable
from typing import NamedTuple

from rgbdgpu.core.gaps import Gap, GapKind
from rgbdgpu.live.device import Capture

_SILENT_PERIODS, _FRESH_PERIODS = 2.0, 2.5


class DeviceClock:
    def __init__(self, fps: float, slack_s: float, note: Callable[[Gap], None]) -> None:
        """A stamp may run ahead of the computer's clock by `slack_s`."""
        self._period_s, self._slack_s, self._note = 1 / fps, slack_s, note
        self._index, self._time_s, self._stamp_s, self._at_s = -1, 0.0, 0.0, 0.0
        self._late_s = 0.0
        """How long the last frame lay in the SDK's queue, as when this process was held up."""
        self._outage: str | None = None

    def interrupt(self, reason: str) -> None:
        self._outage = self._outage or reason

    def hand_over(self, stamp_s: float) -> None:
        """To another camera, whose clock showed this at the last tick."""
        self._stamp_s, self._outage = stamp_s, None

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


class Tick(NamedTuple):
    number: int
    time_s: float
    captures: list[Capture | None]
    """One for each camera."""
    skew_s: float
    """How much earlier than the tick the oldest of them came."""


class Synchroniser:
    """Each capture of the leading camera makes a frame, with the others' newest, so no frame waits for any camera.

    Once the leader has been silent for two periods, the next camera that delivers takes the lead.
    """

    def __init__(self, cameras: int, fps: float, slack_s: float, note: Callable[[Gap], None]) -> None:
        self._clock, self._period_s = DeviceClock(fps, slack_s, note), 1 / fps
        self._leader: int | None = None
        self._ticked_s = -float("inf")
        self._newest: list[tuple[Capture, float] | None] = [None] * cameras
        self._stamps_s: dict[int, float] = {}
        """What each camera's clock showed at the last tick, if it is still running."""

    def lose(self, view: int, reason: str) -> None:
        self._newest[view] = None
        self._stamps_s.pop(view, None)
        if view == self._leader:
            self._clock.interrupt(reason)

    def add(self, view: int, capture: Capture, at_s: float) -> Tick | None:
        self._newest[view] = capture, at_s
        if view != self._leader:
            if at_s - self._ticked_s < _SILENT_PERIODS * self._period_s:
                return None
            if view in self._stamps_s:
                self._clock.hand_over(self._stamps_s[view])
            else:
                self._clock.interrupt("no frames come")
        self._leader, self._ticked_s, oldest_s = view, at_s, at_s - _FRESH_PERIODS * self._period_s
        fresh = {view: own for view, own in enumerate(self._newest) if own and own[1] > oldest_s}
        self._stamps_s = {view: own.stamp_s + at_s - own_s for view, (own, own_s) in fresh.items()}
        captures = [fresh[view][0] if view in fresh else None for view in range(len(self._newest))]
        return Tick(*self._clock.tick(capture.stamp_s, at_s), captures, at_s - min(own[1] for own in fresh.values()))

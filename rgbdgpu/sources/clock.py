"""A device's time stamps become times that start at 0 and always rise, and what was wrong with them becomes gaps."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from rgbdgpu.core.frames import Bookmark
from rgbdgpu.core.gaps import Gap, GapKind
from rgbdgpu.sources.pairing import LATE_PERIODS, ORDER_FRAMES, REACH_FRAMES, Pair

_YEAR_2000_S, _YEAR_2100_S = 946_684_800, 4_102_444_800


class Clock:
    def __init__(self, period_s: float, after: Bookmark | None) -> None:
        self._period_s = period_s
        self._time_s: float | None = after.time_s if after else None
        self._origin_s = after.origin_s if after else 0.0

    def tick(self, pair: Pair, gaps: list[Gap]) -> float:
        """The frame's time. The gaps that lie before it are added to `gaps`."""
        capture, last_s, period_s = pair.capture, self._time_s, self._period_s
        stamp_s, damage = capture.depth.stamp_s, capture.damage_before

        def note(kind: GapKind, from_s: float, duration_s: float, reason: str) -> None:
            gaps.append(_gap(capture.index, kind, from_s, duration_s, reason))

        if last_s is None:
            time_s, self._origin_s = 0.0, stamp_s
            if damage:
                note("unreadable", 0, 0, damage.reason)
        else:
            time_s = stamp_s - self._origin_s
            if (between_s := self._in_place_of_stray(last_s, time_s, pair.next_stamp_s)) is not None:
                note("clock", between_s, 0, f"one time stamp is off by {time_s - between_s:.3f} s")
                time_s = between_s
            elif time_s <= last_s:
                note("clock", last_s + period_s, 0, f"the clock jumped back by {last_s + period_s - time_s:.3f} s")
                time_s = last_s + period_s
                self._origin_s = stamp_s - time_s
            lost_s = time_s - last_s - period_s if time_s - last_s > LATE_PERIODS * period_s else 0
            if damage:
                note(damage.kind, min(last_s + period_s, time_s), lost_s, damage.reason)
            elif lost_s:
                reason = f"no depth image for {lost_s:.3f} s: frames were dropped, or the clock jumped ahead"
                note("dropped", last_s + period_s, lost_s, reason)
        self._time_s = time_s
        return time_s

    def bookmark(self, pair: Pair) -> Bookmark:
        """After the last tick, which was that frame's."""
        restart = pair.restart
        return Bookmark(
            index=pair.capture.index,
            time_s=self._time_s or 0.0,
            origin_s=self._origin_s,
            position=restart.depth.position if restart.index else (),
            position_index=restart.index,
        )

    def ending(self, last: Pair) -> list[Gap]:
        """The gap after the last frame, if the file is cut off or the depth stops long before the colour."""
        capture, damage = last.capture, last.capture.damage_after
        ends_s = [color.stamp_s for color in capture.colors[-1:]]
        ends_s += [damage.end_stamp_s] if damage and damage.end_stamp_s else []
        lost_s = max([capture.depth.stamp_s, *ends_s]) - capture.depth.stamp_s
        if not damage and lost_s <= REACH_FRAMES * self._period_s:
            return []
        end_s = (self._time_s or 0) + self._period_s
        cause = damage.reason if damage else "the depth images stop before the colour images"
        return [_gap(capture.index + 1, "ended", end_s, lost_s, f"{cause}; the recording ends at {end_s:.3f} s")]

    def _in_place_of_stray(self, last_s: float, time_s: float, next_stamp_s: float | None) -> float | None:
        """A stamp far from both its neighbours, which agree with each other, is wrong itself: the clock is not."""
        if next_stamp_s is None:
            return None
        span_s = next_stamp_s - self._origin_s - last_s
        middle_s = last_s + span_s / 2
        if time_s <= last_s and span_s > self._period_s / 2:
            return min(middle_s, last_s + self._period_s)
        return middle_s if self._period_s / 2 < span_s < abs(time_s - middle_s) / 2 else None


def _gap(frame: int, kind: GapKind, time_s: float, duration_s: float, reason: str) -> Gap:
    return Gap(frame=frame, time_s=time_s, stream="depth", kind=kind, duration_s=duration_s, reason=reason)


def wall_time(stamp_s: float) -> datetime | None:
    """None for a clock that counts from the start of a device, and not from 1970."""
    return datetime.fromtimestamp(stamp_s, UTC) if _YEAR_2000_S < stamp_s < _YEAR_2100_S else None


def first_stamp_s(stamps_s: Sequence[float]) -> float:
    """Of the frame that comes first in time, which need not be stored first."""
    first_s = stamps_s[: ORDER_FRAMES + 1]
    reach_s = ORDER_FRAMES / (usual_fps(first_s) or 30)
    return min(stamp_s for stamp_s in first_s if stamp_s >= stamps_s[0] - reach_s)


def usual_fps(stamps_s: Sequence[float]) -> float | None:
    """The frame rate, not counting drops, jumps, repeats or the order in which the frames were stored."""
    steps_s = np.diff(stamps_s)
    if not (steps_s > 0).any():
        return None
    jumps = np.flatnonzero(steps_s < -ORDER_FRAMES * np.median(steps_s[steps_s > 0])) + 1
    steps_s = np.concatenate([np.diff(np.unique(own)) for own in np.split(np.array(stamps_s), jumps)])
    middle_s = np.quantile(steps_s, 0.5, method="lower")
    return float(f"{1 / steps_s[np.abs(steps_s - middle_s) < middle_s / 2].mean():.4g}")

"""The order of a series' parts, and the time between each and the next.

The camera's own clock is the most exact witness, if it ran on. Dates and names come next, and numbers last.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.naming import NamedTime, named_time, serial_numbers
from rgbdgpu.sources.clock import wall_time
from rgbdgpu.sources.recording import Outline, Recording

_FINEST_S = 0.2
"""However many digits a start time has, opening a file takes this long."""
_SLACK_S, _DRIFT = 2.0, 1e-4
"""By how much the camera's clock and the computer's may disagree: in all, and for each second."""
_ABUTTING_S = 10.0
_SAME_DEPTH, _SAME_VIEW_SHARE = 0.1, 0.6
_DAY = timedelta(days=1)


class NoSeries(UserError):
    """The recordings cannot be laid on one timeline."""


@dataclass(frozen=True, eq=False)
class Part:
    path: Path
    outline: Outline
    period_s: float
    open: Callable[[], Recording]

    @cached_property
    def named(self) -> NamedTime | None:
        return named_time(self.path)

    @property
    def duration_s(self) -> float:
        """If its clock jumped back, the frames tell."""
        span_s = self.outline.last_s - self.outline.first_s
        return span_s + self.period_s if span_s >= 0 else self.outline.length * self.period_s

    @property
    def device_s(self) -> float:
        """The camera's own clock at the first frame."""
        return self.outline.clock_offset_s + self.outline.first_s

    def image(self, time_s: float) -> np.ndarray | None:
        found = self.open().depth_near(time_s)
        return found and found[1]


class PlacedPart(NamedTuple):
    part: Part
    time_s: float
    """Of its first frame, in the series."""
    shift_s: float
    """Makes its time stamps the series'."""
    lost_s: float
    """Between the part before and this one. If it is negative, this one repeats so much."""
    is_assumed: bool = False
    """Only its number places it."""
    is_other_view: bool = False
    """Than the part before, and nothing shows that the camera is the same."""


class SeriesTimeline(NamedTuple):
    placed: list[PlacedPart]
    start_time: datetime | None
    named: NamedTime | None
    """Where `start_time` comes from, if from a name."""


class _Start(NamedTuple):
    time: datetime
    resolution_s: float
    named: NamedTime | None = None


def lay_out(parts: Sequence[Part], zone: tzinfo | None, stated_start: datetime | None) -> SeriesTimeline:
    """The files' own dates are tried before their names, unless the tool that cut them dated them alike."""
    parts = _without_copies(parts)
    dates, names = [part.outline.start_time for part in parts], [part.named for part in parts]
    choices = (
        [False] if not all(names) else [True] if len(set(dates)) < len(set(names)) or None in dates else [False, True]
    )
    refusals = []
    for by_names in choices:
        try:
            starts = {} if by_names else _dated_starts(parts)
            starts |= _named_starts([part for part in parts if part not in starts], zone, stated_start)
            return _laid(parts, starts)
        except NoSeries as refusal:
            refusals.append(refusal)
    raise refusals[0]


def same_view(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    """A quick look, which spares most seams the search that locates a camera. The monitor sees all of them anyway."""
    if one is None or other is None or not (both := (one > 0) & (other > 0)).any():
        return True
    return bool(np.mean(np.abs(one[both] / other[both] - 1) < _SAME_DEPTH) >= _SAME_VIEW_SHARE)


def _without_copies(parts: Sequence[Part]) -> list[Part]:
    """Of equal recordings, the one with a time in its name stays, or else the one with the shortest name."""
    alike = defaultdict(list)
    for part in sorted(parts, key=lambda part: (part.named is None, part.path.is_symlink(), len(part.path.name))):
        alike[part.outline.start_time, part.device_s, part.duration_s].append(part)
    copies = set()
    for (date, _, duration_s), group in alike.items():
        times = [part.named for part in group]
        if len(group) == 1 or (not date and all(times) and len(set(times)) == len(times)):
            continue
        originals: dict[tuple[int, ...], list[Part]] = defaultdict(list)
        for part in group:
            images = (part.image(time_s) for time_s in (0, duration_s - part.period_s))
            ends = tuple(0 if image is None else hash(image.tobytes()) for image in images)
            moves = len(set(ends)) > 1 or part.outline.length == 1
            if moves and any(date or part.named in (None, other.named) for other in originals[ends]):
                copies.add(part)
            else:
                originals[ends].append(part)
    return [part for part in parts if part not in copies]


def _dated_starts(parts: Sequence[Part]) -> dict[Part, _Start]:
    dates = {part: date for part in parts if (date := part.outline.start_time)}
    return {part: _Start(date, _FINEST_S if date.microsecond else 1) for part, date in dates.items()}


def _named_starts(parts: Sequence[Part], zone: tzinfo | None, stated_start: datetime | None) -> dict[Part, _Start]:
    names = _past_midnight({part: part.named for part in parts if part.named})
    options = {part: named.instants(zone) for part, named in names.items()}
    for part in (part for part, instants in options.items() if not instants):
        raise NoSeries(
            f"{part.path.name} names a time that the clocks skipped in {zone or 'the time zone of this computer'}; "
            "give the site the time_zone in which the names are written, such as UTC"
        )
    chosen = _unfolded(options, stated_start)
    return {part: _Start(chosen[part], max(named.resolution_s, _FINEST_S), named) for part, named in names.items()}


def _past_midnight(names: dict[Part, NamedTime]) -> dict[Part, NamedTime]:
    """Names without a date belong to the next day if they carry on at midnight, and were written later."""
    order = sorted((part for part in names if not names[part].has_date), key=lambda part: names[part].clock.time())

    def pause_s(before: Part, after: Part) -> float:
        clocks = [names[part].clock.replace(tzinfo=None) for part in (before, after)]
        return ((clocks[1] - clocks[0]) % _DAY).total_seconds() - before.duration_s

    if len(order) < 2 or abs(pause_s(order[-1], order[0])) > _ABUTTING_S:
        return names
    if order[0].path.stat().st_mtime < order[-1].path.stat().st_mtime:
        return names
    evening = 1 + int(np.argmax([pause_s(*pair) for pair in pairwise(order)]))
    return names | {part: names[part]._replace(clock=names[part].clock + _DAY) for part in order[:evening]}


def _unfolded(options: dict[Part, list[datetime]], stated_start: datetime | None) -> dict[Part, datetime]:
    """In an hour that the clocks repeat, a part lies where it continues another, or where its file was last written."""
    chosen = {part: instants[0] for part, instants in options.items() if len(instants) == 1}
    doubtful = [(part, instant) for part in options if part not in chosen for instant in options[part]]
    from_s = np.array([instant.timestamp() for _, instant in doubtful])
    until_s = from_s + [part.duration_s for part, _ in doubtful]
    misses_s = np.abs(until_s - [part.path.stat().st_mtime for part, _ in doubtful])
    if stated_start:
        misses_s = np.minimum(misses_s, np.abs(from_s - stated_start.timestamp()))
    for before, after in product(range(0, len(doubtful), 2), range(1, len(doubtful), 2)):  # Across the change itself.
        misses_s[before] = min(misses_s[before], abs(from_s[after] - until_s[before]))
    is_free, unseen = np.ones(len(doubtful), bool), list(chosen)
    while len(chosen) < len(options):
        for part in unseen:
            start_s = chosen[part].timestamp()
            pauses_s = np.maximum(from_s - start_s - part.duration_s, start_s - until_s)
            misses_s, is_free = np.minimum(misses_s, np.abs(pauses_s)), is_free & (pauses_s > -_ABUTTING_S)
        best = int(np.where(is_free, misses_s, np.inf).argmin())
        if not is_free[best] or misses_s[best] > _ABUTTING_S:
            part = next(part for part in options if part not in chosen)
            raise NoSeries(
                f"{part.path.name} names a time that the clocks repeated, and nothing tells which of the two it is; "
                f"put {' or '.join(f'{instant:%z}' for instant in options[part])} after the time in its name"
            )
        part, chosen[part] = doubtful[best]
        is_free[best - best % 2 : best - best % 2 + 2], unseen = False, [part]
    return chosen


def _laid(parts: Sequence[Part], starts: dict[Part, _Start]) -> SeriesTimeline:
    numbers = dict(zip(parts, serial_numbers([part.path for part in parts]) or (), strict=False))
    is_timed = len(starts) == len(parts)
    if starts and not (is_timed or numbers):
        raise NoSeries(
            f"{next(part for part in parts if part not in starts).path.name} has no start time, unlike the others; "
            "put one in its name, such as 2026-03-02_09-00-10, or move it out of the folder"
        )
    first, *others = sorted(
        parts, key=lambda part: (is_timed and starts[part].time, numbers.get(part), part.device_s, -part.duration_s)
    )
    placed, start = [PlacedPart(first, 0, 0, 0)], starts.get(first)
    origin_s = start.time.timestamp() if start else math.nan  # The wall clock at time 0, as lately known.
    for part in others:
        last, own = placed[-1], starts.get(part)
        end_s = last.time_s + last.part.duration_s
        late_s = own.time.timestamp() - origin_s - end_s if own else math.nan
        seam = _Seam(last.part, part, starts.get(last.part), own, late_s, numbers)
        lost_s, is_assumed = seam.lost_s()
        if lost_s + part.duration_s < part.period_s / 2:
            continue
        if lost_s == seam.by_camera_s:  # Adding up large stamps would round them.
            shift_s = last.shift_s + (part.outline.clock_offset_s - last.part.outline.clock_offset_s)
        else:
            shift_s = last.shift_s + (last.part.outline.last_s - part.outline.first_s) + part.period_s + lost_s
        placed.append(PlacedPart(part, end_s + lost_s, shift_s, lost_s, is_assumed, seam.is_other_view))
        if own and not abs(late_s - lost_s) <= own.resolution_s:
            origin_s = own.time.timestamp() - end_s - lost_s
    if start is None or (start.named and not start.named.is_wall_time):
        return SeriesTimeline(placed, None, None)
    return SeriesTimeline(placed, start.time, start.named)


class _Seam:
    """Each `by_*_s` is the time from the end of `before` to the start of `after` by one clock, or NaN."""

    def __init__(
        self,
        before: Part,
        after: Part,
        start_before: _Start | None,
        start: _Start | None,
        late_s: float,
        numbers: dict[Part, int],
    ) -> None:
        """`late_s` is by the wall clock too, but counts from the series' start, so that roundings do not add up."""
        self._before, self._after, self._late_s, self._numbers = before, after, late_s, numbers
        self._period_s, self._names = after.period_s, f"{before.path.name} and {after.path.name}"
        self._apart_s, self._resolution_s, self._is_named = math.nan, 1.0, bool(start and start.named)
        if start and start_before:
            self._apart_s = (start.time - start_before.time).total_seconds()
            self._resolution_s = max(start.resolution_s, start_before.resolution_s)
        self._by_wall_s = self._apart_s - before.duration_s
        self.by_camera_s = after.device_s - before.outline.clock_offset_s - before.outline.last_s - self._period_s
        self._runs_on = self.by_camera_s > -self._period_s / 2
        self.is_other_view = False

    def lost_s(self) -> tuple[float, bool]:
        """The time between the two, and whether that is only assumed."""
        resolution_s = self._resolution_s - 1e-3
        if self._runs_on and (self._clocks_agree() or self._is_seamless()):
            return self.by_camera_s, False
        if (overlap_s := self._overlap_s()) is not None:
            return overlap_s, False
        if self._by_wall_s > -max(resolution_s, min(resolution_s + 1, self._before.duration_s / 2)):
            self.is_other_view = not (self._after.outline.serial or self._shows_one_view())
            return (self._late_s if self._late_s >= resolution_s else 0.0), False
        return self._without_wall_clock()

    def _clocks_agree(self) -> bool:
        return abs(self._by_wall_s - self.by_camera_s) <= self._resolution_s + _SLACK_S + _DRIFT * self._apart_s

    def _is_seamless(self) -> bool:
        """Then the computer's clock was set, unless the camera had the time to restart and to count this far again."""
        may_have_restarted = self._after.device_s < self._by_wall_s + _SLACK_S
        return self.by_camera_s < self._period_s / 2 and not may_have_restarted

    def _overlap_s(self) -> float | None:
        """Where a clock says that they overlap, and `after` does begin with an image of `before`."""
        duration_s, period_s, guesses_s = self._before.duration_s, self._period_s, []
        counts_anew = abs(self.by_camera_s + duration_s) < period_s / 2 and self._apart_s >= self._resolution_s
        if not (self._runs_on or counts_anew) and (self._clocks_agree() or not self._apart_s > 0):
            guesses_s.append(self.by_camera_s)
        if self._by_wall_s < 1e-3 - self._resolution_s:
            middle, reach = round(self._by_wall_s / period_s), math.ceil(min(self._resolution_s, _SLACK_S) / period_s)
            guesses_s += [(middle + step) * period_s for step in sorted(range(-reach, reach + 1), key=abs)]
        return next(self._confirmed(guesses_s), None)

    def _confirmed(self, guesses_s: list[float]) -> Iterator[float]:
        duration_s, period_s = self._before.duration_s, self._period_s
        guesses_s = [guess_s for guess_s in guesses_s if -duration_s - period_s / 2 < guess_s < -period_s / 2]
        first = self._after.image(0) if guesses_s else None
        for guess_s in guesses_s if first is not None else ():
            if _equal(self._before.image(duration_s + guess_s), first):
                shared_s = min(-guess_s, self._after.duration_s) - period_s
                last = self._after.image(shared_s)
                still = shared_s > period_s / 2 and _equal(first, last) and math.isnan(self._by_wall_s)
                if not still and (last is None or _equal(self._before.image(duration_s + guess_s + shared_s), last)):
                    yield guess_s

    def _shows_one_view(self) -> bool:
        """Somebody may stand right before the camera at the seam, so the parts' middles get a say too."""
        before, after = self._before, self._after
        moments_s = product((before.duration_s - self._period_s, before.duration_s / 2), (0, after.duration_s / 2))
        return any(same_view(before.image(one_s), after.image(other_s)) for one_s, other_s in moments_s)

    def _without_wall_clock(self) -> tuple[float, bool]:
        """There is none, or it has both film at once. But a tool that cuts a recording may give each part its date."""
        before, after, at_once = self._before, self._after, not math.isnan(self._by_wall_s)
        numbered = bool(self._numbers) and not wall_time(after.device_s)
        dated_alike = self._apart_s == 0 and (self._runs_on or (numbered and self._is_named))
        if at_once and not (dated_alike or (self._runs_on and after.outline.serial)):
            raise NoSeries(f"{self._names} were filmed at the same time, so they come from different cameras")
        self.is_other_view = not self._shows_one_view()
        if self._runs_on:
            return self.by_camera_s, False
        if not numbered:
            raise NoSeries(
                f"nothing tells the order of {self._names}, or the time between them; if one camera filmed them, "
                "put its start time in each name, such as 2026-03-02_09-00-10"
            )
        step = self._numbers[after] - self._numbers[before]
        cut_off_s = before.outline.cut_off_s
        if step in (before.outline.length, round(before.duration_s)) and step > len(self._numbers):
            return cut_off_s, True  # The numbers count frames or seconds.
        if not 0 < step <= len(self._numbers) + 1:
            raise NoSeries(
                f"the numbers of {self._names} do not follow each other, and nothing tells the time between them; "
                "put its start time in each name, such as 2026-03-02_09-00-10"
            )
        return cut_off_s + (step - 1) * (before.duration_s + cut_off_s), True


def _equal(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    return one is not None and other is not None and np.array_equal(one, other)

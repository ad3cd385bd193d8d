"""What the names of image files say: their order, their frame numbers or time stamps, and which belong together."""

import glob
import re
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from rgbdgpu.core.errors import UserError

ABSENT = -1
REACH_STEPS = 0.6
_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
_STAMP = re.compile(
    r"(?<![\d.])(?:(20\d\d)\D?(\d\d)\D?(\d\d)\D{0,3}(\d\d)\D?(\d\d)\D?(\d\d)|(1\d{9}))(?:([.,])|[-_]?)(\d*)"
)
_STEPS_S = (1 / 250, 10)
_LEAST_SHARE_OF_STEPS = 0.2
_HOUR_S, _DAY_S, _SEAM_STEPS = 3600, 86_400, 3
_TICKS_A_SECOND = (1, 1e3, 1e6)
_WRAPS = sorted([2**16, 2**32, *(10**digits for digits in range(3, 10))])


def by_number(stem: str) -> list[str | float]:
    parts = _NUMBER.split(stem.lower())
    return [(float(part) if "." in part else int(part)) if place % 2 else part for place, part in enumerate(parts)]


def numbered(stems: Collection[str], folder: Path, most_strays: float) -> tuple[list[str], np.ndarray | None]:
    """The names in order, and the number that rises through them, or the slowest of several that do.

    Names of another pattern are refused, if they make up less than the share `most_strays`.
    """
    stems, pieces = list(stems), _NUMBER.split("/".join(stems).lower())  # One pass, as there may be a million.
    patterns = "\0".join(pieces[::2]).split("/")
    usual, count = Counter(patterns).most_common(1)[0]
    if 0 < len(stems) - count < most_strays * len(stems):
        fits = [pattern == usual for pattern in patterns]
        stray, other = (next(folder.glob(f"{glob.escape(stems[fits.index(fit)])}.*")).name for fit in (False, True))
        raise UserError(f"{folder}: {stray} is not named like the other frames ({other}); move or rename it")
    if count == len(stems) and len(pieces) > 1:
        columns = np.array(list(map(float, pieces[1::2]))).reshape(count, -1).T[::-1]
        order = np.lexsort(columns)
        if rising := [own for own in columns[:, order] if (np.diff(own) > 0).all()]:
            slowest = min(rising, key=lambda own: (bool((own % 1).any()), usual_step(own)))
            numbers = _run_on(slowest)
            return [stems[place] for place in order[numbers.argsort()].tolist()], np.sort(numbers)
    return sorted(stems, key=by_number), None


def _run_on(numbers: np.ndarray) -> np.ndarray:
    """Rising numbers, without the leaps of a time of day such as 095959800, or of a counter that starts again at 0."""
    step = usual_step(numbers)
    for ticks in (ticks for ticks in _TICKS_A_SECOND if step < ticks):
        minutes, seconds = np.divmod(numbers, 100 * ticks)
        hours, minutes = np.divmod(minutes, 100)
        if hours[-1] < 24 and minutes.max() < 60 and seconds.max() < 60 * ticks:
            clock = (60 * hours + minutes) * 60 * ticks + seconds
            clock = _unwrapped(clock, _DAY_S * ticks)
            if _unbroken_steps(clock) > _unbroken_steps(numbers):
                return clock
    return _unwrapped(numbers, next((wrap for wrap in _WRAPS if wrap > numbers[-1]), np.inf))


def _unwrapped(numbers: np.ndarray, wrap: float) -> np.ndarray:
    """If they rise to `wrap` and on from 0, and lack most of what lies between."""
    steps = np.diff(numbers)
    if len(steps) < 2 or steps.max() < wrap / 2 or numbers[0] + wrap - numbers[-1] > _SEAM_STEPS * usual_step(numbers):
        return numbers
    return numbers + wrap * (np.arange(len(numbers)) <= steps.argmax())


def _unbroken_steps(numbers: np.ndarray) -> int:
    rising = np.sort(numbers)
    return int(np.count_nonzero(np.diff(rising) <= _SEAM_STEPS * usual_step(rising)))


def _across_clock_change(rising_s: np.ndarray) -> np.ndarray:
    """Local times that leap an hour ahead or back at a full hour, as those of summer time do."""
    reach_s, steps_s = _SEAM_STEPS * usual_step(rising_s), np.diff(rising_s)
    leaps = (steps_s > _HOUR_S) & (steps_s <= _HOUR_S + reach_s) & (rising_s[1:] % _HOUR_S <= reach_s)
    hour_s = rising_s[0] // _HOUR_S * _HOUR_S
    if rising_s[-1] < hour_s + _HOUR_S:
        return hour_s + _unwrapped(rising_s - hour_s, _HOUR_S)
    return rising_s - _HOUR_S * np.append(0, leaps.cumsum())


def named_stamps_s(stems: Sequence[str]) -> tuple[np.ndarray, bool] | None:
    """If each name has its own date and time, or time since 1970. The flag tells the latter, which needs no zone."""
    wholes_s, fractions = [], []
    for stem in stems:
        if not (match := _STAMP.search(stem)):
            return None
        *date, seconds, point, fraction = match.groups()
        try:
            year, month, day, hour, minute, second = map(int, date) if not seconds else (1970, 1, 1, 0, 0, 0)
            wholes_s.append(int(seconds or datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()))
        except ValueError:
            return None
        fractions.append(fraction)
    digits = 0 if point else max(map(len, fractions))  # 1780000000_5000 has left out the nanoseconds' first zeros.
    stamps_s = np.array(wholes_s) + [float(f"0.{fraction.zfill(digits)}") for fraction in fractions]
    rising_s = np.unique(stamps_s)
    is_timed = len(rising_s) == len(stems) > 1 and _STEPS_S[0] <= usual_step(rising_s) <= _STEPS_S[1]
    if not (is_timed and digits % 3 == 0):
        return None
    return (stamps_s, True) if seconds else (_across_clock_change(rising_s)[rising_s.searchsorted(stamps_s)], False)


def counted(stamps: np.ndarray) -> np.ndarray:
    """Frame numbers from 0, which leave room for the frames that are missing."""
    steps = np.clip(np.round(np.diff(stamps) / frame_step(stamps)), 1, 1e9)
    return np.concatenate([[0], np.cumsum(steps)])


def usual_step(stamps: np.ndarray) -> float:
    return float(np.quantile(np.diff(stamps), 0.5, method="lower")) if len(stamps) > 1 else 1.0


def frame_step(stamps: np.ndarray) -> float:
    """The usual step or, where most frames are missing, a smaller one of which all others are multiples."""
    steps = np.diff(stamps)
    least = float(steps.min(initial=np.inf))
    is_common = 0 < least < np.inf and not (steps % least).any() and np.mean(steps == least) >= _LEAST_SHARE_OF_STEPS
    return least if is_common else usual_step(stamps)


def nearest(own: np.ndarray, moments: np.ndarray, reach: float) -> np.ndarray:
    """For each moment the place in `own`, which rises, or ABSENT."""
    places = np.searchsorted((own[1:] + own[:-1]) / 2, moments)
    return np.where(np.abs(own[places] - moments) <= reach, places, ABSENT).astype(np.int32)


def own_offset(depth: np.ndarray, color: np.ndarray, least: float) -> float:
    """By how much the colour's counter or clock is ahead, if it has its own. Else 0.

    It has if the two never meet, or if both ends are off by the same amount, of over `least`.
    """
    first, last = float(color[0] - depth[0]), float(color[-1] - depth[-1])
    never_meet = color[0] > depth[-1] + least or color[-1] < depth[0] - least
    is_shifted = abs(first) > least and abs(last - first) < min(2 * usual_step(depth), abs(first) / 2)
    return first if never_meet or is_shifted else 0.0

"""The mean length of a visit to a small store, on a day whose entries and exits do not balance.

One missed exit adds a person for the rest of the day, which is much where few are inside. So each exit is paired with
the entries that it may belong to, by the time between them and by height. The pairs' probabilities come from loopy
belief propagation, and a gamma distribution of the visits' lengths is fitted to them by expectation maximisation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, gammaln

from rgbdgpu.analytics.occupancy import MISSED_SHARE, Day

_LONGEST_VISITS = 8
"""An entry and an exit that are more mean visits apart are no pair."""
_MOST_PAIRS = 20_000
"""With more, the store is so busy that pairing gains little."""
_HEIGHT_ERROR_M = 0.05
"""Two heights of one person differ by about this."""
_UNLIKE_HEIGHTS, _UNKNOWN_HEIGHTS = 0.02, 0.3
"""The likelihood of such a pair, where that of equal heights is 1."""
_FIRST_SHAPE, _SHAPES = 2.0, (1, 4)
_ROUNDS, _MESSAGES = 6, 20
_QUANTILES = (np.arange(50) + 0.5) / 50


class Doors(NamedTuple):
    """Crossings in order of time, up to a day's end. They may begin on the day before."""

    time_s: np.ndarray
    change: np.ndarray
    """+1 for an entry, and -1 for an exit."""
    height_m: np.ndarray
    other_end_s: np.ndarray
    """The time of the visit's other end if the same track has it, infinite if they are still in view, or else NaN."""


def paired(day: Day, doors: Doors, until_s: float, holds: Callable[[np.ndarray], np.ndarray]) -> Day:
    """With the mean of the visits that ended that day. `holds` tells which times were observed."""
    if day.balances or not day.visit_s > 0:
        return day
    from_s, longest_s = day.times_s[0], _LONGEST_VISITS * day.visit_s
    doors = Doors(*(column[doors.time_s >= from_s - longest_s] for column in doors))
    is_open = np.isnan(doors.other_end_s)
    came, left = (np.flatnonzero(is_open & (doors.change == way)) for way in (1, -1))
    first, end = doors.time_s[left].searchsorted([doors.time_s[came], doors.time_s[came] + longest_s], "right")
    count = end - first
    if count.sum() > _MOST_PAIRS:
        return day
    entries, exits = np.repeat(came, count), left[np.arange(count.sum()) - np.repeat(count.cumsum() - end, count)]
    lengths_s = doors.time_s[exits] - doors.time_s[entries]
    unlike = (doors.height_m[entries] - doors.height_m[exits]) / _HEIGHT_ERROR_M
    alike = np.nan_to_num(np.exp(-(unlike**2) / 2) + _UNLIKE_HEIGHTS, nan=_UNKNOWN_HEIGHTS)
    # People of an exit's height come at this rate, so it may be of one whose entry was missed.
    before_s = np.minimum(doors.time_s[exits] - min(from_s, doors.time_s[0]), longest_s) + day.visit_s
    rate = (np.bincount(exits, alike)[exits] + 1) / before_s

    mean_s, shape = day.visit_s, _FIRST_SHAPE
    for _ in range(_ROUNDS):
        scale_s = mean_s / shape
        ends_s = doors.time_s[:, None] + doors.change[:, None] * scale_s * gammaincinv(shape, _QUANTILES)
        unseen = ~holds(ends_s) | (ends_s < from_s - longest_s) | (ends_s > until_s)
        unseen &= (ends_s >= from_s) | (day.inside[0] > 0)  # Nobody had come before a store that begins empty.
        alone = MISSED_SHARE + unseen.mean(axis=1)
        density = np.exp((shape - 1) * np.log(lengths_s / scale_s) - lengths_s / scale_s - gammaln(shape)) / scale_s
        pairs = _marginals(density * alike / (rate * alone[entries] * alone[exits]), entries, exits)
        # The estimate so far counts as one more visit, so that a few pairs cannot carry it away.
        mean_s = (pairs @ lengths_s + mean_s) / (pairs.sum() + 1)
        variance = (pairs @ (lengths_s - mean_s) ** 2 + mean_s**2 / shape) / (pairs.sum() + 1)
        shape = np.clip(mean_s**2 / variance, *_SHAPES)

    whole_s = (doors.time_s - doors.other_end_s)[~is_open & (doors.change < 0) & (doors.time_s >= from_s)]
    pairs[doors.time_s[exits] < from_s] = 0
    visits = len(whole_s) + pairs.sum()
    return day._replace(visit_s=float((whole_s.sum() + pairs @ lengths_s) / visits) if visits >= 0.5 else np.nan)


def _marginals(odds: np.ndarray, entries: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """Each pair's probability, given its odds against both being unpaired, and that none is in two pairs."""

    def rivals(values: np.ndarray, of: np.ndarray) -> np.ndarray:
        return (np.bincount(of, values)[of] - values).clip(0)

    free = np.ones(len(odds))
    for _ in range(_MESSAGES):
        free = 1 / (1 + rivals(odds / (1 + rivals(odds * free, entries)), exits))
    return odds * free / (1 + np.bincount(entries, odds * free)[entries])

"""How many people are in a store: those who came in less those who left, with the counting errors taken out."""

from typing import NamedTuple

import numpy as np

from rgbdgpu.analytics.observed import Observed

_MISSED_SHARE, _MOST_MISSED_SHARE = 0.02, 0.25
"""Of the crossings: how many a door is expected to miss, and how many it may."""
_OPENING_S = 900
_FEWEST_ONE_WAY, _ONE_WAY_S = 20, 3600
_ROUNDS = 3


class Day(NamedTuple):
    times_s: np.ndarray
    inside: np.ndarray
    """From each of the times until the next."""
    visit_s: float
    """The mean length of a visit, by Little's law."""


def reconciled(
    times_s: np.ndarray, changes: np.ndarray, from_s: float, until_s: float, seen: Observed, staying: int = 0
) -> Day | None:
    """Of one day's crossings, each +1 or -1, in order. None if they cannot be those of all the doors.

    Those who came in just before the end are still inside, and so are the `staying`, who are in view then. The rest of
    the day's imbalance is shared out in proportion to the variance of each thing that may have caused it: the
    crossings, an outage, and more people who were already or still inside. These depend on the length of a visit, which
    in turn depends on the result.
    """
    came_s, left_s = times_s[changes > 0], times_s[changes < 0]
    fewer, more = sorted([len(came_s), len(left_s)])
    if more >= max(2 * fewer, _FEWEST_ONE_WAY) and times_s[-1] - times_s[0] >= _ONE_WAY_S:
        return None
    first = -changes[times_s < from_s + _OPENING_S].cumsum().min(initial=0)
    off_s = seen.breaks()
    off_s = off_s[(off_s[:, 0] > from_s) & (off_s[:, 1] < until_s)]
    unseen = np.diff(off_s)[:, 0] * len(times_s) / max(np.ptp(seen.until([from_s, until_s])), 1)

    order = np.argsort(all_s := np.r_[from_s, times_s, off_s[:, 1]], kind="stable")
    all_s, counted = all_s[order], np.r_[first, changes, np.zeros(len(off_s))][order].cumsum()
    variance = np.r_[0, np.full(len(times_s), _MISSED_SHARE**2 * len(times_s)), unseen**2][order].cumsum()
    imbalance, seen_s = counted[-1], np.diff(seen.until(np.append(all_s, until_s)))

    def day(errors: np.ndarray) -> Day:
        inside = np.rint(counted - errors).clip(0).astype(int)
        ended = max(len(left_s), len(came_s) + inside[0] - inside[-1])
        return Day(all_s, inside, float(inside @ seen_s / ended) if len(left_s) else np.nan)

    plausible = np.clip(imbalance, -_MOST_MISSED_SHARE * more, _MOST_MISSED_SHARE * more)
    found = day(plausible * variance / (variance[-1] or 1))
    for _ in range(_ROUNDS if imbalance else 0):
        visit_s = np.nan_to_num(found.visit_s, nan=np.inf)
        already = np.sum(left_s < from_s + visit_s / 2) ** 2 if imbalance < 0 else 0
        still = max(staying, np.sum(came_s > until_s - 2 * visit_s)) ** 2 if imbalance > 0 else 0
        expected = np.clip(imbalance, 0, max(staying, 2 * np.sum(came_s > until_s - visit_s / 2)))
        found = day((imbalance - expected) * (already + variance) / (already + variance[-1] + still))
    return found

"""How many people are in a store: those who came in less those who left, with the counting errors taken out."""

from typing import NamedTuple

import numpy as np

from rgbdgpu.analytics.observed import Observed

MISSED_SHARE, _MOST_MISSED_SHARE = 0.02, 0.25
"""Of the crossings: how many a door is expected to miss, and how many it may."""
_OPENING_S = 900
_FEWEST_ONE_WAY, _ONE_WAY_S = 20, 3600
_QUIET_VISITS = (1, 1, 2, 2, 2, 2)
"""A store is empty if somebody leaves, and nobody crosses a door for this many mean visits. There is one for each
round; the first are lower, because a missed exit makes visits look long."""
_LEAST_QUIET_S = 180
_FEWEST_SIGNS = 3
"""A day that balances is left as it is, unless it has somebody inside in this many quiet spells in a row."""
_END_CROSSINGS = 10


class Day(NamedTuple):
    times_s: np.ndarray
    inside: np.ndarray
    """From each of the times until the next."""
    visit_s: float
    """The mean length of a visit."""
    exits: int
    looks_reversed: bool
    """Whether it would begin and end with an empty store if in and out were swapped."""
    balances: bool = False
    """Whether its crossings were taken as they are."""


def reconciled(
    times_s: np.ndarray, changes: np.ndarray, from_s: float, until_s: float, seen: Observed, staying: int = 0
) -> Day | None:
    """Of one day's crossings, each +1 or -1, in order. None if they cannot be those of all the doors.

    The error is known where the store must be empty. Between such moments it grows in proportion to the variance of
    what may cause it: crossings, outages, and people who were already or still inside. All of that depends on the
    length of a visit, which in turn depends on the result. `staying` people are in view at the end.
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
    variance = np.r_[0, np.full(len(times_s), MISSED_SHARE**2 * len(times_s)), unseen**2][order].cumsum()
    imbalance, seen_s = counted[-1], np.diff(seen.until(np.append(all_s, until_s)))

    looks_reversed = _looks_reversed(times_s, changes, from_s, until_s)

    def day(errors: np.ndarray) -> Day:
        inside = np.rint(counted - errors).clip(0).astype(int)
        # Little's law: the time that all spent inside, over the visits that ended.
        ended = max(len(left_s), len(came_s) + inside[0] - inside[-1])
        return Day(
            all_s, inside, float(inside @ seen_s / ended) if len(left_s) else np.nan, len(left_s), looks_reversed
        )

    def quiet(for_s: float) -> np.ndarray:
        return 1 + np.flatnonzero((seen_s[1:-1] > max(for_s, _LEAST_QUIET_S)) & (np.diff(counted)[:-1] < 0))

    plausible = np.clip(imbalance, -_MOST_MISSED_SHARE * more, _MOST_MISSED_SHARE * more)
    found = day(plausible * variance / (variance[-1] or 1))
    in_a_row = np.diff(np.flatnonzero(np.r_[True, counted[quiet(_QUIET_VISITS[-1] * found.visit_s)] == 0, True])) - 1
    if not imbalance and counted.min() >= 0 and in_a_row.max() < _FEWEST_SIGNS:
        return found._replace(balances=not first)
    for visits in _QUIET_VISITS:
        visit_s = np.inf if np.isnan(found.visit_s) else found.visit_s
        empty = quiet(visits * visit_s)
        errors = np.r_[0, counted[empty], imbalance]
        errors[-1] -= np.clip(errors[-1] - errors[-2], 0, max(staying, 2 * int(np.sum(came_s > until_s - visit_s / 2))))
        already = int(np.sum(left_s < from_s + visit_s / 2)) if errors[1] < 0 else 0
        still = max(staying, int(np.sum(came_s > until_s - 2 * visit_s))) if errors[-1] > errors[-2] else 0
        known_at = np.r_[-(already**2), variance[empty], variance[-1] + still**2]
        found = day(np.asarray(np.interp(variance, known_at, errors)))
    return found


def _looks_reversed(times_s: np.ndarray, changes: np.ndarray, from_s: float, until_s: float) -> bool:
    """The doors are quiet at both ends, yet exits lead among the first crossings, and entries among the last."""
    if len(changes) < 2 * _END_CROSSINGS or min(times_s[0] - from_s, until_s - times_s[-1]) < _LEAST_QUIET_S:
        return False
    return bool(changes[:_END_CROSSINGS].cumsum().max() <= 0 <= changes[::-1][:_END_CROSSINGS].cumsum().min())

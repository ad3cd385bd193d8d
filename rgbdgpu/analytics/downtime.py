"""When nothing was observed, and how much of that fell in the hours at which the camera is usually on."""

from bisect import bisect_right
from collections import Counter
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rgbdgpu.analytics.observed import Observed
from rgbdgpu.analytics.periods import HOUR_S, Periods, dates
from rgbdgpu.results.run import RunInfo

BETWEEN_RUNS = "between runs"
_STEP_S, _LONGEST_DAY_S = 300, 27 * HOUR_S
_FEWEST_WEEKS = 3
TOLERATED_S, _TOLERATED_SHARE = 600, 0.03


class UsualHours:
    """Shops close at night, so a day is held against the other days, and not against 24 hours.

    A day misses the times of day that at least half of the days observed. It also misses any break between its own
    first and last observation, unless most days have that break. Given three of its weekday, it is held against those.
    Time before the first run and after the last says nothing of what is usual.
    """

    def __init__(self, observed: Observed, periods: Periods) -> None:
        self._edges_s = np.arange(-_LONGEST_DAY_S, observed.end_s + _LONGEST_DAY_S, _STEP_S) - periods.phase_s(_STEP_S)
        local = pd.Series(periods.times(self._edges_s[:-1]).tz_localize(None))
        steps = pd.DataFrame({"date": local.dt.normalize(), "weekday": local.dt.day_of_week})
        steps["of_day"] = (local - steps["date"]).dt.total_seconds()
        steps["seen_s"] = np.diff(observed.until(self._edges_s)).round(3)
        on = (steps["seen_s"] > 0).groupby(steps["date"], dropna=False)
        # The steps in which the day's observation begins and ends are not observed whole, and need not be.
        within = (on.cumsum() > (steps["seen_s"] > 0)) & (on.cumsum() < on.transform("sum"))
        steps["break_s"] = (_STEP_S - steps["seen_s"]) * within
        in_span = (self._edges_s[1:] > 0) & (self._edges_s[:-1] < observed.end_s)
        days = steps[on.transform("any") & in_span].dropna(subset="date")
        usual_s, usual_break_s = _median(days, steps, "seen_s", "higher"), _median(days, steps, "break_s", "lower")
        usual_s[steps["weekday"].isin(_closed_weekdays(pd.Series(days["date"].unique())))] = 0
        usual_break_s[~(steps["of_day"].map(days.groupby("of_day")["date"].nunique()) >= 2)] = 0
        steps["missed_s"] = np.maximum(usual_s - steps["seen_s"], steps["break_s"] - usual_break_s).clip(0)
        self._missed_by_s = np.append(0, steps["missed_s"].cumsum())
        totals = steps.groupby("date")[["seen_s", "missed_s"]].sum()
        totals.index = pd.Index(dates(pd.DatetimeIndex(totals.index).to_series()))
        self.missed_s = totals["missed_s"]
        """By date."""
        self.whole = set(totals.index[(totals["seen_s"] > 0) & (self.missed_s <= tolerated_s(totals["seen_s"]))])
        """The dates that missed next to nothing."""

    def missed_by(self, time_s: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(time_s, float), self._edges_s, self._missed_by_s)


def tolerated_s(observed_s: pd.Series) -> pd.Series:
    """What days may miss, and still count as whole."""
    return (_TOLERATED_SHARE * observed_s).clip(upper=TOLERATED_S)


def downtime(
    observed: Observed, runs: list[tuple[float, RunInfo]], periods: Periods, usual: UsualHours
) -> pd.DataFrame:
    """`runs` has each one's start, in order."""
    from_s, until_s = observed.breaks().T
    # Whole steps, since a step does not say when within it time was missed.
    missed_s = np.minimum(usual.missed_by(until_s + _STEP_S) - usual.missed_by(from_s - _STEP_S), until_s - from_s)
    table = {"start": periods.times(from_s), "end": periods.times(until_s), "start_s": from_s}
    table |= {"duration_s": until_s - from_s, "missed_s": missed_s if periods.zone else until_s - from_s}
    return pd.DataFrame(table).assign(
        cause=pd.Series([_cause(runs, time_s) for time_s in (from_s + until_s) / 2], dtype=str)
    )


def _closed_weekdays(observed: pd.Series) -> list[int]:
    """Those that came twice or more, among dates of which most were observed, and were never observed themselves."""
    every = pd.date_range(observed.min(), observed.max()) if len(observed) else pd.DatetimeIndex([])
    counts = Counter(every.day_of_week if 2 * len(observed) > len(every) else ())
    return [day for day, count in counts.items() if count >= 2 and day not in set(observed.dt.day_of_week)]


def _median(days: pd.DataFrame, steps: pd.DataFrame, column: str, if_even: Literal["lower", "higher"]) -> np.ndarray:
    """For each of `steps`, over the `days` that it is held against."""

    def by(*keys: str) -> np.ndarray:
        medians = days.groupby(list(keys))[column].quantile(0.5, interpolation=if_even)
        return steps[list(keys)].join(medians, on=list(keys))[column].fillna(0).to_numpy()

    if days.empty:
        return np.zeros(len(steps))
    weeks = steps["weekday"].map(days.groupby("weekday")["date"].nunique())
    return np.where(weeks >= _FEWEST_WEEKS, by("weekday", "of_day"), by("of_day"))


def _cause(runs: list[tuple[float, RunInfo]], time_s: float) -> str:
    """The kind of the gap at that time."""
    start_s, info = runs[max(bisect_right(runs, time_s, key=lambda run: run[0]) - 1, 0)]
    if time_s - start_s > info.duration_s:
        return BETWEEN_RUNS
    begun = (gap for gap in info.gaps if gap.unobserved and gap.time_s <= time_s - start_s)
    return max(begun, key=lambda gap: gap.end_s or gap.time_s + gap.duration_s).kind

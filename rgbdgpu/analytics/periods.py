"""Hours, or shorter periods, on the clock of the place."""

import math
from copy import copy
from datetime import datetime, timedelta, tzinfo
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from rgbdgpu.analytics.observed import Observed
from rgbdgpu.core.errors import UserError

HOUR_S = 3600
MOST_PERIODS = 100_000
_SHORTER_S, _MOST_SHORT_PERIODS = (2, 5, 10, 30, 60, 120, 300, 900), 24
_OFFSET_STEP_S = 900  # Clocks change by whole quarter hours.
_TICK_S = 1e-3


def dates(times: pd.Series) -> pd.Series:
    """Local, as YYYY-MM-DD."""
    days, which = np.unique(times.dt.tz_localize(None).to_numpy().astype("datetime64[D]"), return_inverse=True)
    return pd.Series(pd.array(np.datetime_as_string(days), str).take(which), times.index)


def by_date(table: pd.DataFrame, *keys: str) -> DataFrameGroupBy:
    """Of a table over time. It has no groups without a wall clock."""
    dated = table.dropna(subset="start")
    return dated.assign(date=dates(dated["start"])).groupby(["date", *keys], sort=False)


class Periods:
    """Times are seconds from `origin`, the start of the first run. Without one there is no wall clock."""

    def __init__(self, observed: Observed, origin: datetime | None, zone: tzinfo | None, period_s: int | None) -> None:
        self._observed, self._origin, self.zone = observed, origin, (zone or origin.tzinfo) if origin else None
        fitting = (step_s for step_s in _SHORTER_S if observed.end_s <= _MOST_SHORT_PERIODS * step_s)
        self.period_s = period_s or next(fitting, HOUR_S)
        if observed.end_s > MOST_PERIODS * self.period_s:
            raise UserError(
                f"the runs span {observed.end_s / 86400:,.0f} days, which is over {MOST_PERIODS:,} periods of"
                f" {self.period_s} s; check their start times, report on fewer, or raise analytics.period_s"
            )
        self.edges_s = self._edges()
        self.observed_s = np.diff(observed.until(self.edges_s))

    def observing(self, observed: Observed) -> Self:
        """The same periods, for something that was not observed throughout."""
        other = copy(self)
        other._observed, other.observed_s = observed, np.diff(observed.until(self.edges_s))
        return other

    def phase_s(self, step_s: int) -> float:
        """How long before the origin the wall clock last showed a whole step."""
        if self._origin is None:
            return 0
        offset = self._origin.astimezone(self.zone).utcoffset() or timedelta()
        return (self._origin.timestamp() + offset.total_seconds()) % step_s

    def times(self, times_s: np.ndarray | pd.Series) -> pd.DatetimeIndex:
        """On the wall clock; NaT without one."""
        if self._origin is None:
            return pd.DatetimeIndex(np.full(len(times_s), "NaT", "datetime64[ms]"))
        times_ms = np.rint(1000 * (self._origin.timestamp() + np.asarray(times_s))).astype("datetime64[ms]")
        return pd.DatetimeIndex(times_ms, tz="UTC").tz_convert(self.zone)

    def seconds(self, times: pd.Series) -> pd.Series:
        """The reverse of `times`."""
        return (times.dt.tz_convert("UTC") - pd.Timestamp(self._origin or 0).tz_convert("UTC")).dt.total_seconds()

    def table(self) -> pd.DataFrame:
        starts_s, share = self.edges_s[:-1], self.observed_s / np.diff(self.edges_s)
        columns = {"start": self.times(starts_s), "start_s": starts_s}
        return pd.DataFrame(columns | {"observed_s": self.observed_s, "observed_share": share})

    def count(self, times_s: np.ndarray | pd.Series) -> pd.arrays.IntegerArray:
        """The events in each period; NA where nothing was observed."""
        counts = np.bincount(self._holding(np.asarray(times_s)), minlength=len(self.observed_s))
        return pd.arrays.IntegerArray(counts, (self.observed_s < _TICK_S) & (counts == 0))

    def total(self, times_s: pd.Series, values: pd.Series) -> np.ndarray:
        return np.bincount(self._holding(times_s.to_numpy()), values, len(self.observed_s))

    def presence(self, from_s: pd.Series, until_s: pd.Series) -> dict[str, object]:
        """How many of these stays go on at once in each period: the mean over its observed time, and the most."""
        # Somebody who leaves as another comes is gone first, whatever the rounding.
        stays = from_s + 2 * _TICK_S < until_s
        times_s = np.concatenate([from_s[stays] + _TICK_S, until_s[stays] - _TICK_S])
        return self.level(times_s, np.repeat([1, -1], stays.sum()))

    def level(self, times_s: np.ndarray, changes: np.ndarray) -> dict[str, object]:
        """The same for a number of people that begins at 0, and changes by so much at each time."""
        times_s, changes = np.append(self.edges_s, times_s), np.append(np.zeros(len(self.edges_s), int), changes)
        order = np.argsort(times_s, kind="stable")
        times_s, present = times_s[order], changes[order].cumsum()[:-1]
        seen_s, period = np.diff(self._observed.until(times_s)), self._holding(times_s[:-1])
        most, unknown = np.zeros(len(self.observed_s), int), self.observed_s < _TICK_S
        np.maximum.at(most, period, present * (seen_s > 0))
        mean = np.bincount(period, present * seen_s, len(most)) / np.where(unknown, np.nan, self.observed_s)
        return {"mean_present": mean, "most_present": pd.arrays.IntegerArray(most, unknown)}

    def _holding(self, times_s: np.ndarray) -> np.ndarray:
        return (np.searchsorted(self.edges_s, times_s, "right") - 1).clip(0, len(self.observed_s) - 1)

    def _edges(self) -> np.ndarray:
        """Wherever the local time is a whole period, so an hour that the clocks repeat comes twice."""
        step_s, end_s = math.gcd(self.period_s, _OFFSET_STEP_S), max(self._observed.end_s - _TICK_S, _TICK_S)
        edges_s = np.arange(-2 * self.period_s, end_s + 3 * self.period_s, step_s) - self.phase_s(step_s)
        times = self.times(edges_s)
        local_s = (60 * times.minute + times.second).to_numpy() if self._origin else edges_s
        edges_s = edges_s[local_s % self.period_s == 0]
        return edges_s[np.searchsorted(edges_s, 0, "right") - 1 : np.searchsorted(edges_s, end_s) + 1]

"""Bar charts of a table over time: period by period or, for several days, by day and by time of day."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rgbdgpu.analytics.periods import HOUR_S, dates
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.report import words
from rgbdgpu.analytics.report.days import whole_dates
from rgbdgpu.analytics.store import Store

_MOST_BARS, _MOST_DAYS, _MOST_LABELS, _CALENDAR_DAYS = 48, 92, 8, 42
_WHOLE, _MOSTLY_WHOLE, _NEARLY = 0.995, 0.97, 0.9
_PRESENCE = ["most_present", "mean_present"]
_SERIES = {"most_present": "most at once", "mean_present": "average"}

Row = dict[Any, Any]


class Slot(NamedTuple):
    label: list[str]
    """Line by line."""
    hint: str
    values: list[float]
    state: str
    """ "whole", "partly" or "unknown"."""


class Chart(NamedTuple):
    title: str
    series: list[str]
    slots: list[Slot]
    ticks: list[float]
    """From 0 to the top."""
    label_every: int


def charts(place: Place | Store, table: pd.DataFrame, series: list[str]) -> list[Chart]:
    """`table` has a row for each of the place's periods."""
    table = _with_lengths(place, table)
    if _is_short(place, table):
        return [_along(table, series, place.periods.period_s, dates(table["start"]).nunique() > 1)]
    return [_by_day(table, series, whole_dates(place, table)), _average_day(_hours(table, series), series)]


def presence_chart(place: Place | Store, table: pd.DataFrame) -> Chart:
    """How many were there: period by period or, for several days, on an average one."""
    if _is_short(place, table):
        return charts(place, table, _PRESENCE)[0]
    return _average_day(_hours(_with_lengths(place, table), _PRESENCE), _PRESENCE)


def calendar(place: Place | Store, table: pd.DataFrame, column: str) -> dict[str, Any] | None:
    """A count by day and hour, for the latest weeks. A repeated hour holds both, and a skipped one is None."""
    date = dates(table["start"])
    if len(days := date.unique()) < 2 or not place.observed.total_s:
        return None
    table, shown = _with_lengths(place, table), days[-_CALENDAR_DAYS:]
    table, date = table[date.isin(shown)], date[date.isin(shown)]
    cells = _merged(table, [date, table["start"].dt.hour], [column])
    known = [hour for _, hour in cells.index[cells[column].notna()]]
    hours = range(min(known, default=0), max(known, default=-1) + 1)
    slots = {
        key: _slot([], f"{row['start']:%H}:00", row, [column], row["share"] >= _WHOLE)
        for key, row in cells.to_dict("index").items()
    }
    rows = {}
    for day in shown:
        in_span = [hour for own, hour in cells.index if own == day]
        off = Slot([], "not observed", [], "unknown")
        is_edge = day in (days[0], days[-1])
        absent = {hour: off for hour in hours if is_edge and not min(in_span) < hour < max(in_span)}
        rows[words.day(pd.Timestamp(day))] = [slots.get((day, hour), absent.get(hour)) for hour in hours]
    most = max([1, *(value for slot in slots.values() for value in slot.values)])
    return {"hours": hours, "days": rows, "most": most, "all": len(shown) == len(days)}


def _is_short(place: Place | Store, table: pd.DataFrame) -> bool:
    return place.periods.zone is None or np.ptp(table["start_s"]) < _MOST_BARS * HOUR_S


def _with_lengths(place: Place | Store, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(length_s=np.diff(place.periods.edges_s))


def _along(table: pd.DataFrame, series: list[str], period_s: int, with_dates: bool) -> Chart:
    joined = math.ceil(len(table) / (_MOST_BARS + 2))
    period_s, slots = joined * period_s, []
    for row in _merged(table, np.arange(len(table)) // joined, series).to_dict("records"):
        start = row["start"]
        time = words.moment(start, row["start_s"], period_s)
        when = f"{words.day(start)}, {time} {start:%Z}" if pd.notna(start) else f"from {time}"
        label = [time, words.day(start)] if with_dates else [time]
        slots.append(_slot(label, when, row, series, row["share"] >= _WHOLE))
    return _chart(f"by {words.period(period_s)}", series, slots)


def _by_day(table: pd.DataFrame, series: list[str], whole: set[str]) -> Chart:
    date, slots = dates(table["start"]), []
    if np.ptp(table["start_s"]) <= _MOST_DAYS * 24 * HOUR_S:
        for key, row in _merged(table, date, series).to_dict("index").items():
            start = row["start"]
            slots.append(_slot([f"{start.day} {start:%b}", f"{start:%a}"], words.day(start), row, series, key in whole))
        return _chart("by day", series, slots)
    # A month is whole if all its days are, but for weekdays on which the camera is never on.
    weekdays = set(table["start"].dt.day_of_week[table["observed_s"] > 0])
    for key, row in _merged(table, date.str[: len("YYYY-MM")], series).to_dict("index").items():
        start = row["start"]
        days = pd.date_range(f"{key}-01", periods=start.days_in_month)
        is_whole = whole.issuperset(days[days.day_of_week.isin(weekdays)].strftime("%Y-%m-%d"))
        slots.append(_slot([f"{start:%b}", f"{start:%Y}"], f"{start:%b %Y}", row, series, is_whole))
    return _chart("by month", series, slots)


def _average_day(hours: pd.DataFrame, series: list[str]) -> Chart:
    """Each hour's mean is over the days on which that hour was observed best, so that no outage lowers it."""
    hours = hours[hours["share"] > 0].assign(of_day=lambda hours: hours["start"].dt.hour)
    well = hours[hours["share"] >= _NEARLY * hours.groupby("of_day")["share"].transform("max")]
    means = well.groupby("of_day")[[*series, "observed_s", "share"]].mean()
    means = means.reindex(range(min(means.index, default=0), max(means.index, default=23) + 1))
    slots = [
        _slot([f"{hour:02}:00"], f"{hour:02}:00", row, series, row["share"] >= _MOSTLY_WHOLE)
        for hour, row in means.to_dict("index").items()
    ]
    return _chart("by hour, on an average day", series, slots)


def _hours(table: pd.DataFrame, series: list[str]) -> pd.DataFrame:
    hour = table["start"].dt.hour
    return _merged(
        table, ((hour != hour.shift()) | (table["start"].dt.minute + table["start"].dt.second == 0)).cumsum(), series
    )


def _merged(table: pd.DataFrame, keys: Any, series: list[str]) -> pd.DataFrame:
    if "mean_present" in series:
        table = table.assign(mean_present=table["mean_present"] * table["observed_s"])
    groups = table.astype(dict.fromkeys(series, float)).groupby(keys, sort=False)
    rows = groups[["observed_s", "length_s", *series]].sum(min_count=1)
    rows = rows.assign(start=groups["start"].first(), start_s=groups["start_s"].first())
    if "mean_present" in series:
        rows["mean_present"] /= rows["observed_s"]
        rows["most_present"] = groups["most_present"].max()
    return rows.assign(share=rows["observed_s"] / rows["length_s"])


def _slot(label: list[str], when: str, row: Row, series: list[str], whole: bool) -> Slot:
    values = [row[name] for name in series]
    if not all(map(math.isfinite, values)):
        return Slot(label, f"{when}: not observed", [], "unknown")
    hint = f"{when}: " + ", ".join(f"{words.number(row[name])} {_SERIES.get(name, name)}" for name in series)
    if whole:
        return Slot(label, hint, values, "whole")
    return Slot(label, f"{hint}; partly observed, for {words.duration(row['observed_s'])}", values, "partly")


def _chart(title: str, series: list[str], slots: list[Slot]) -> Chart:
    most = max([1, *(value for slot in slots for value in slot.values)])
    step = next(step for power in range(12) for unit in (1, 2, 5) if 4 * (step := unit * 10**power) >= most)
    ticks = [step * count for count in range(math.ceil(most / step) + 1)]
    every = math.ceil(len(slots) / _MOST_LABELS) or 1
    return Chart(title, [_SERIES.get(name, name) for name in series], slots, ticks, every)

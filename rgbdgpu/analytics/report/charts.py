"""Bar charts of a table over time: period by period or, for several days, by day and by time of day."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rgbdgpu.analytics.periods import HOUR_S
from rgbdgpu.analytics.report import words

_MOST_BARS, _MOST_DAYS, _MOST_LABELS, _CALENDAR_DAYS = 48, 92, 8, 42
_WHOLE, _WHOLE_DAY, _NEARLY = 0.995, 0.97, 0.9
_SERIES = {"people": "people", "in": "in", "out": "out", "most_present": "most at once", "mean_present": "average"}


class Slot(NamedTuple):
    label: str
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


def charts(table: pd.DataFrame, series: list[str], period_s: int) -> list[Chart]:
    table = table.assign(length_s=period_s)
    if not spans_days(table):
        return [_along(table, series, period_s)]
    return [_by_day(table, series), _average_day(_hours(table, series), series)]


def spans_days(table: pd.DataFrame) -> bool:
    return bool(table["start"].notna().all() and np.ptp(table["start_s"]) >= _MOST_BARS * HOUR_S)


def calendar(footfall: pd.DataFrame, period_s: int) -> dict[str, Any]:
    """People by day and hour, for the latest weeks."""
    hours = _hours(footfall.assign(length_s=period_s), ["people"])
    dates, of_day = hours["start"].dt.date, hours["start"].dt.hour
    shown = dates.isin(dates.unique()[-_CALENDAR_DAYS:])
    known = of_day[shown & hours["people"].notna()]
    columns = range(known.min(), known.max() + 1) if len(known) else range(0)
    rows = {}
    for _, day in hours[shown].groupby(dates):
        cells = _merged(day, day["start"].dt.hour, ["people"]).reindex(columns)
        slots = [_slot(f"{hour:02}:00", "", row, ["people"], row["share"] >= _WHOLE) for hour, row in cells.iterrows()]
        rows[words.day(day["start"].iloc[0])] = slots
    most = max([1, *(slot.values[0] for slots in rows.values() for slot in slots if slot.values)])
    return {"hours": columns, "days": rows, "most": most, "all": shown.all()}


def _along(table: pd.DataFrame, series: list[str], period_s: int) -> Chart:
    joined = math.ceil(len(table) / (_MOST_BARS + 2))
    period_s, slots = joined * period_s, []
    for _, row in _merged(table, np.arange(len(table)) // joined, series).iterrows():
        label = words.moment(row["start"], row["start_s"], period_s)
        when = f"{words.day(row['start'])}, {label} {row['start']:%Z}" if pd.notna(row["start"]) else f"from {label}"
        slots.append(_slot(label, when, row, series, row["share"] >= _WHOLE))
    return _chart(f"by {words.period(period_s)}", series, slots)


def _by_day(table: pd.DataFrame, series: list[str]) -> Chart:
    """Shops close at night, so a day is whole if it was observed for as long as most are."""
    monthly = np.ptp(table["start_s"]) > _MOST_DAYS * 24 * HOUR_S
    rows = _merged(table, table["start"].dt.strftime("%Y-%m" if monthly else "%Y-%m-%d"), series)
    usual_s, slots = rows["observed_s"][rows["observed_s"] > 0].median(), []
    for _, row in rows.iterrows():
        start, whole = row["start"], row["observed_s"] >= (_NEARLY if monthly else _WHOLE_DAY) * usual_s
        label, when = (f"{start:%b %Y}",) * 2 if monthly else (f"{start.day} {start:%b}", words.day(start))
        slots.append(_slot(label, when, row, series, whole))
    unit = "month" if monthly else "day"
    return _chart(f"by {unit} (a usual {unit} was observed for {words.duration(usual_s)})", series, slots)


def _average_day(hours: pd.DataFrame, series: list[str]) -> Chart:
    """Each hour's mean is over the days on which that hour was observed best, so that no outage lowers it."""
    of_day = hours["start"].dt.hour
    well = (hours["share"] > 0) & (hours["share"] >= _NEARLY * hours.groupby(of_day)["share"].transform("max"))
    means = hours[well].groupby(of_day)[[*series, "observed_s", "share"]].mean()
    means = means.reindex(range(means.index.min(), means.index.max() + 1)) if len(means) else means
    slots = [_slot(f"{h:02}:00", f"{h:02}:00", row, series, row["share"] >= _WHOLE_DAY) for h, row in means.iterrows()]
    return _chart("by hour, on an average day", series, slots)


def _hours(table: pd.DataFrame, series: list[str]) -> pd.DataFrame:
    return _merged(table, table["start"].dt.strftime("%Y-%m-%d %H %z"), series)


def _merged(table: pd.DataFrame, keys: Any, series: list[str]) -> pd.DataFrame:
    if "mean_present" in series:
        table = table.assign(mean_present=table["mean_present"] * table["observed_s"])
    groups = table.astype(dict.fromkeys(series, float)).groupby(np.asarray(keys), sort=False)
    rows = groups[["start", "start_s"]].first().join(groups[["observed_s", "length_s", *series]].sum(min_count=1))
    if "mean_present" in series:
        rows["mean_present"] /= rows["observed_s"]
        rows["most_present"] = groups["most_present"].max()
    return rows.assign(share=rows["observed_s"] / rows["length_s"])


def _slot(label: str, when: str, row: pd.Series, series: list[str], whole: Any) -> Slot:
    if row[series].isna().any():
        return Slot(label, f"{when or label}: not observed", [], "unknown")
    hint = f"{when or label}: " + ", ".join(f"{words.number(row[name])} {_SERIES[name]}" for name in series)
    hint += "" if whole else f"; partly observed, for {words.duration(row['observed_s'])}"
    return Slot(label, hint, row[series].tolist(), "whole" if whole else "partly")


def _chart(title: str, series: list[str], slots: list[Slot]) -> Chart:
    most = max([1, *(value for slot in slots for value in slot.values)])
    step = next(step for power in range(12) for unit in (1, 2, 5) if 4 * (step := unit * 10**power) >= most)
    ticks = [step * count for count in range(math.ceil(most / step) + 1)]
    every = math.ceil(len(slots) / _MOST_LABELS) or 1
    return Chart(title, [_SERIES[name] for name in series], slots, ticks, every)

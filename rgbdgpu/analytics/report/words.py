"""Numbers and times as people say them."""

from datetime import timedelta, timezone
from typing import Any

import pandas as pd

from rgbdgpu.analytics.periods import HOUR_S
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.store import Store

UNKNOWN = "unknown"


def number(value: Any) -> str:
    if pd.isna(value):
        return UNKNOWN
    return f"{value:,.0f}" if value >= 10 or value == round(value) else f"{value:.{1 if value >= 1 else 2}f}"


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def duration(time_s: float) -> str:
    if pd.isna(time_s):
        return UNKNOWN
    if time_s < 59.5:
        return f"{round(time_s, 1 if time_s < 10 else 0):g} s"
    whole, part, units = *divmod(round(time_s), 60), ("min", "s")
    if whole >= 60:
        whole, part, units = *divmod(round(time_s / 60), 60), ("h", "min")
    return f"{whole:,} {units[0]} {part} {units[1]}" if part > 0 and whole < 100 else f"{whole:,} {units[0]}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(round(100 * share), int(share > 1e-9)), 99 + (share > 1 - 1e-6))}%"


def rate(share: Any) -> str:
    return UNKNOWN if pd.isna(share) else f"{share:.1%}"


def change(share: Any) -> str:
    return UNKNOWN if pd.isna(share) else f"{share:+.1%}".replace("-", "\N{MINUS SIGN}")


def signed(count: int) -> str:
    return f"{count:+,}".replace("-", "\N{MINUS SIGN}") if count else "0"


def money(amount: Any) -> str:
    return UNKNOWN if pd.isna(amount) else f"{amount:,.2f}"


def dash(text: str) -> str:
    """For a table's cell."""
    return "\N{EN DASH}" if text == UNKNOWN else text


def period(period_s: int) -> str:
    return {1: "second", 60: "minute", HOUR_S: "hour"}.get(period_s) or duration(period_s)


def day(time: pd.Timestamp, with_year: bool = False) -> str:
    return f"{time:%a} {time.day} {time:%b}" + (f" {time.year}" if with_year else "")


def moment(time: pd.Timestamp, time_s: float, period_s: int) -> str:
    """On the wall clock, or else from the start."""
    if pd.notna(time):
        return f"{time:%H:%M:%S}" if period_s % 60 else f"{time:%H:%M}"
    if period_s % HOUR_S == 0:
        return f"{time_s / HOUR_S:.0f} h"
    return f"{time_s / 60:.0f} min" if period_s % 60 == 0 else f"{time_s:.0f} s"


def span(place: Place | Store) -> str:
    first, last = place.periods.times(pd.Series([0, place.observed.end_s]))
    if pd.isna(first):
        return f"{duration(place.observed.end_s)} of recording"
    start, end = (moment(time, 0, place.periods.period_s) for time in (first, last))
    end = end if last.date() == first.date() else f"{day(last)} {last.year}, {end}"
    return f"{day(first)} {first.year}, {start} to {end}"


def between(place: Place | Store, from_s: float, until_s: float) -> str:
    """With seconds if it is brief, and with the zone's names if the clocks changed."""
    if place.periods.zone is None:
        return f"{duration(from_s)} to {duration(until_s)} from the start"
    brief = until_s - from_s < 600
    start, end = place.periods.times(pd.Series([from_s, until_s]) + (0.5 if brief else 30))  # To the nearest.
    form = ("%H:%M:%S" if brief else "%H:%M") + ("" if start.utcoffset() == end.utcoffset() else " %Z")
    end_day = "" if end.date() == start.date() else f"{day(end, end.year != start.year)}, "
    return f"{day(start, end.year != start.year)}, {start:{form}} to {end_day}{end:{form}}"


def site(place: Place, with_path: bool) -> str:
    """Which one was counted with."""
    *others, last = dict.fromkeys(run.applied.source.said(with_path) for run in place.summaries)
    return f"{last}; earlier runs have their own, with the same zones and lines" if others else last


def clock(place: Place | Store) -> str:
    """What the hours are."""
    places = place.places if isinstance(place, Store) else [place]
    if (zone := place.periods.zone) is None:
        joined = ", with the runs laid end to end" if any(len(own.summaries) > 1 for own in places) else ""
        return f"The time of day was not recorded, so times count from the start{joined}."
    if any(own.site.time_zone for own in places):
        return f"Times are local, in {zone}."
    offset = timezone(zone.utcoffset(place.start_time) or timedelta())
    return f"Times are in {offset} and may not be local, since the site states no time zone."

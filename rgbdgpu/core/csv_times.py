"""Dates and times in a CSV file's cells, as people and spreadsheets write them. What is in doubt is refused."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, tzinfo

import numpy as np
import pandas as pd

from rgbdgpu.core.csv_cells import CsvFault, numbers, refuse

TIME_COLUMNS = {
    "time": ("time_?stamp", "date_?(and_)?time", "time_(of_day|s|sec|seconds|local|h+_mm(_ss)?)", r"\w+_(time|at)"),
    "date": ("day", r"\w+_date"),
}
"""The aliases for `csv_cells`, which should require "time|date"."""

_DAY_S = 86400
_SERIAL_DAYS, _SERIAL_OF_1970 = (36526, 73051), 25569  # A spreadsheet's numbers for the years 2000 to 2099.
_UNIX_S = (946_684_800, 4_102_444_800)
_CLOCK = (
    r"(?P<hour>\d\d?)(?:(?:[:h]|\.(?=\d\d(?:\.\d\d)?(?:$|[^\d.])))(?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m))"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<zone>[a-z]{1,5})?? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_STAMP = re.compile(rf"(?:(?P<day>.*?\d{{2}}.*?\d\.?)(?:t|,? (?:at |- )?|_))?(?:{_CLOCK})")
_NO_PART_OF_A_DATE = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b"
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%Y %b %d")
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"))
_EXAMPLE = "write it as 2026-03-02 14:05:30"


def wall_times(cells: pd.DataFrame, zone: tzinfo, days: Collection[date] = ()) -> pd.Series:
    """The instants in the columns `time` and `date`, or in either. Those that state no offset are local to `zone`.

    `days` are the dates that the file should be about. If it is so in just one of the two orders of day and month, then
    that is its order. If there is only one day, then the file need not name it.
    """
    text = _joined(cells)
    if text.empty:
        return pd.Series([], text.index, pd.DatetimeTZDtype("ms", zone))
    number = numbers(text)
    for per_s in (1, 1000):
        if (number / per_s).between(*_UNIX_S).all():
            return _as_times(number / per_s, zone)
    if number.between(*_SERIAL_DAYS).all():
        refuse(text, pd.Series((number % 1 == 0).all(), text.index), f"that is a day with no time; {_EXAMPLE}")
        return _as_times(_localised(((number - _SERIAL_OF_1970) * _DAY_S).round(3), None, zone, text), zone)

    parts = _parts(text)
    clock_s = _clock_s(parts)
    refuse(text, clock_s.isna(), f"that is no date with a time of day; {_EXAMPLE}")
    if len(days) == 1 and parts["day"].isna().all():
        parts["day"] = next(iter(days)).isoformat()
    refuse(text, parts["day"].isna(), f"its date is missing; {_EXAMPLE}, or add a column named date")
    local_s = _days_since_1970(parts["day"], text, days) * _DAY_S + clock_s

    is_utc, sign = parts["zone"].isin(["z", "utc", "gmt"]), parts["sign"].map({"+": 1, "-": -1}).astype(float)
    offset_s = sign * (3600 * parts["hours"].astype(float) + 60 * parts["minutes"].astype(float).fillna(0))
    refuse(text, offset_s.abs() > 14 * 3600, "no time zone has that offset")
    since_1970_s = local_s - offset_s.mask(is_utc & offset_s.isna(), 0)
    local = since_1970_s.isna()
    since_1970_s[local] = _localised(local_s[local], parts["zone"][local], zone, text)
    return _as_times(since_1970_s, zone)


def durations_s(cells: pd.Series, colon_s: int = 1) -> pd.Series:
    """From 83.5, 83.5 s, 1:23.5 or 0:01:23.5; NaN from anything else. With `colon_s` 60, 1:23 is hours and minutes."""
    parts = cells.str.extract(r"^(?:(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)$").apply(numbers)
    clock_s = (3600 * parts[0].fillna(0) + 60 * parts[1] + parts[2]) * np.where(parts[0].isna(), colon_s, 1)
    return clock_s.fillna(numbers(cells.str.replace(r"\s*(s|sec|seconds)$", "", regex=True)))


def _joined(cells: pd.DataFrame) -> pd.Series:
    """One text for each row. A time that has a date of its own keeps it."""
    columns = [
        cells[name].str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
        for name in ("date", "time")
        if name in cells
    ]
    if len(columns) == 1 or (columns[1] == "").all():
        return columns[0]
    day, time = columns
    # People write a date once, above that day's rows. A spreadsheet may add midnight to it.
    day = day.mask(day == "").ffill().fillna("").str.replace(r"(?i)[ t](0?0:00(:00)?|12:00(:00)? am)$", "", regex=True)
    share = numbers(time).where(lambda number: number.between(0, 1))
    if share.notna().all():
        time = pd.to_datetime((share * _DAY_S).round(3), unit="s").dt.strftime("%H:%M:%S.%f").astype(time.dtype)
    has_date = _parts(time)["day"].notna() | numbers(time).notna()
    return time.where(has_date | (time == ""), (day + " " + time).str.strip()).rename("time")


def _parts(text: pd.Series) -> pd.DataFrame:
    """The groups of `_STAMP`."""
    blank = (None,) * _STAMP.groups
    matches = (_STAMP.fullmatch(cell[:100].lower()) for cell in text.tolist())
    return pd.DataFrame(
        [match.groups() if match else blank for match in matches], text.index, list(_STAMP.groupindex), object
    )


def _clock_s(parts: pd.DataFrame) -> pd.Series:
    hour, minute = parts["hour"].astype(float), parts["minute"].astype(float).fillna(0)
    second = parts["second"].fillna("0").str.replace(",", ".").astype(float)
    in_halves = parts["half"].notna()
    clock_s = 3600 * hour.mask(in_halves, hour % 12 + 12 * (parts["half"] == "p")) + 60 * minute + second
    return clock_s.where((minute < 60) & (second < 60) & (clock_s <= _DAY_S) & ~(in_halves & (hour > 12)))


def _days_since_1970(written: pd.Series, text: pd.Series, expected: Collection[date]) -> pd.Series:
    """One order of day and month holds for the file. With points, as in 02.03.2026, the day is first if it can be."""
    readings = [{own: _date(own, order) for own in written.unique()} for order in _ORDERS]
    unread = [written.map(reading).isna() for reading in readings]
    refuse(text, unread[0] & unread[1], f"that is no date; {_EXAMPLE}")
    possible = [reading for reading, faulty in zip(readings, unread, strict=True) if not faulty.any()]
    if not possible:
        raise CsvFault(
            f"line {unread[1].idxmax()} has the day before the month, and line {unread[0].idxmax()} has it after; "
            "write all dates as 2026-03-02"
        )
    if len(possible) == 2:
        doubtful = written.map(readings[0]) != written.map(readings[1])
        doubtful &= ~written.str.contains(r"\d\. ?\d+\.")
        fitting = [reading for reading in readings if set(reading.values()) <= set(expected)]
        if doubtful.any() and len(fitting) == 1:
            possible = fitting
        else:
            refuse(text, doubtful, "the day or the month may come first; write dates as 2026-03-02")
    return written.map({own: (day - date(1970, 1, 1)).days for own, day in possible[0].items() if day}).astype(float)


def _date(written: str, order: tuple[str, ...]) -> date | None:
    if re.fullmatch(r"\d{5}", written) and _SERIAL_DAYS[0] <= int(written) <= _SERIAL_DAYS[1]:
        return date.fromordinal(date(1970, 1, 1).toordinal() + int(written) - _SERIAL_OF_1970)
    written = re.sub(r"^(20\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", re.sub(_NO_PART_OF_A_DATE, "", written))
    words = " ".join(word if word.isdigit() else word[:3] for word in re.findall(r"\d+|[^\W\d_]+", written))
    for form in (*_PLAIN_DATES, *order):
        with suppress(ValueError):
            if 1970 <= (day := datetime.strptime(words, form).date()).year < 2200:
                return day
    return None


def _localised(local_s: pd.Series, named: pd.Series | None, zone: tzinfo, text: pd.Series) -> pd.Series:
    """Seconds since 1970. In the hour that the clocks repeat, the order or a name such as CEST tells which it is."""
    clock = pd.DatetimeIndex(np.rint(1000 * local_s.to_numpy()).astype("datetime64[ms]"))
    both = [clock.tz_localize(zone, np.full(len(clock), summer), "NaT") for summer in (True, False)]
    refuse(
        text, pd.Series(both[0].isna(), local_s.index), f"the clocks of {zone} skip that time; is that the file's zone?"
    )
    first, second = (pd.Series(times.as_unit("ms").asi8 / 1000, local_s.index) for times in both)
    if named is not None and named.notna().any():
        fits = [named.isna() | (named == times.strftime("%Z").str.lower()) for times in both]
        refuse(text, ~fits[0] & ~fits[1], f"that is not the time of {zone}; give the offset instead, as in 14:05+01:00")
        first, second = first.where(fits[0], second), second.where(fits[1], first)
    first, second = np.minimum(first, second), np.maximum(first, second)
    rising = np.sign(local_s.diff()).sum() >= 0
    for _, twice in local_s[first != second].groupby(local_s // _DAY_S):
        turns = (twice if rising else twice[::-1]).diff() < 0
        remedy = f"the clocks of {zone} show that time twice; add its offset, as in 02:30+01:00"
        refuse(text, pd.Series(turns.sum() != 1, twice.index), remedy)
        later = turns.index[turns.cumsum() > 0]
        first[later] = second[later]
    return first


def _as_times(since_1970_s: pd.Series, zone: tzinfo) -> pd.Series:
    times = pd.DatetimeIndex(np.rint(1000 * since_1970_s.to_numpy()).astype("datetime64[ms]"), tz="UTC")
    return pd.Series(times.tz_convert(zone), since_1970_s.index, name="time")

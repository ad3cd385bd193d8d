"""Each day's figures, and the times at which the camera was off, as the rows of the page's tables."""

from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from rgbdgpu.analytics.downtime import BETWEEN_RUNS, TOLERATED_S, tolerated_s
from rgbdgpu.analytics.periods import dates
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.report import words
from rgbdgpu.analytics.store import Store

_LINES_A_TABLE = 2
"""More do not fit a phone."""
_MOST_OFF_ROWS, _MOST_USUAL_ROWS = 40, 7
_CAUSES = {
    BETWEEN_RUNS: "nothing was recorded between two runs",
    "outage": "the camera was out",
    "dropped": "frames were dropped",
    "knocked": "the camera was knocked out of place",
    "blocked": "the camera's view was blocked",
    "contradicted": "the people in view contradicted the camera's calibration",
    "missing": "nothing was recorded",
    "ended": "the recording broke off",
    "clock": "the camera's clock jumped",
}


class Figure(NamedTuple):
    value: Any
    is_whole: bool


class Day(NamedTuple):
    label: str
    observed_s: float
    """0 for one or more days of which nothing is known."""
    figures: list[Figure]


class DayTable(NamedTuple):
    has_people: bool
    lines: list[str]
    days: list[Day]
    totals: list[Any]

    @property
    def is_whole(self) -> bool:
        return all(figure.is_whole for day in self.days for figure in day.figures)


class Off(NamedTuple):
    when: str
    duration_s: float
    cause: str
    is_usual: bool


def whole_dates(place: Place | Store, table: pd.DataFrame) -> set[str]:
    """Of a table over time. A line or a zone may have been observed for less of a day than the place."""
    less_s = (place.periods.observed_s - table["observed_s"]).groupby(dates(table["start"])).sum()
    seen_s = table["observed_s"].groupby(dates(table["start"])).sum()
    return place.usual_hours.whole - set(less_s.index[less_s > tolerated_s(seen_s)])


def day_tables(place: Place) -> list[DayTable]:
    if len(place.days) < 2:
        return []
    tables = []
    for first in range(0, max(len(place.lines), 1), _LINES_A_TABLE):
        lines = place.lines[first : first + _LINES_A_TABLE]
        columns = [] if first else [(place.days["people"], place.usual_hours.whole)]
        for line in lines:
            whole = whole_dates(place, place.line_counts[place.line_counts["line"] == line])
            columns += [(place.line_days[way][place.line_days["line"] == line], whole) for way in ("in", "out")]
        totals = [values.sum(min_count=1) for values, _ in columns]
        tables.append(DayTable(not first, lines, _days(place, columns), totals))
    return tables


def _days(place: Place, columns: list[tuple[pd.Series, set[str]]]) -> list[Day]:
    """Days in a row of which nothing is known share one."""
    date, observed_s = place.days["date"].tolist(), place.days["observed_s"].tolist()
    labels, days = [words.day(pd.Timestamp(own), date[0][:4] != date[-1][:4]) for own in date], []
    for known, group in groupby(range(len(date)), place.days["people"].notna().tolist().__getitem__):
        rows = list(group)
        if known:
            days += [
                Day(labels[row], observed_s[row], [Figure(own.iloc[row], date[row] in whole) for own, whole in columns])
                for row in rows
            ]
        else:
            days.append(Day(" to ".join(dict.fromkeys([labels[rows[0]], labels[rows[-1]]])), 0, []))
    return days


def unusual(place: Place) -> pd.DataFrame:
    """The downtime in hours at which the camera is usually on. Nobody starts it on the very same minute each day."""
    off, days = place.downtime, place.days[place.days["observed_s"] > 0]
    if len(days) < 3 and not place.usual_hours.whole.issuperset(days["date"]):
        return off  # Two unlike days do not say what is usual.
    least_s = min(TOLERATED_S, days["observed_s"].median() / 2)
    return off[off["missed_s"] >= (off["duration_s"] / 2).clip(upper=least_s)]


def off_rows(place: Place) -> list[Off]:
    """In order of time. If there are too many, those that missed the most."""
    off = place.downtime.assign(is_usual=~place.downtime.index.isin(unusual(place).index))
    if len(off) > _MOST_OFF_ROWS or off["is_usual"].sum() > _MOST_USUAL_ROWS:
        off = off[~off["is_usual"]].nlargest(_MOST_OFF_ROWS, "missed_s").sort_index()
    return [
        Off(
            words.between(place, row["start_s"], row["start_s"] + row["duration_s"]),
            row["duration_s"],
            "outside the usual hours" if row["is_usual"] else cause(row["cause"]),
            row["is_usual"],
        )
        for row in off.to_dict("records")
    ]


def unlisted(place: Place) -> str:
    """What `off_rows` leaves out, in a sentence or two."""
    missed, listed = unusual(place), off_rows(place)
    usual, sentences = place.downtime.drop(missed.index), []
    if more := len(missed) - sum(not off.is_usual for off in listed):
        sentences.append(f"It was off {words.counted(more, 'more time')} in its usual hours, each time for less.")
    if len(usual) and not any(off.is_usual for off in listed):
        middle = usual.sort_values("duration_s").iloc[len(usual) // 2]
        sentences.append(
            f"It was off {words.counted(len(usual), 'time')} outside its usual hours,"
            f" typically from {middle['start']:%H:%M} to {middle['end']:%H:%M}."
        )
    return " ".join(sentences)


def cause(kind: str) -> str:
    return _CAUSES.get(kind, "images could not be read")

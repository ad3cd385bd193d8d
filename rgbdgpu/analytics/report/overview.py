"""What a manager reads first: a store's headline figures, and the rows of its tables."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from rgbdgpu.analytics.periods import HOUR_S, Periods
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.report import words
from rgbdgpu.analytics.report.words import counted, duration, number
from rgbdgpu.analytics.store import Store, with_rates

_LATEST_DAYS, _LATEST_WEEKS = 7, 8
Row = dict[Any, Any]


class Tile(NamedTuple):
    title: str
    figure: str
    detail: str
    name: str = ""
    """The user's own, which ends the title."""


def store_tiles(store: Store) -> Iterator[Tile]:
    """One camera without doors leads with the people that it saw."""
    totals, is_alone = store.totals, len(store.places) == 1
    seen = list(place_tiles(store.places[0])) if is_alone and not store.doors else []
    yield from seen[:1]
    if store.doors:
        yield Tile("Visitors", number(totals["visitors"]), f"in {duration(totals['observed_s'])} observed")
    if store.receipts:
        sales = counted(totals["sales"], "sale") if pd.notna(totals["sales"]) else "no sales are known"
        yield Tile("Conversion", words.rate(totals["conversion"]), sales)
    if any(place.site.queues for place in store.places):
        served = f"{number(totals['served'])} served, {number(totals['abandoned'])} gave up"
        yield Tile("Average wait", duration(totals["mean_wait_s"]), served)
    if store.doors:
        periods = store.hours if store.observed.end_s > HOUR_S else store.periods
        yield from _busiest(store.counted(periods), "visitors", periods, "visitor", "visitors")
    if week := latest_week(store):
        compared = f"over {duration(week['compared_s'])} of the week from {_day(week['date'])}"
        yield Tile("Week on week", words.change(week["change"]), compared)
    if store.doors and pd.notna(totals["most_present"]):
        visit = f"a visit takes {duration(totals['mean_visit_s'])}" if pd.notna(totals["mean_visit_s"]) else "at once"
        yield Tile("Most inside", number(totals["most_present"]), visit)
    yield from seen[1:]


def place_tiles(place: Place) -> Iterator[Tile]:
    footfall, people, observed_s = place.footfall, place.customers, place.observed.total_s
    yield Tile("People seen", number(footfall["people"].sum(min_count=1)), f"in {duration(observed_s)} observed")
    for row in place.counts.to_dict("records")[:2]:
        yield Tile("In at ", number(row["in"]), f"{number(row['out'])} out", row["line"])
    yield from _busiest(footfall, "people", place.periods, "person", "people")
    if len(people):
        yield Tile("Time in view", duration((people["leave_s"] - people["enter_s"]).median()), "the median")
    mean = (footfall["mean_present"] * footfall["observed_s"]).sum(min_count=1) / (observed_s or 1)
    yield Tile("Most at once", number(footfall["most_present"].max()), f"{number(mean)} on average")


def latest_week(store: Store) -> Row | None:
    weeks = store.trends[store.trends["span"] == "week"].dropna(subset="change")
    return weeks.iloc[-1].to_dict() if len(weeks) else None


def trend_rows(store: Store) -> dict[str, list[Row]]:
    """The latest days and weeks, the newest first."""
    return {
        span: [row | {"label": _day(row["date"])} for row in rows.to_dict("records")[: -most - 1 : -1]]
        for span, most in (("day", _LATEST_DAYS), ("week", _LATEST_WEEKS))
        if len(rows := store.trends[store.trends["span"] == span])
    }


def day_rows(store: Store) -> list[Row]:
    """Those that were observed, if the report spans two dates or more."""
    days = store.store_days
    rows = days[days["observed_s"] > 0].to_dict("records") if len(days) > 1 else []
    return [row | {"label": _day(row["date"]), "is_whole": row["date"] in store.usual_hours.whole} for row in rows]


def hour_rows(store: Store) -> list[Row]:
    """Conversion by the hour of the day, over all days with sales."""
    known = store.conversion.dropna(subset="sales")
    hours = known.groupby(known["start"].dt.hour)[["visitors", "groups", "sales", "takings"]].sum(min_count=1)
    hours = with_rates(hours[(hours["visitors"] > 0) | (hours["sales"] > 0)])
    return [row | {"label": f"{hour:02}:00"} for hour, row in hours.to_dict("index").items()]


def _busiest(table: pd.DataFrame, column: str, periods: Periods, one: str, several: str) -> Iterator[Tile]:
    if table[column].sum() and periods.period_s >= 60:
        row = table.loc[table[column].idxmax()].to_dict()
        day = words.day(row["start"]) if pd.notna(row["start"]) else "from the start"
        when = words.moment(row["start"], row["start_s"], periods.period_s)
        yield Tile(f"Busiest {words.period(periods.period_s)}", when, f"{day}: {counted(row[column], one, several)}")


def _day(date: str) -> str:
    return words.day(pd.Timestamp(date))

"""The tables of one store, over all its cameras and rigs. `docs/report-tables.md` lists their columns."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rgbdgpu.analytics import occupancy
from rgbdgpu.analytics.downtime import UsualHours
from rgbdgpu.analytics.observed import LONGEST_BREAK_S, Observed
from rgbdgpu.analytics.pairing import Doors, paired
from rgbdgpu.analytics.periods import HOUR_S, Periods, by_date, dates
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.queues import queue_totals
from rgbdgpu.analytics.sales import store_key
from rgbdgpu.analytics.trends import trends
from rgbdgpu.core.errors import UserError

STORE_TABLES = ("stores", "visitors", "store_days", "conversion", "trends")
_COUNTS = ["visitors", "groups", "children", "exits"]
_FIGURES = ["start_s", "seen_s", "other_end_s", "height_m"]
_CLOCK_ERROR_S = 10.0


def by_store(places: list[Place]) -> list["Store"]:
    """A place whose site names no store is one of its own."""
    grouped: dict[object, list[Place]] = defaultdict(list)
    for place in places:
        grouped[store_key(place.site.store) if place.site.store else place].append(place)
    return [Store(own) for own in grouped.values()]


class Store:
    """Its time is observed while all its doors are. Without doors, it has no visitors."""

    def __init__(self, places: list[Place]) -> None:
        self.places, self.settings = places, places[0].settings
        self.name, self.key = (places[0].site.store or own for own in (places[0].name, places[0].key))
        self.doors = [(place, door) for place in places for door in place.site.doors]
        self.receipts: list[pd.DataFrame] = []
        """Those of each sales file, as `read_sales` gives them."""
        clocked = [place for place in places if place.start_time]
        timed = [place for place in places if place.site.doors] or clocked or places
        self._refuse_unlike_clocks(timed)
        self.start_time = origin = min((place.start_time for place in timed if place.start_time), default=None)
        self._starts_s = {
            place: place.start_time.timestamp() - origin.timestamp() if origin and place.start_time else 0
            for place in timed
        }
        zones = (place.site.time_zone for place in places if place.site.time_zone)
        self.time_zone = zone = next(zones, None)
        self.observed = self._at_all_doors() if self.doors else self._joined({own: own.observed for own in timed})
        self.hours = Periods(self.observed, origin, zone, self.settings.period_s or HOUR_S)
        self.periods = Periods(self.observed, origin, zone, self.settings.period_s)

    def table(self, name: str) -> pd.DataFrame:
        """With the column `store`."""
        return getattr(self, name).assign(store=self.key)

    def counted(self, periods: Periods) -> pd.DataFrame:
        rows = self._crossings
        table = periods.table().assign(**{name: periods.count(rows["start_s"][rows[name]]) for name in _COUNTS})
        if self.looks_reversed:
            table.loc[:, _COUNTS] = None
        return table

    @property
    def totals(self) -> dict[Any, Any]:
        return self.stores.to_dict("records")[0]

    @cached_property
    def usual_hours(self) -> UsualHours:
        return UsualHours(self.observed, self.periods)

    @cached_property
    def visitors(self) -> pd.DataFrame:
        """It has no rows without doors, and nor have the next two."""
        times_s = np.concatenate([[0], *(day.times_s for day in self._known_days.values())])
        inside = np.concatenate([[0], *(day.inside for day in self._known_days.values())])
        table = self.counted(self.periods).assign(**self.periods.level(times_s, np.diff(inside, prepend=0)))
        unknown = [date for date in self._days if date not in self._known_days]
        table.loc[dates(table["start"]).isin(unknown), ["mean_present", "most_present"]] = None
        return table if self.doors else table[:0]

    @cached_property
    def store_days(self) -> pd.DataFrame:
        days = by_date(self.visitors)
        table = days[["observed_s", *_COUNTS]].sum(min_count=1)
        table["imbalance"] = table["visitors"] - table["exits"]
        table["most_present"] = days["most_present"].max()
        table["mean_visit_s"] = pd.Series({date: day.visit_s for date, day in self._known_days.items()}, dtype=float)
        table["mean_visit_s"] = table["mean_visit_s"].where(_have_mostly_left(table["visitors"], table["exits"]))
        sold = by_date(self.conversion)[["sales", "takings"]].sum(min_count=1)
        return with_rates(table.join(sold)).reset_index()

    @cached_property
    def conversion(self) -> pd.DataFrame:
        """By the hour. It has no rows without sales."""
        hours, receipts = self.hours, self._receipts[self._receipts["is_seen"]]
        table = self.counted(hours).drop(columns=["children", "exits"])
        table["sales"] = hours.count(receipts["start_s"][receipts["is_sale"]])
        takings = hours.total(receipts["start_s"], receipts["amount"].fillna(0))
        unpriced = hours.count(receipts["start_s"][receipts["is_sale"] & receipts["amount"].isna()]) > 0
        has_amounts = self._receipts["amount"].notna().any() and not unpriced.any()
        table["takings"] = np.where(table["sales"].notna() & has_amounts, takings, np.nan)
        date = dates(table["start"])
        covered = [date.between(*dates(own["time"].agg(["min", "max"]))) for own in self.receipts]
        table.loc[~np.any([np.zeros(len(table), bool), *covered], axis=0), ["sales", "takings"]] = None
        return with_rates(table if self.receipts else table[:0])

    @cached_property
    def trends(self) -> pd.DataFrame:
        """Of visitors or, for one camera without doors, of the people that it saw."""
        times_s = self._crossings["start_s"][self._crossings["visitors"]]
        if not self.doors and len(self.places) == 1:
            times_s = self.places[0].on_timeline(self.places[0].customers, "enter_s")
        table = trends(times_s.to_numpy(float), self.observed, self.periods)
        table = table.assign(of="visitors" if self.doors else "people")
        return table if (self.doors or len(self.places) == 1) and not self.looks_reversed else table[:0]

    @cached_property
    def stores(self) -> pd.DataFrame:
        """Its one row of totals."""
        sold, visitors = self.conversion.dropna(subset="sales"), self.visitors
        row: dict[str, Any] = {"observed_s": self.observed.total_s, **visitors[_COUNTS].sum(min_count=1)}
        row |= {"most_present": visitors["most_present"].max(), "mean_visit_s": self._mean_visit_s()}
        sums = sold[["visitors", "groups", "sales", "takings"]].sum(min_count=1).to_frame().T
        row |= with_rates(sums).drop(columns=["visitors", "groups"]).iloc[0].to_dict()
        visits = pd.concat([place.queue_visits for place in self.places], ignore_index=True).assign(queue="all")
        queued = queue_totals(visits, ["all"]).iloc[0][["served", "abandoned", "mean_wait_s"]]
        is_known = any(place.queues["served"].notna().any() for place in self.places)
        row |= queued.to_dict() if is_known else dict.fromkeys(queued.index)
        whole = dict.fromkeys([*_COUNTS, "most_present", "sales", "served", "abandoned"], "Int64")
        return pd.DataFrame([{key: np.nan if pd.isna(own) else float(own) for key, own in row.items()}]).astype(whole)

    @cached_property
    def unseen_sales(self) -> int:
        """Those on observed dates that were made while a door was not observed."""
        seen_dates = self.store_days["date"][self.store_days["observed_s"] > 0]
        sales = self._receipts[self._receipts["is_sale"] & ~self._receipts["is_seen"]]
        return int(dates(pd.Series(self.periods.times(sales["start_s"]))).isin(seen_dates).sum())

    @cached_property
    def one_way_days(self) -> int:
        """Those whose entries and exits are too unlike to give an occupancy."""
        return sum(day is None for day in self._days.values())

    @cached_property
    def looks_reversed(self) -> bool:
        """Whether most days begin with people leaving and end with people coming, as if a door pointed outwards."""
        days = [day for day in self._days.values() if day and day.exits]
        return 2 * sum(day.looks_reversed for day in days) > len(days)

    @cached_property
    def _crossings(self) -> pd.DataFrame:
        """Customers' crossings of the doors in observed time, in order, with what each one adds to the counts.

        An entry that is its track's last crossing has `seen_s`, until when they were in view. The two ends of a visit
        that one track follows have each other's time as `other_end_s`.
        """
        tables = [pd.DataFrame(dict.fromkeys(_FIGURES, np.zeros(0)) | dict.fromkeys(_COUNTS, np.zeros(0, bool)))]
        for place in dict(self.doors):
            rows = place.crossings[place.crossings["line"].isin(place.site.doors) & ~place.crossings["staff"]]
            rows = rows.merge(place.people[["run", "track_id", "leave_s", "height_m", "child", "group"]])
            rows = rows.assign(start_s=place.on_timeline(rows, "time_s") + self._starts_s[place])
            came = rows["direction"] == "in"
            stays = came & ~rows.duplicated(["run", "track_id"], keep="last")
            rows["seen_s"] = (rows["start_s"] + rows["leave_s"] - rows["time_s"]).where(stays)
            own = rows.groupby(["run", "track_id"])[["start_s", "direction"]]
            other = own.shift(-1).where(came, own.shift(), axis=0)
            rows["other_end_s"] = other["start_s"].where(other["direction"] != rows["direction"])
            rows["entry"] = rows.groupby(["run", "track_id", "direction"]).cumcount()
            leads = came & ~rows.duplicated(["group", "direction", "entry"])
            tables.append(
                rows[_FIGURES].assign(visitors=came, groups=leads, children=came & rows["child"], exits=~came)
            )
        table = pd.concat(tables).sort_values("start_s", ignore_index=True)
        return table[self.observed.holds(table["start_s"])]

    @cached_property
    def _receipts(self) -> pd.DataFrame:
        """Of all files, with whether the doors were observed then."""
        none = pd.DataFrame({"start_s": [], "amount": [], "is_sale": np.zeros(0, bool)})
        table = pd.concat([none, *(own.assign(start_s=self.periods.seconds(own["time"])) for own in self.receipts)])
        return table.assign(is_seen=self.observed.holds(table["start_s"])).reset_index(drop=True)

    @cached_property
    def _days(self) -> dict[str, occupancy.Day | None]:
        """Each observed date's occupancy. Without a wall clock, all of the time is one day."""
        times_s, seen_s, other_ends_s, heights_m = self._crossings[_FIGURES].to_numpy(float).T
        periods, changes = self.periods.table(), np.where(self._crossings["visitors"], 1, -1)
        periods = periods.assign(end_s=self.periods.edges_s[1:], date=dates(periods["start"]))
        bounds_s = periods[periods["observed_s"] > 0].groupby("date").agg({"start_s": "min", "end_s": "max"})
        days = {}
        for date, start_s, end_s in bounds_s.itertuples():
            own = slice(*np.searchsorted(times_s, [start_s, end_s]))
            from_s, until_s = self.observed.within(start_s, end_s)
            stays = seen_s > until_s - LONGEST_BREAK_S
            day = occupancy.reconciled(times_s[own], changes[own], from_s, until_s, self.observed, stays[own].sum())
            doors = Doors(times_s, changes, heights_m, np.where(stays, np.inf, other_ends_s))
            days[date] = day and paired(day, Doors(*(each[: own.stop] for each in doors)), until_s, self.observed.holds)
        return days

    @cached_property
    def _known_days(self) -> dict[str, occupancy.Day]:
        return {date: day for date, day in self._days.items() if day and not self.looks_reversed}

    def _mean_visit_s(self) -> float:
        days = [day for day in self._known_days.values() if np.isfinite(day.visit_s)]
        if not _have_mostly_left(self._crossings["visitors"].sum(), self._crossings["exits"].sum()):
            return np.nan
        return float(np.average([day.visit_s for day in days], weights=[day.exits for day in days])) if days else np.nan

    def _joined(self, observed: dict[Place, Observed]) -> Observed:
        return Observed.joined((own, self._starts_s[place]) for place, own in observed.items())

    def _at_all_doors(self) -> Observed:
        """A camera whose drawing changed is several places, of which one at a time observes its doors."""
        cameras: list[dict[Place, Observed]] = []
        for place in self._starts_s:
            own = {place: Observed.common([place.observed_at("line", door) for door in place.site.doors])}
            if earlier := next(self._same_cameras(own, cameras), None):
                earlier |= own
            else:
                cameras.append(own)
        return Observed.common([self._joined(camera) for camera in cameras])

    def _same_cameras(
        self, own: dict[Place, Observed], cameras: list[dict[Place, Observed]]
    ) -> Iterator[dict[Place, Observed]]:
        (place,) = own
        for camera in cameras:
            other = next(iter(camera))
            alike = place.site.name or place.summaries[0].shares_camera(other.summaries[0])
            at_once_s = Observed.common([self._joined(own), self._joined(camera)]).total_s
            if place.site.name == other.site.name and alike and at_once_s < min(_CLOCK_ERROR_S, own[place].total_s / 2):
                yield camera

    def _refuse_unlike_clocks(self, places: list[Place]) -> None:
        unclocked = [place for place in places if not place.start_time]
        if unclocked and len(unclocked) < len(places):
            raise UserError(
                f"the doors of the store {self.name} cannot be added up, because {unclocked[0].summaries[0].run.path}"
                " has no time of day; track it again with source.start_time, or leave it out"
            )
        if len(zones := {str(place.site.time_zone) for place in self.places if place.site.time_zone}) > 1:
            raise UserError(
                f"the sites of the store {self.name} state {' and '.join(sorted(zones))}; give one time_zone"
            )


def _have_mostly_left(visitors: Any, exits: Any) -> Any:
    """Until then, the visits that have ended are only the short ones."""
    return 2 * np.asarray(exits, float) >= np.asarray(visitors, float)


def with_rates(table: pd.DataFrame) -> pd.DataFrame:
    sales, visitors, groups = (table[name].astype("Float64").astype(float) for name in ("sales", "visitors", "groups"))
    return table.assign(
        conversion=sales / visitors.where(visitors > 0), group_conversion=sales / groups.where(groups > 0)
    )

"""The tables of one camera or rig, over all its runs. `docs/report-tables.md` lists their columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from rgbdgpu.analytics import zones
from rgbdgpu.analytics.chains import Chain, CountedRun, chains
from rgbdgpu.analytics.downtime import UsualHours, downtime
from rgbdgpu.analytics.observed import Observed
from rgbdgpu.analytics.periods import Periods, by_date
from rgbdgpu.analytics.queues import queue_totals, queue_visits
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.analytics.summary import MOST_PATHS, Summary, summarise
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.parallel import core_count, ordered_map

TABLES = (
    *("counts", "dwell", "flows", "footfall", "line_counts", "occupancy", "days", "line_days"),
    *("runs", "downtime", "gaps", "heat", "crossings", "visits", "people"),
    *("queues", "queue_lengths", "queue_visits"),
)
_MOST_THREADS = 3
"""Each holds a batch of tracks, which takes about 100 MB."""
_GAP_COLUMNS = {"time_s": float, "duration_s": float, "stream": str, "kind": str, "unobserved": bool}


class Place:
    def __init__(self, summaries: list[CountedRun], settings: AnalyticsSettings, key: str) -> None:
        self.key = key
        """The column `place` of its tables."""
        self.chains = chains(summaries)
        self.summaries = summaries = [run for chain in self.chains for run in chain.runs]
        first, last = summaries[0], summaries[-1]
        self.settings, self.site, self.start_time = settings, last.site, first.start_time
        self.visibility = last.info.replace(site=self.site).visibility
        self.name = self.site.name or (first.name if first is last else f"{first.name} to {last.name}")
        self._starts_s = {
            run.name: start_s for chain in self.chains for run, start_s in zip(chain.runs, chain.starts_s, strict=True)
        }
        self.totals = _summaries(self.chains, settings)
        self.observed = Observed.joined((run.observed, self._starts_s[run.name]) for run in summaries)
        self.periods = Periods(self.observed, first.start_time, self.site.time_zone, settings.period_s)
        self.lines, self.zones = list(map(str, self.site.lines)), list(map(str, self.site.zones))
        groups = np.cumsum([0, *(own.people["group"].nunique() for own in self.totals)])
        people = [own.people.assign(group=own.people["group"] + n) for own, n in zip(self.totals, groups, strict=False)]
        self.people = self._gathered(people, "enter_s")
        self.crossings = self._tracked(self._gathered([own.crossings for own in self.totals], "time_s"), "line")
        visits = self._tracked(self._gathered([own.visits for own in self.totals], "enter_s"), "zone")
        self.visits, self.queue_visits = visits.drop(columns="lost"), self._queue_visits(visits)
        # A month's events are too many to hold twice, and Arrow would keep the memory of all that was read.
        self.totals = [
            replace(own, people=own.people[[]], crossings=pd.DataFrame(), visits=pd.DataFrame()) for own in self.totals
        ]
        pa.default_memory_pool().release_unused()
        self.gaps = self._gathered([_gaps(run) for run in summaries], "time_s")

    def table(self, name: str) -> pd.DataFrame:
        """With the column `place`."""
        if name not in TABLES:
            raise UserError(f"there is no table {name}; choose one of {', '.join(TABLES)}")
        return getattr(self, name).assign(place=self.key)

    def in_view(self, xy_m: np.ndarray) -> np.ndarray:
        """At which places (..., 2) an adult can be found if nothing is in the way; at all, if no camera is known."""
        return self.visibility.covered(xy_m) if self.visibility else np.ones(xy_m.shape[:-1], bool)

    def observed_at(self, kind: str, name: str) -> Observed:
        """Of one "zone", "line" or "queue", which may have been observed for less time than the place."""
        if kind == "queue":
            queue = next(own for key, own in self.site.queues.items() if str(key) == name)
            return Observed.common([self.observed_at("zone", zone) for zone in (queue.wait, queue.service)])
        return Observed.joined((run.observed_at((kind, name)), self._starts_s[run.name]) for run in self.summaries)

    def on_timeline(self, table: pd.DataFrame, column: str) -> pd.Series:
        """Times within each row's run, as seconds from the start of the first run."""
        return table[column] + table["run"].map(self._starts_s).astype(float)

    @property
    def customers(self) -> pd.DataFrame:
        return self.people[~self.people["staff"]]

    @cached_property
    def counts(self) -> pd.DataFrame:
        totals = self.line_counts.groupby("line", sort=False)[["in", "out"]].sum(min_count=1)
        return totals.reset_index()

    @cached_property
    def dwell(self) -> pd.DataFrame:
        table = zones.dwell(self._counted_visits, self.zones)
        known = [self._periods_of("zone", zone).observed_s.any() for zone in self.zones]
        if all(known):
            return table
        figures = table.drop(columns="zone").astype(dict.fromkeys(["visits", "people", "cut_off"], "Int64"))
        return table[["zone"]].join(figures[known])

    @cached_property
    def flows(self) -> pd.DataFrame:
        return zones.flows(self.visits[~self.visits["staff"]])

    @cached_property
    def footfall(self) -> pd.DataFrame:
        people = self.periods.count(self.on_timeline(self.customers, "enter_s"))
        return self.periods.table().assign(people=people, **self._presence(self.periods, self.customers))

    @cached_property
    def line_counts(self) -> pd.DataFrame:
        def counted(periods: Periods, crossings: pd.DataFrame) -> dict[str, object]:
            times_s = self.on_timeline(crossings, "time_s")
            return {way: periods.count(times_s[crossings["direction"] == way]) for way in ("in", "out")}

        return self._over_time(self.crossings, "line", self.lines, counted)

    @cached_property
    def occupancy(self) -> pd.DataFrame:
        return self._over_time(self._counted_visits, "zone", self.zones, self._presence)

    @cached_property
    def queues(self) -> pd.DataFrame:
        table = queue_totals(self.queue_visits, list(map(str, self.site.queues)))
        known = np.array([self._periods_of("queue", name).observed_s.any() for name in table["queue"]], bool)
        return table[["queue"]].join(table.drop(columns="queue")[known])

    @cached_property
    def queue_lengths(self) -> pd.DataFrame:
        waits = self.queue_visits.assign(leave_s=self.queue_visits["enter_s"] + self.queue_visits["wait_s"])
        return self._over_time(waits, "queue", list(map(str, self.site.queues)), self._presence)

    @cached_property
    def days(self) -> pd.DataFrame:
        """It has no rows without a wall clock."""
        days = by_date(self.footfall)
        table = days[["observed_s", "people"]].sum(min_count=1).assign(most_present=days["most_present"].max())
        return table.assign(missed_s=self.usual_hours.missed_s.reindex(table.index)).reset_index()

    @cached_property
    def line_days(self) -> pd.DataFrame:
        return by_date(self.line_counts, "line")[["observed_s", "in", "out"]].sum(min_count=1).reset_index()

    @cached_property
    def usual_hours(self) -> UsualHours:
        return UsualHours(self.observed, self.periods)

    @cached_property
    def downtime(self) -> pd.DataFrame:
        runs = [(self._starts_s[run.name], run.info) for run in self.summaries]
        return downtime(self.observed, runs, self.periods, self.usual_hours)

    @cached_property
    def heat(self) -> pd.DataFrame:
        seconds = pd.concat([own.heat for own in self.totals]).groupby(level=[0, 1]).sum()
        x_m, y_m = ((seconds.index.get_level_values(axis) + 0.5) * self.settings.heat_cell_m for axis in (0, 1))
        return pd.DataFrame({"x_m": x_m, "y_m": y_m, "seconds": seconds.to_numpy()})

    @cached_property
    def runs(self) -> pd.DataFrame:
        people, static = self.customers["run"].value_counts(), pd.concat([own.static for own in self.totals])
        rows = [
            {"run": run.name, "start": start, "duration_s": run.observed.end_s, "observed_s": run.observed.total_s}
            | {"people": people.get(run.name, 0), "static_tracks": static.get(run.name, 0)}
            for run, start in zip(self.summaries, self.periods.times(pd.Series(self._starts_s)), strict=True)
        ]
        return pd.DataFrame(rows)

    def _gathered(self, tables: list[pd.DataFrame], when: str) -> pd.DataFrame:
        table = pd.concat(tables, ignore_index=True)
        return table.assign(time=self.periods.times(self.on_timeline(table, when)))

    @property
    def _counted_visits(self) -> pd.DataFrame:
        """Staff count only in their own zones."""
        return self.visits[~self.visits["staff"] | self.visits["zone"].isin(self.site.staff_zones)]

    def _queue_visits(self, visits: pd.DataFrame) -> pd.DataFrame:
        """They are worked out on the timeline, with each person's row in `people` as their id."""
        zones = [zone for queue in self.site.queues.values() for zone in (queue.wait, queue.service)]
        people, visits = self.people[["run", "track_id"]], visits[~visits["staff"] & visits["zone"].isin(zones)]
        visits = visits.merge(people.reset_index(names="person"))
        times_s = {name: self.on_timeline(visits, name) for name in ("enter_s", "leave_s")}
        rows = queue_visits(
            visits.assign(track_id=visits["person"], **times_s), self.people["group"], self.site, self.settings
        )
        rows = rows.sort_values("enter_s", ignore_index=True)
        for name in map(str, self.site.queues):  # Who leaves the queue may be served at a till that is not observed.
            unsure = rows["abandoned"] & (rows["queue"] == name)
            unsure &= ~self.observed_at("queue", name).holds(rows["leave_s"] + self.settings.stride_s)
            rows = rows.assign(abandoned=rows["abandoned"] & ~unsure, cut_off=rows["cut_off"] | unsure)
        rows = rows.assign(
            **people.loc[rows["track_id"]].reset_index(drop=True), time=self.periods.times(rows["enter_s"])
        )
        start_s = rows["run"].map(self._starts_s).astype(float)
        return rows.assign(enter_s=rows["enter_s"] - start_s, leave_s=rows["leave_s"] - start_s)

    def _presence(self, periods: Periods, stays: pd.DataFrame) -> dict[str, object]:
        return periods.presence(self.on_timeline(stays, "enter_s"), self.on_timeline(stays, "leave_s"))

    def _periods_of(self, kind: str, name: str) -> Periods:
        return self.periods.observing(self.observed_at(kind, name)) if name else self.periods

    def _tracked(self, events: pd.DataFrame, kind: str) -> pd.DataFrame:
        for run in self.summaries:
            if names := [name for own, name in run.applied.untracked if own == kind]:
                events = events[(events["run"] != run.name) | ~events[kind].isin(names)].reset_index(drop=True)
        return events

    def _over_time(
        self,
        events: pd.DataFrame,
        kind: str,
        names: list[str],
        measure: Callable[[Periods, pd.DataFrame], dict[str, object]],
    ) -> pd.DataFrame:
        tables = []
        for name in names or [""]:
            periods = self._periods_of(kind, name)
            tables.append(periods.table().assign(**{kind: name}, **measure(periods, events[events[kind] == name])))
        return pd.concat(tables, ignore_index=True)[: len(tables[0]) * len(names)]


def _summaries(every: list[Chain], settings: AnalyticsSettings) -> list[Summary]:
    """Each chain keeps twice its share of the paths that can be drawn, by its length."""
    total_s = sum(chain.observed.end_s for chain in every) or 1

    def summary(chain: Chain) -> Summary:
        return summarise(chain, settings, min(MOST_PATHS, int(2 * MOST_PATHS * chain.observed.end_s / total_s) + 1))

    return list(ordered_map(summary, every, min(core_count(), _MOST_THREADS, len(every))))


def _gaps(run: CountedRun) -> pd.DataFrame:
    """Without their reasons, which name files."""
    rows = [[getattr(gap, column) for column in _GAP_COLUMNS] for gap in run.info.gaps]
    cameras = pd.Series(["" if gap.view is None else run.info.views[gap.view].name for gap in run.info.gaps], dtype=str)
    return pd.DataFrame(rows, columns=list(_GAP_COLUMNS)).astype(_GAP_COLUMNS).assign(camera=cameras, run=run.name)

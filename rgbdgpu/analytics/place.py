"""The tables of one camera or rig, over all its runs. `docs/reports.md` lists their columns."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from rgbdgpu.analytics import zones
from rgbdgpu.analytics.findings import Findings
from rgbdgpu.analytics.observed import Observed
from rgbdgpu.analytics.periods import Periods
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.errors import UserError

TABLES = (
    *("counts", "dwell", "flows", "footfall", "line_counts", "occupancy", "days"),
    *("runs", "gaps", "heat", "crossings", "visits", "people"),
)
_GAP_COLUMNS = {"time_s": float, "duration_s": float, "stream": str, "kind": str, "unobserved": bool}


class Place:
    """Runs with a wall clock lie where it puts them. Those without are laid end to end."""

    def __init__(self, findings: list[Findings], settings: AnalyticsSettings) -> None:
        first, last = findings[0], findings[-1]
        self.findings, self.settings, self.site = findings, settings, last.site
        self.name = first.name if first is last else f"{first.name} to {last.name}"
        ends_s = np.cumsum([0, *(run.observed.end_s for run in findings[:-1])])
        self._starts_s = {
            run.name: run.start_time.timestamp() - first.start_time.timestamp()
            if run.start_time and first.start_time
            else float(end_s)
            for run, end_s in zip(findings, ends_s, strict=True)
        }
        self.observed = Observed.joined((run.observed, self._starts_s[run.name]) for run in findings)
        self.periods = Periods(self.observed, first.start_time, self.site.time_zone, settings.period_s)
        self.lines, self.zones = list(map(str, self.site.lines)), list(map(str, self.site.zones))
        self.people = self._gathered(lambda run: run.people, "enter_s")
        self.crossings = self._gathered(lambda run: run.crossings, "time_s")
        self.visits = self._gathered(lambda run: run.visits, "enter_s")
        self.gaps = self._gathered(_gaps, "time_s")

    def table(self, name: str) -> pd.DataFrame:
        """With the column `place`."""
        if name not in TABLES:
            raise UserError(f"there is no table {name}; choose one of {', '.join(TABLES)}")
        return getattr(self, name).assign(place=self.name)

    @cached_property
    def counts(self) -> pd.DataFrame:
        totals = self.line_counts.groupby("line", sort=False)[["in", "out"]].sum(min_count=1)
        return totals.reset_index()

    @cached_property
    def dwell(self) -> pd.DataFrame:
        return zones.dwell(self.visits, self.zones)

    @cached_property
    def flows(self) -> pd.DataFrame:
        return zones.flows(self.visits)

    @cached_property
    def footfall(self) -> pd.DataFrame:
        people = self.periods.count(self._on_timeline(self.people, "enter_s"))
        return self.periods.table().assign(people=people, **self._presence(self.people))

    @cached_property
    def line_counts(self) -> pd.DataFrame:
        def counted(crossings: pd.DataFrame) -> dict[str, object]:
            times_s = self._on_timeline(crossings, "time_s")
            return {way: self.periods.count(times_s[crossings["direction"] == way]) for way in ("in", "out")}

        return self._over_time(self.crossings, "line", self.lines, counted)

    @cached_property
    def occupancy(self) -> pd.DataFrame:
        return self._over_time(self.visits, "zone", self.zones, self._presence)

    @cached_property
    def days(self) -> pd.DataFrame:
        """It has no rows without a wall clock."""
        footfall = self.footfall.dropna(subset="start")
        days = footfall.groupby(footfall["start"].dt.strftime("%Y-%m-%d").rename("date"))
        table = days[["observed_s", "people"]].sum(min_count=1).assign(most_present=days["most_present"].max())
        return table.reset_index()

    @cached_property
    def heat(self) -> pd.DataFrame:
        seconds = pd.concat([run.heat for run in self.findings]).groupby(level=[0, 1]).sum()
        x_m, y_m = ((seconds.index.get_level_values(axis) + 0.5) * self.settings.heat_cell_m for axis in (0, 1))
        return pd.DataFrame({"x_m": x_m, "y_m": y_m, "seconds": seconds.to_numpy()})

    @cached_property
    def runs(self) -> pd.DataFrame:
        rows = [
            {"run": run.name, "start": start, "duration_s": run.observed.end_s, "observed_s": run.observed.total_s}
            | {"people": len(run.people), "static_tracks": run.census["static"].sum()}
            for run, start in zip(self.findings, self.periods.times(pd.Series(self._starts_s)), strict=True)
        ]
        return pd.DataFrame(rows)

    def _gathered(self, table_of: Callable[[Findings], pd.DataFrame], when: str) -> pd.DataFrame:
        table = pd.concat([table_of(run).assign(run=run.name) for run in self.findings], ignore_index=True)
        return table.assign(time=self.periods.times(self._on_timeline(table, when)))

    def _on_timeline(self, table: pd.DataFrame, column: str) -> pd.Series:
        return table[column] + table["run"].map(self._starts_s).astype(float)

    def _presence(self, stays: pd.DataFrame) -> dict[str, object]:
        return self.periods.presence(self._on_timeline(stays, "enter_s"), self._on_timeline(stays, "leave_s"))

    def _over_time(
        self, events: pd.DataFrame, key: str, names: list[str], measure: Callable[[pd.DataFrame], dict[str, object]]
    ) -> pd.DataFrame:
        periods = self.periods.table()
        tables = [periods.assign(**{key: name}, **measure(events[events[key] == name])) for name in names or [""]]
        return pd.concat(tables, ignore_index=True)[: len(periods) * len(names)]


def _gaps(run: Findings) -> pd.DataFrame:
    """Without their reasons, which name files."""
    rows = [[getattr(gap, column) for column in _GAP_COLUMNS] for gap in run.info.gaps]
    return pd.DataFrame(rows, columns=list(_GAP_COLUMNS)).astype(_GAP_COLUMNS)

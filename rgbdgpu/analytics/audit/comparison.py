"""One place's crossings beside its tally."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from rgbdgpu.analytics.audit.matching import match
from rgbdgpu.analytics.audit.offset import Search, Stream, search_offset
from rgbdgpu.analytics.audit.settings import AuditSettings
from rgbdgpu.analytics.audit.spans import tallied_spans, unobserved, unobserved_s, within
from rgbdgpu.analytics.audit.tally import DIRECTIONS, Tally
from rgbdgpu.analytics.place import Place

OUTCOMES = ["matched", "missed", "extra", "unobserved", "untallied"]
_ONE_WAY_ROWS = 10
"""A tally of so many crossings, all in one direction, did not count the other."""
_MOST_UNOBSERVED = 0.01
"""Of a period whose total is compared."""


class Comparison:
    def __init__(self, place: Place, tally: Tally, settings: AuditSettings) -> None:
        self.place, self.tally, self.settings = place, tally, settings
        self._starts_s = pd.Series(
            {
                run.name: start_s
                for chain in place.chains
                for run, start_s in zip(chain.runs, chain.starts_s, strict=True)
            }
        )
        self.lines = [line for line in place.lines if line in set(tally.rows["line"])]
        self._observed = {line: place.observed_at("line", line) for line in self.lines}
        crossings = place.crossings[["line", "direction", "track_id", "run", "time_s"]]
        on_timeline_s = place.on_timeline(crossings, "time_s")
        self._counted = crossings.assign(time_s=on_timeline_s).sort_values("time_s", kind="stable")

    @cached_property
    def search(self) -> Search | None:
        """None for totals, and where the user gave the offset."""
        if self.tally.is_totals or self.settings.offset_s is not None:
            return None
        return search_offset(self._streams, self.settings.tolerance_s, self.settings.max_offset_s)

    @cached_property
    def offset_s(self) -> float:
        """How far the tally's clock is ahead."""
        if not (self.search and self.search.is_found):
            return self.settings.offset_s or 0.0
        return round(float(np.median(self.lags_s(self.search.best_s))), 2)

    @cached_property
    def directions(self) -> list[str]:
        """Those that were tallied."""
        named = set(self.tally.rows["direction"])
        is_choice = self.tally.is_totals or self.tally.rows["count"].sum() >= _ONE_WAY_ROWS
        return [way for way in DIRECTIONS if way in named or not is_choice]

    @cached_property
    def spans(self) -> dict[str, np.ndarray]:
        """When each line was tallied, on the place's timeline."""
        rows, marks = (own.assign(time_s=own["time_s"] - self.offset_s) for own in (self.tally.rows, self.tally.marks))
        end_s, tolerance_s = self.place.observed.end_s, self.settings.tolerance_s
        return {line: tallied_spans(rows, marks, line, end_s, tolerance_s) for line in self.lines}

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """A row for each crossing, pair of them or period, with its number in each of `OUTCOMES`."""
        compare = self._periods if self.tally.is_totals else self._crossings
        tables = [
            table.assign(line=line, direction=way)
            for line, way in product(self.lines, self.directions)
            for table in compare(line, way)
        ]
        table = pd.concat(tables).sort_values("time_s", kind="stable", ignore_index=True)
        table = table.reindex(columns=table.columns.union([*OUTCOMES, "row", "track_id", "run"], sort=False))
        table[OUTCOMES] = table[OUTCOMES].astype(float).fillna(0).astype(int)
        number = (self._starts_s.searchsorted(table["time_s"], "right") - 1).clip(0)
        return table.astype({"row": "Int64", "track_id": "Int64"}).assign(
            time=self.place.periods.times(table["time_s"]),
            track_run=table["run"],
            run=self._starts_s.index[number],
            run_time_s=table["time_s"] - self._starts_s.to_numpy()[number],
        )

    def lags_s(self, offset_s: float, swapped: bool = False) -> np.ndarray:
        """By how much the tally's time is the later, in each pair that this offset gives."""
        lags_s = []
        for number, stream in enumerate(self._streams):
            counted_s = self._streams[number ^ swapped].counted_s
            partners = match(stream.tallied_s - offset_s, counted_s, self.settings.tolerance_s)
            lags_s.append(stream.tallied_s[partners >= 0] - counted_s[partners[partners >= 0]])
        return np.concatenate(lags_s)

    def counted_in(self, run: str, from_s: float, until_s: float) -> pd.DataFrame:
        """The crossings between two times of a run, at their times in it."""
        own = self._counted.assign(time_s=self._counted["time_s"] - self._starts_s[run])
        return own[own["time_s"].between(from_s, until_s)]

    @cached_property
    def _streams(self) -> list[Stream]:
        """Each line's in, and then its out."""
        return [
            Stream(tallied["time_s"].to_numpy(), counted["time_s"].to_numpy(), self._observed[line])
            for line in self.lines
            for tallied, counted in (self._both(line, way) for way in DIRECTIONS)
        ]

    def _both(self, line: str, way: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """What was tallied and what was counted, each in order of its own time."""
        tallied, counted = (
            own[(own["line"] == line) & (own["direction"] == way)] for own in (self.tally.rows, self._counted)
        )
        if not self.tally.is_totals:
            tallied = tallied.loc[tallied.index.repeat(tallied["count"])]
        return tallied.sort_values("time_s", kind="stable"), counted

    def _crossings(self, line: str, way: str) -> Iterator[pd.DataFrame]:
        (tallied, counted), tolerance_s = self._both(line, way), self.settings.tolerance_s
        tallied_s, counted_s = tallied["time_s"].to_numpy() - self.offset_s, counted["time_s"].to_numpy()
        partners = match(tallied_s, counted_s, tolerance_s)
        alone = partners < 0
        excused = unobserved(self._observed[line], tallied_s[alone], tolerance_s / 2)
        yield tallied[["row"]][alone].assign(time_s=tallied_s[alone], missed=~excused, unobserved=excused)
        matched, judged = np.isin(np.arange(len(counted)), partners), within(self.spans[line], counted_s)
        yield counted.assign(matched=matched, extra=~matched & judged, untallied=~matched & ~judged)

    def _periods(self, line: str, way: str) -> Iterator[pd.DataFrame]:
        """Errors within a period cancel, so these are the fewest that there can be."""
        tallied, counted = self._both(line, way)
        from_s, until_s = (tallied[name].to_numpy() - self.offset_s for name in ("time_s", "end_s"))
        ours = np.diff(counted["time_s"].to_numpy().searchsorted([from_s, until_s]), axis=0)[0]
        lost_s, theirs = unobserved_s(self._observed[line], from_s, until_s), tallied["count"].to_numpy()
        seen = lost_s <= np.maximum(_MOST_UNOBSERVED * (until_s - from_s), self.settings.tolerance_s / 2)
        yield tallied[["row"]].assign(
            time_s=from_s,
            end_s=until_s,
            is_compared=seen,
            matched=seen * np.minimum(ours, theirs),
            missed=seen * (theirs - ours).clip(0),
            extra=seen * (ours - theirs).clip(0),
            unobserved=~seen * theirs,
        )
        starts_s, ends_s = (np.searchsorted(edges_s, counted["time_s"], "right") for edges_s in (from_s, until_s))
        yield counted[starts_s == ends_s].assign(untallied=True)

"""Reading a tally: a row for each crossing, or the totals of periods."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from rgbdgpu.analytics.audit.settings import AuditSettings
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.report import words
from rgbdgpu.core.csv_cells import BLANKS, CsvFault, csv_cells, numbers, opened_csv, refuse, without_totals
from rgbdgpu.core.csv_times import TIME_COLUMNS, durations_s, wall_times

MAX_TALLY_BYTES, MAX_ROWS = 20_000_000, 200_000
DIRECTIONS = ("in", "out")
_MOST_AT_ONCE, _DAY_S = 20, 86400
_COLUMNS = {
    "start": ("from", "begin", "start_(time|s)", "period_start"),
    "end": ("to", "until", "end_(time|s)", "period_end"),
    "time": (*TIME_COLUMNS["time"], "seconds", "elapsed(_s)?"),
    "date": TIME_COLUMNS["date"],
    "line": ("line_name", "door", "entrance"),
    "direction": ("dir", "way", "in_out"),
    "count": ("people", "total"),
    "in": ("ins", "entries"),
    "out": ("outs", "exits"),
    "place": (),
}
_WORDS = {
    "in": ("i", "enter", "entered", "entering", "entry", "inbound", "1", "+1"),
    "out": ("o", "exit", "exited", "exiting", "leave", "leaving", "outbound", "-1"),
    "start": ("begin",),
    "end": ("stop",),
}


@dataclass(frozen=True, eq=False)
class Tally:
    """One place's part of the file."""

    rows: pd.DataFrame
    """`row` (in the file), `line`, `direction`, `count` and `time_s`, on the place's timeline. Totals have `end_s`."""
    marks: pd.DataFrame
    """The rows whose direction is start or end. Their line may be empty."""
    clock: str
    """How its times were read: wall or start."""

    @property
    def is_totals(self) -> bool:
        return "end_s" in self.rows


def check_tally(path: Path, lines: Sequence[str] | None = None) -> None:
    """As far as that can be done without the runs. With the site's `lines`, it is to rank a sweep."""
    with opened_csv(path, MAX_TALLY_BYTES) as content:
        entries = _entries(cells := _cells(content))
        if lines is not None:
            _with_places(entries, cells, [("", line) for line in lines])
            if not entries.loc[entries["direction"].isin(DIRECTIONS), "count"].any():
                raise CsvFault("nobody crosses in it, so it cannot rank the jobs; give another --tally")


def read_tally(path: Path, places: Sequence[Place], settings: AuditSettings) -> dict[Place, list[Tally]]:
    """For each place that it names, the ways to read it that fit the runs: 09:30:00 may be either kind of time."""
    with opened_csv(path, MAX_TALLY_BYTES) as content:
        cells = _cells(content)
        entries = _with_places(_entries(cells), cells, [(place.key, line) for place in places for line in place.lines])
        return {
            place: _readings(cells.loc[own["row"].unique()], own, place, settings)
            for place in places
            if (own := entries[entries["place"].isin([place.key, ""])])["direction"].isin(DIRECTIONS).any()
        }


def _cells(content: bytes) -> pd.DataFrame:
    """A period's start is in `time`. Only totals have the column `start` too."""
    cells = csv_cells(content, ["time|start|date", "direction|in|out"], _COLUMNS)
    cells = without_totals(cells.assign(time=cells["start"]) if "start" in cells else cells)
    if len(cells) > MAX_ROWS:
        raise CsvFault(f"has over {MAX_ROWS:,} rows; audit a part of it at a time")
    return cells if "time" in cells else cells.rename(columns={"date": "time"})


def _entries(cells: pd.DataFrame) -> pd.DataFrame:
    """`row`, `direction` and `count`. A row with the columns in and out gives two."""
    if "direction" in cells:
        meanings = {word: meaning for meaning, others in _WORDS.items() for word in (meaning, *others)}
        direction = cells["direction"].str.lower().str.lstrip("'").map(meanings)
        refuse(cells["direction"], direction.isna(), "write in or out")
        count = _counts(cells["count"]) if "count" in cells else pd.Series(np.nan, cells.index)
        if _has_periods(cells):
            if "count" not in cells:
                raise CsvFault("has periods but no totals; add a column named count, or two named in and out")
            refuse(cells["count"], count.isna(), "write 0 if nobody crossed")
        entries = pd.DataFrame({"direction": direction, "count": count.fillna(1)})
    else:
        ways = [way for way in DIRECTIONS if way in cells]
        entries = pd.concat([pd.DataFrame({"direction": way, "count": _counts(cells[way])}) for way in ways]).dropna()
    if not entries["direction"].isin(DIRECTIONS).any():
        raise CsvFault("no crossing follows the header; add a row for each, such as 14:05:30,door,in")
    return (
        entries.astype({"count": int, "direction": object}).rename_axis("row").sort_index(kind="stable").reset_index()
    )


def _counts(cells: pd.Series) -> pd.Series:
    """NaN where a cell is empty."""
    grouped = cells.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}")
    refuse(cells, grouped, "that may be thousands or decimals; write counts with digits only")
    counts = numbers(cells)
    is_whole = counts.between(0, 1e7) & (counts % 1 == 0)
    refuse(cells, ~is_whole & ~cells.str.lower().isin(BLANKS), "give a whole number of people")
    return counts


def _has_periods(cells: pd.DataFrame) -> bool:
    return "start" in cells or "end" in cells


def _with_places(entries: pd.DataFrame, cells: pd.DataFrame, drawn: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """With the `place` and `line` of one that is `drawn`. A mark that names no line has neither."""
    if not drawn:
        raise CsvFault("the site has no lines to compare it with; draw them with 'rgbdgpu site', and give --site")
    named = cells.reindex(columns=["place", "line"], fill_value="").loc[entries["row"]].reset_index(drop=True)
    named["is_mark"] = ~entries["direction"].isin(DIRECTIONS)
    found = np.full((len(entries), 2), "", object)
    for _, own in named.groupby(["place", "line", "is_mark"], sort=False):
        key, name, is_mark = own.iloc[0]
        if is_mark and not name:
            continue
        fitting = [(place, line) for place, line in drawn if not name or _folded(line) == _folded(name)]
        for narrower in (lambda own: own[1] == name, lambda own: _folded(own[0]) == _folded(key)):  # noqa: B023
            fitting = list(filter(narrower, fitting)) or fitting
        where = f"line {entries['row'][own.index[0]]}: " + (f"the line is {name!r:.60}" if name else "no line is named")
        if len(keys := {place for place, _ in fitting}) > 1 and name:
            raise CsvFault(
                f"{where}, and there is one at {' and at '.join(sorted(keys))}; give one camera's runs, "
                "or add a column named place"
            )
        if len(fitting) != 1:
            raise CsvFault(f"{where}; name one of the site's: {', '.join(dict.fromkeys(line for _, line in drawn))}")
        found[own.index] = fitting[0]
    return entries.assign(place=found[:, 0], line=found[:, 1])


def _folded(name: str) -> str:
    """A spreadsheet's file may have an apostrophe before a name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("'").split())


def _readings(cells: pd.DataFrame, entries: pd.DataFrame, place: Place, settings: AuditSettings) -> list[Tally]:
    """Of the ways to read the times, those that put the most of them within the runs, or else near them."""
    text, tallies, faults = cells["time"], list[Tally](), list[CsvFault]()
    is_elapsed = durations_s(text).notna()
    clocks = [("wall", 1)] if settings.clock != "start" else []
    if settings.clock == "start" or (settings.clock == "auto" and is_elapsed.mean() >= 0.5):
        may_be_hours = _has_periods(cells) and (text.str.count(":") == 1).any()
        clocks += [("start", 1), ("start", 60)] if may_be_hours else [("start", 1)]
    for clock, colon_s in clocks:
        try:
            tallies.append(_timed(cells, entries, place, clock, colon_s))
        except CsvFault as fault:
            faults.append(fault)
    for reach_s in (settings.tolerance_s, settings.max_offset_s if settings.offset_s is None else 0):
        inside = [_inside(tally, place, settings.offset_s or 0, reach_s) for tally in tallies]
        if any(inside):
            return [tally for tally, count in zip(tallies, inside, strict=True) if count == max(inside)]
    if faults and not (tallies and numbers(text).notna().all()):
        raise faults[-1]
    raise CsvFault(
        f"its times, {text.iloc[0]} to {text.iloc[-1]}, lie outside the runs ({words.span(place)}). "
        f"{words.clock(place)} Give the runs of that time or, if a clock was wrong, audit.offset_s"
    )


def _inside(tally: Tally, place: Place, offset_s: float, reach_s: float) -> int:
    from_s, until_s = (tally.rows[name] - offset_s for name in ("time_s", "end_s" if tally.is_totals else "time_s"))
    return int(((until_s >= -reach_s) & (from_s <= place.observed.end_s + reach_s)).sum())


def _timed(cells: pd.DataFrame, entries: pd.DataFrame, place: Place, clock: str, colon_s: int) -> Tally:
    def times_s(column: str) -> pd.Series:
        if clock == "wall":
            return _since_start_s(cells.assign(time=cells[column]), place)
        elapsed_s = durations_s(cells[column], colon_s)
        refuse(cells[column], ~(elapsed_s.abs() < 1e10), "write the time since the start, as 83.5 or 0:01:23.5")
        return elapsed_s

    start_s = times_s("time")
    entries = entries.assign(time_s=entries["row"].map(start_s))
    is_mark, counted = ~entries["direction"].isin(DIRECTIONS), "count" in cells or "direction" not in cells
    on_minutes = bool(((start_s + (place.periods.phase_s(60) if clock == "wall" else 0)).round(2) % 60 == 0).all())
    steps_s = np.diff(np.unique(start_s)).round(2)
    if _has_periods(cells) or (counted and (on_minutes or (len(steps_s) > 1 and np.ptp(steps_s) == 0))):
        if "end" in cells:
            end_s = times_s("end")
            if clock == "wall":  # As in 23:00 to 00:00.
                end_s = end_s.mask((end_s < start_s) & (end_s + _DAY_S - start_s < _DAY_S / 2), end_s + _DAY_S)
            refuse(cells["end"], end_s <= start_s, "a period must end after it starts")
        elif len(steps_s):
            end_s = start_s + steps_s.min()
        else:
            raise CsvFault("it does not say how long its period is; add a column named end")
        entries = entries.assign(end_s=entries["row"].map(end_s))[~is_mark].sort_values("time_s", kind="stable")
        early = entries["time_s"] < entries.groupby(["line", "direction"])["end_s"].shift() - 1e-3
        _refuse_rows(cells["time"], entries[early], "another row has that line's total for this time; remove one")
        return Tally(entries, entries[:0], clock)

    if clock == "wall" and on_minutes and not cells["time"].str.contains(r":\d\d:\d\d").any():
        raise CsvFault(
            "its times have no seconds, so crossings cannot be matched. If a spreadsheet dropped them, save it with "
            "the format hh:mm:ss; or give totals, in the columns start, end and count"
        )
    rows = entries[~is_mark]
    is_running = len(rows) > 3 and (rows.groupby(["line", "direction"])["count"].diff().dropna() > 0).mean() > 0.9
    crowded = rows[(rows["count"] > _MOST_AT_ONCE) | (is_running & (rows["count"] > 3))]
    remedy = "so many do not cross at once. Remove a running count, or give each total a start and an end"
    _refuse_rows(cells["time"], crowded, remedy)
    if rows["count"].sum() > MAX_ROWS:
        raise CsvFault(f"has over {MAX_ROWS:,} crossings; audit a part of it at a time")
    return Tally(rows, _checked_marks(entries[is_mark], cells["time"]), clock)


def _since_start_s(cells: pd.DataFrame, place: Place) -> pd.Series:
    if (zone := place.periods.zone) is None:
        raise CsvFault(
            f"line {cells.index[0]}: time is {cells['time'].iloc[0]!r:.60}, but the runs have no wall clock; give "
            "seconds from the start, or track with source.start_time"
        )
    first, last = place.periods.times(np.array([0, place.observed.end_s]))
    days: list[date] = list(pd.date_range(first.date(), last.date()).date)
    return (wall_times(cells, zone, days) - first).dt.total_seconds()


def _checked_marks(marks: pd.DataFrame, text: pd.Series) -> pd.DataFrame:
    marks = marks.sort_values(["time_s", "direction"])
    lines = marks.groupby("line")["direction"]
    unpaired = (marks["direction"] == "start") != (lines.cumcount() % 2 == 0)
    unpaired |= (marks["direction"] == "start") & lines.shift(-1).isna()
    _refuse_rows(text, marks[unpaired], "each start needs an end after it, for the same line or for none")
    return marks


def _refuse_rows(text: pd.Series, faulty: pd.DataFrame, remedy: str) -> None:
    refuse(text, pd.Series(text.index.isin(faulty["row"]), text.index), remedy)

"""An audit: the figures of all lines, what is in dispute, and what the reader should know."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgbdgpu.analytics.analysis import Analysis
from rgbdgpu.analytics.audit.comparison import OUTCOMES, Comparison
from rgbdgpu.analytics.audit.matching import wilson_interval
from rgbdgpu.analytics.audit.settings import AuditSettings
from rgbdgpu.analytics.audit.tally import DIRECTIONS, read_tally
from rgbdgpu.analytics.report import words
from rgbdgpu.core.errors import UserError

_MOST_SPANS_NAMED, _FEW = 6, 3
_WHERE = ["place", "line", "direction", "time", "run", "run_time_s"]


class Audit:
    def __init__(self, analysis: Analysis, tally: Path, settings: AuditSettings) -> None:
        self.analysis, self.tally, self.settings = analysis, tally, settings
        self.comparisons = [
            self._likeliest([Comparison(place, reading, settings) for reading in readings])
            for place, readings in read_tally(tally, analysis.places, settings).items()
        ]
        self.is_totals = self.comparisons[0].tally.is_totals
        self._outcomes = pd.concat(
            [own.outcomes.assign(place=own.place.key) for own in self.comparisons], ignore_index=True
        )
        self.totals = figures(self._outcomes[OUTCOMES].sum())
        """Of all lines and directions."""
        if self.totals["unobserved"] and not self.totals["tallied"]:
            what = (
                "none of its periods was observed throughout"
                if self.is_totals
                else "none of its crossings was observed"
            )
            place = self.comparisons[0].place
            raise UserError(
                f"{tally}: {what} by the runs ({words.span(place)}). {words.clock(place)} "
                "Give the runs of that time or, if a clock was wrong, audit.offset_s"
            )

    @cached_property
    def lines(self) -> pd.DataFrame:
        """The figures of each line and direction that was tallied."""
        keys = [(own.place.key, line, way) for own in self.comparisons for line in own.lines for way in own.directions]
        sums = self._outcomes.groupby(_WHERE[:3])[OUTCOMES].sum().reindex(keys, fill_value=0)
        return pd.DataFrame([dict(zip(_WHERE, key, strict=False)) | figures(sums.loc[key]) for key in keys])

    @cached_property
    def disputed(self) -> pd.DataFrame:
        """The crossings that were missed or extra. `row` is the tally's, and `track_id` one of `track_run`."""
        rows = self._outcomes[self._outcomes["missed"] + self._outcomes["extra"] > 0][: 0 if self.is_totals else None]
        table = rows.assign(outcome=np.where(rows["missed"], "missed", "extra"))
        return table[["outcome", *_WHERE, "row", "track_id", "track_run"]].reset_index(drop=True)

    @cached_property
    def periods(self) -> pd.DataFrame:
        """Of a tally of totals. `counted` is NA where the period was not observed throughout."""
        rows = self._outcomes.reindex(columns=[*self._outcomes.columns.union(["end_s", "is_compared"])])
        rows = rows[rows["end_s"].notna()]
        table = rows[[*_WHERE, "row"]].assign(
            duration_s=rows["end_s"] - rows["time_s"],
            tallied=rows["matched"] + rows["missed"] + rows["unobserved"],
            counted=(rows["matched"] + rows["extra"]).astype("Int64").where(rows["is_compared"].astype(bool)),
        )
        return table.reset_index(drop=True)

    @cached_property
    def notes(self) -> list[str]:
        """How the two were compared, and what was left out."""
        return [note for own in self.comparisons for note in self._of(own, _notes(own))]

    @cached_property
    def warnings(self) -> list[str]:
        """Why the figures may not be the tracker's."""
        return [*self.analysis.warnings, *(text for own in self.comparisons for text in self._of(own, _doubts(own)))]

    def as_dict(self) -> dict[str, Any]:
        """For JSON. `offset_s` is None if the places have different ones."""
        offsets_s = {own.place.key: own.offset_s for own in self.comparisons}
        offset_s = self.comparisons[0].offset_s if len(set(offsets_s.values())) == 1 else None
        tables = {name: _records(getattr(self, name)) for name in ("lines", "disputed", "periods")}
        clocks = {"offset_s": offset_s, "offsets_s": offsets_s, "tolerance_s": self.settings.tolerance_s}
        return self.totals | clocks | tables | {"notes": self.notes, "warnings": self.warnings}

    def _of(self, comparison: Comparison, sentences: Iterator[str]) -> Iterator[str]:
        return (f"{comparison.place.key}: {text}" if len(self.comparisons) > 1 else text for text in sentences)

    def _likeliest(self, readings: list[Comparison]) -> Comparison:
        """Where the times can be read in two ways, the crossings may show which is meant."""
        distinct = list({tuple(own.tally.rows["time_s"].round(2)): own for own in readings}.values())
        related = [own for own in distinct if own.search and own.search.is_related] if distinct[1:] else distinct
        if len(related) != 1:
            raise UserError(
                f"{self.tally}: its times fit the runs in more than one way; write them with their date or as "
                "h:mm:ss, or give audit.clock=wall (the time of day) or audit.clock=start (the time since the start)"
            )
        return related[0]


def figures(sums: Any) -> dict[str, Any]:
    """From the number of each outcome. A share of nothing is None."""
    matched, missed, extra, *_ = counts = [int(sums[name]) for name in OUTCOMES]
    tallied, counted = matched + missed, matched + extra
    found: dict[str, Any] = dict(zip(OUTCOMES, counts, strict=True)) | {"tallied": tallied, "counted": counted}
    for name, trials in (("accuracy", tallied + extra), ("recall", tallied), ("precision", counted)):
        shares = (matched / trials, *wilson_interval(matched, trials)) if trials else (None,) * 3
        found |= dict(zip((name, f"{name}_low", f"{name}_high"), shares, strict=True))
    errors = {"count_error": missed + extra, "net_error": extra - missed}
    return found | {name: count / tallied if tallied else None for name, count in errors.items()}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    if "time" in table:
        table = table.assign(time=[None if pd.isna(time) else time.isoformat() for time in table["time"]])
    return json.loads(table.to_json(orient="records", double_precision=6))


def _notes(own: Comparison) -> Iterator[str]:
    place, sums = own.place, own.outcomes[OUTCOMES].sum()
    yield words.clock(place) if own.tally.clock == "wall" else "The tally's times count from the start."
    if own.offset_s:
        source = "as the crossings show" if own.search else "as audit.offset_s says"
        yield f"The tally's clock is {_ahead(own.offset_s)} the camera's, {source}. That offset is taken off its times."
    elif own.search:
        yield "No clock offset was found, so the tally's times are taken as they are."
    if own.tally.is_totals:
        yield "Within a period's total, a missed and an extra crossing cancel, so there may be more errors."
    else:
        yield from _tallied_time(own)
    if sums["unobserved"]:
        when = "in periods that were not observed throughout" if own.tally.is_totals else "while nothing was observed"
        yield f"Left out: {words.counted(sums['unobserved'], 'crossing')} tallied {when}."
    if sums["untallied"]:
        yield f"Left out: {words.counted(sums['untallied'], 'crossing')} counted outside the tallied time."
    if others := [line for line in place.lines if line not in own.lines]:
        yield f"Left out, as the tally does not name them: the lines {', '.join(others)}."
    for way in set(DIRECTIONS) - set(own.directions):
        yield f"Left out: the direction {way}, as the tally has none. If it was counted, add a row with the count 0."


def _tallied_time(own: Comparison) -> Iterator[str]:
    lines: dict[str, list[str]] = {}
    for line, spans in own.spans.items():
        named = [words.between(own.place, *span) for span in spans.clip(0, own.place.observed.end_s) if np.ptp(span)]
        lines.setdefault(
            "; ".join(named[:_MOST_SPANS_NAMED]) + ("; and more" if named[_MOST_SPANS_NAMED:] else ""), []
        ).append(line)
    for when, names in lines.items():
        yield f"Tallied time{' at ' + ', '.join(names) if len(lines) > 1 else ''}: {when or 'none within the runs'}."
    if own.tally.marks.empty:
        yield "That time is inferred from the tally. To state it, add rows with the direction start and end."


def _doubts(own: Comparison) -> Iterator[str]:
    if own.tally.is_totals:
        return
    matched, missed = (int(own.outcomes[name].sum()) for name in ("matched", "missed"))
    if matched > missed and missed < _FEW:
        return
    if (swapped := len(own.lags_s(own.offset_s, swapped=True))) > max(2 * matched, (matched + missed) / 2, _FEW):
        yield f"{swapped} crossings would match with in and out swapped; 'in' is the way that a line's arrow points"
    elif own.search and not (own.search.is_related and (own.search.is_found or matched)):
        best_s, advice = own.search.best_s, "check that they are of the same time and line"
        if (better := len(own.lags_s(best_s))) > max(2 * matched, (matched + missed) / 2):
            advice = (
                f"{better} would match if the tally's clock were {_ahead(best_s)} the camera's, but so few may do that "
                "by chance. If you know the offset, give audit.offset_s"
            )
        yield f"the tally and the runs agree no better than chance; {advice}"


def _ahead(offset_s: float) -> str:
    return f"{abs(offset_s):.1f} s {'ahead of' if offset_s > 0 else 'behind'}"

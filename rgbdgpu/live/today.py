"""What the lines counted earlier today, before this start."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from rgbdgpu.analytics.cameras import may_be_one
from rgbdgpu.api import analyze
from rgbdgpu.config import Settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.page.counters import LineTotal
from rgbdgpu.results.run import INFO_FILE, Run, RunInfo

_LONGEST_DAY_S = 25 * 3600


def counted_today(out: Path, info: RunInfo, settings: Settings) -> dict[str, LineTotal]:
    """By the report's rules. Nothing, if today's runs in `out` do not fit the site in `info`."""
    totals: dict[str, LineTotal] = {}
    with suppress(UserError):
        runs = list(_todays_runs(out, info)) if info.site.lines else []
        for place in analyze(runs, settings, info.site).places if runs else ():
            since_s = min(run.start_time.timestamp() for run in place.summaries if run.start_time)
            for name, rows in place.line_counts.groupby("line"):
                total = totals.setdefault(str(name), LineTotal(since_s))
                total.since_s, total.observed_s = (
                    min(total.since_s, since_s),
                    total.observed_s + rows["observed_s"].sum(),
                )
                total.crossings.update({way: int(rows[way].sum()) for way in ("in", "out")})
    return totals


def _todays_runs(out: Path, now: RunInfo) -> Iterator[Run]:
    zone, now_s = now.site.time_zone, time.time()
    for file in sorted(out.glob(f"*/{INFO_FILE}")):
        with suppress(UserError, OSError):
            if file.stat().st_mtime > now_s - _LONGEST_DAY_S and (info := (run := Run(file.parent)).info).live:
                day = info.start_time and info.start_time.astimezone(zone).date()
                if day == datetime.fromtimestamp(now_s, UTC).astimezone(zone).date() and may_be_one(info, now):
                    yield run

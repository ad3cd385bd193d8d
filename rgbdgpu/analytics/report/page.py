"""The page. It has no script and loads nothing."""

from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from rgbdgpu.analytics.analysis import Analysis
from rgbdgpu.analytics.place import TABLES, Place
from rgbdgpu.analytics.report import words
from rgbdgpu.analytics.report.charts import calendar, charts
from rgbdgpu.analytics.report.days import day_tables, off_rows, unlisted
from rgbdgpu.analytics.report.downloads import downloads
from rgbdgpu.analytics.report.plan import SIDE, Plan
from rgbdgpu.analytics.report.quality import notes
from rgbdgpu.analytics.summary import MOST_PATHS

_PATHS_A_PAGE = 1000
_PRESENCE = ["most_present", "mean_present"]


def report_page(analysis: Analysis) -> str:
    """One self-contained HTML document."""
    places = analysis.places
    tables = {(number, name): getattr(place, name) for number, place in enumerate(places) for name in TABLES}
    tables = {key: table for key, table in tables.items() if len(table)}
    loader = PackageLoader(__package__)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        word.__name__: word for word in (words.number, words.duration, words.percent, words.counted)
    }
    environment.globals |= {"downloads": downloads(tables), "tables": tables, "SIDE": SIDE}
    environment.tests["known"] = pd.notna
    sections = [_section(place, analysis, min(MOST_PATHS, _PATHS_A_PAGE // len(places) + 1)) for place in places]
    return environment.get_template("report.html").render(sections=sections, version=version("rgbdgpu"))


def _section(place: Place, analysis: Analysis, most_paths: int) -> dict[str, Any]:
    footfall = place.footfall
    present = [(None, footfall), *place.occupancy.groupby("zone", sort=False)]
    return {
        "place": place,
        "span": words.span(place),
        "clock": words.clock(place),
        "headline": _headline(place),
        "footfall": charts(place, footfall, ["people"]),
        "calendar": calendar(place),
        "days": day_tables(place),
        "off": off_rows(place),
        "unlisted": unlisted(place),
        "period": words.period(place.periods.period_s),
        "site": words.site(place, with_path=False),
        "lines": {
            name: charts(place, table, ["in", "out"]) for name, table in place.line_counts.groupby("line", sort=False)
        },
        "presence": [(name, charts(place, table, _PRESENCE)[-1]) for name, table in present],
        "plan": Plan(place, most_paths),
        "notes": notes(place, analysis.repeats),
    }


def _headline(place: Place) -> dict[str, Any]:
    footfall, people, period_s = place.footfall, place.people, place.periods.period_s
    figures = {
        "people": footfall["people"].sum(min_count=1),
        "stay_s": (people["leave_s"] - people["enter_s"]).median(),
        "most": footfall["most_present"].max(),
        "mean": (footfall["mean_present"] * footfall["observed_s"]).sum(min_count=1) / (place.observed.total_s or 1),
        "busiest": None,
    }
    if len(people) and period_s >= 60:
        row = footfall.loc[footfall["people"].idxmax()]
        figures["busiest"] = {
            "period": words.period(period_s),
            "when": words.moment(row["start"], row["start_s"], period_s),
            "day": words.day(row["start"]) if pd.notna(row["start"]) else "from the start",
            "people": row["people"],
        }
    return figures

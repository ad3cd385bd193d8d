"""The page. It has no script and loads nothing."""

from importlib.metadata import version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from rgbdgpu.analytics.analysis import Analysis
from rgbdgpu.analytics.place import TABLES, Place
from rgbdgpu.analytics.report import words
from rgbdgpu.analytics.report.charts import calendar, charts, presence_chart
from rgbdgpu.analytics.report.days import day_tables, off_rows, unlisted
from rgbdgpu.analytics.report.downloads import downloads
from rgbdgpu.analytics.report.overview import day_rows, hour_rows, latest_week, place_tiles, store_tiles, trend_rows
from rgbdgpu.analytics.report.plan import SIDE, Plan
from rgbdgpu.analytics.report.quality import notes, store_notes
from rgbdgpu.analytics.store import STORE_TABLES, Store
from rgbdgpu.analytics.summary import MOST_PATHS

_PATHS_A_PAGE = 1000
_FILTERS = (
    *(words.number, words.duration, words.percent, words.counted),
    *(words.rate, words.change, words.signed, words.money, words.dash),
)


def report_page(analysis: Analysis) -> str:
    """One self-contained HTML document."""
    places = analysis.places
    tables: dict[tuple[Place | Store, str], pd.DataFrame] = {}
    tables |= {(place, name): getattr(place, name) for place in places for name in TABLES}
    tables |= {(store, name): getattr(store, name) for store in analysis.stores for name in STORE_TABLES}
    tables = {key: table for key, table in tables.items() if len(table)}
    loader = PackageLoader(__package__)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {word.__name__: word for word in _FILTERS}
    environment.globals |= {"downloads": downloads(tables), "tables": tables, "SIDE": SIDE}
    environment.tests["known"] = pd.notna
    most_paths = min(MOST_PATHS, _PATHS_A_PAGE // len(places) + 1)
    sections = {place: _section(place, analysis, most_paths) | {"n": n} for n, place in enumerate(places)}
    overviews = [_overview(store, [sections[place] for place in store.places]) for store in analysis.stores]
    return environment.get_template("report.html").render(overviews=overviews, version=version("rgbdgpu"))


def _overview(store: Store, sections: list[dict[str, Any]]) -> dict[str, Any]:
    queues = [
        row
        | {"label": row["queue"] if len(store.places) == 1 else f"{row['queue']} ({place.name})"}
        | {"chart": presence_chart(place, place.queue_lengths[place.queue_lengths["queue"] == row["queue"]])}
        for place in store.places
        for row in place.queues.to_dict("records")
    ]
    overview = {
        "store": store,
        "sections": sections,
        "span": words.span(store),
        "clock": words.clock(store),
        "period": words.period(store.periods.period_s),
        "tiles": list(store_tiles(store)),
        "notes": store_notes(store),
        "has_staff_zones": any(place.site.staff_zones for place in store.places),
        "queues": queues,
        "days": day_rows(store),
        "hours": hour_rows(store),
        "trends": trend_rows(store),
        "week": latest_week(store),
    }
    if store.doors:
        overview["visitors"] = charts(store, store.visitors, ["visitors"])
        overview["calendar"] = calendar(store, store.visitors, "visitors")
        overview["inside"] = presence_chart(store, store.visitors)
    return overview


def _section(place: Place, analysis: Analysis, most_paths: int) -> dict[str, Any]:
    footfall = place.footfall
    present = [(None, footfall), *place.occupancy.groupby("zone", sort=False)]
    return {
        "place": place,
        "span": words.span(place),
        "clock": words.clock(place),
        "tiles": list(place_tiles(place)),
        "people": footfall["people"].sum(min_count=1),
        "footfall": charts(place, footfall, ["people"]),
        "calendar": None if place.site.doors else calendar(place, footfall, "people"),
        "days": day_tables(place),
        "off": off_rows(place),
        "unlisted": unlisted(place),
        "period": words.period(place.periods.period_s),
        "site": words.site(place, with_path=False),
        "lines": {
            name: charts(place, table, ["in", "out"]) for name, table in place.line_counts.groupby("line", sort=False)
        },
        "presence": [(name, presence_chart(place, table)) for name, table in present],
        "plan": Plan(place, most_paths),
        "notes": notes(place, analysis.repeats),
    }

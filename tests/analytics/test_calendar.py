"""Days, downtime and the page, over real and generated calendars."""

import html
import re
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from rgbdgpu import analyze
from rgbdgpu.analytics.report import report_page
from rgbdgpu.core.gaps import Gap
from scripts.measure.analytics.made_up import write_run

HOUR_S, DAY_S = 3600, 86400
LISBON = ZoneInfo("Europe/Lisbon")
MONDAY = datetime(2026, 6, 1, tzinfo=LISBON)
CLOCK_CHANGES = [
    ("Europe/Berlin", "2026-03-29T01:00Z"),
    ("Europe/Berlin", "2026-10-25T01:00Z"),
    ("America/Santiago", "2026-09-06T04:00Z"),  # There is no midnight.
    ("America/Santiago", "2026-04-05T03:00Z"),
    ("America/Havana", "2026-11-01T05:00Z"),  # There are two.
    ("Australia/Lord_Howe", "2026-10-03T15:30Z"),  # By half an hour.
    ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
    ("Antarctica/Troll", "2026-10-25T01:00Z"),  # By two.
    ("Pacific/Apia", "2011-12-30T10:00Z"),  # By a whole day.
    ("Asia/Kathmandu", "2026-12-31T18:15Z"),  # Only the year changes.
]


def outage(time_s, duration_s):
    return Gap(frame=0, time_s=time_s, duration_s=duration_s, stream="depth", kind="outage", reason="")


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", page)).split())


@pytest.fixture
def trade(tmp_path_factory, site, walk):
    """Runs from (start, duration_s, gaps). One person comes in 4 s into each of their observed stretches."""

    def make(spans, zone=LISBON, crowd=1):
        out, arrivals = tmp_path_factory.mktemp("out"), []
        for number, (start, duration_s, gaps) in enumerate(spans):
            times_s = [4, *(gap.time_s + gap.duration_s + 4 for gap in gaps)]
            arrivals += [start.astimezone(UTC) + timedelta(seconds=time_s) for time_s in times_s]
            tracks = pd.concat(walk(n, (at_s, 0, 1), (at_s + 0.4, 0, 3)) for n, at_s in enumerate(times_s))
            tracks = pd.concat([tracks] * crowd).assign(track_id=lambda rows: np.arange(len(rows)) // 5)
            facts = {"start_time": start, "gaps": gaps, "site": site.replace(time_zone=zone)}
            write_run(out / f"run {number}", tracks, duration_s, 10, **facts)
        return out, arrivals

    return make


def opening_hours(*hours):
    """From (day, opens, closes)."""
    return [(MONDAY + timedelta(day, hours=opens), (closes - opens) * HOUR_S, ()) for day, opens, closes in hours]


@st.composite
def calendars(draw):
    name, change = draw(st.sampled_from(CLOCK_CHANGES))
    zone = draw(st.sampled_from([ZoneInfo(name), ZoneInfo(name), None]))
    offset = timezone(timedelta(minutes=draw(st.integers(-12 * 60, 14 * 60))))
    at, spans = datetime.fromisoformat(change) - timedelta(seconds=draw(st.floats(0, 3 * DAY_S))), []
    for _ in range(draw(st.integers(1, 4))):
        lengths_s = st.integers(20, HOUR_S) | st.integers(1, 30).map(lambda hours: hours * HOUR_S)
        seen_s, lost_s = draw(lengths_s), draw(st.just(0) | lengths_s)
        gaps = (outage(seen_s, lost_s),) if lost_s else ()
        duration_s = seen_s + lost_s + (draw(lengths_s) if lost_s else 0)
        spans.append((at.astimezone(offset), duration_s, gaps))
        at += timedelta(seconds=duration_s + draw(lengths_s | st.integers(DAY_S, 100 * DAY_S)))
    return spans, zone


@hypothesis_settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(calendars())
@example((opening_hours((0, 17.5, 17.6), (3, 11, 11.1)), LISBON))
@example((opening_hours((0, 9, 18), (1, 9, 18), (2, 9, 18), (3, 9, 11.25)), LISBON))
@example(([(datetime(2026, 3, 27, 12, tzinfo=UTC), 4 * DAY_S, ())], LISBON))
def test_any_calendar_adds_up(trade, settings, calendar):
    spans, zone = calendar
    out, arrivals = trade(spans, zone)
    analysis = analyze(out, settings)
    (place,) = analysis.places
    lost_s = [gap.duration_s for *_, gaps in spans for gap in gaps]
    observed_s = sum(duration_s for _, duration_s, _ in spans) - sum(lost_s)
    span_s = spans[-1][0].timestamp() + spans[-1][1] - spans[0][0].timestamp()

    by_date = Counter(f"{time.astimezone(zone or spans[0][0].tzinfo):%Y-%m-%d}" for time in arrivals)
    assert place.days.query("people > 0").set_index("date")["people"].to_dict() == by_date
    assert place.line_days["in"].sum() == len(arrivals)
    assert place.days["observed_s"].sum() == pytest.approx(observed_s, abs=0.01)
    assert place.days["people"].isna().tolist() == (place.days["observed_s"] < 1e-3).tolist()
    assert len(place.downtime) == len(spans) - 1 + len(lost_s)
    assert place.downtime["duration_s"].sum() == pytest.approx(span_s - observed_s, abs=0.01)

    page = re.sub(r'"data:[^"]*"', "", report_page(analysis))
    assert not re.search(r"\b(nan|inf|None|NaT)\b|<NA>|&lt;NA", page)
    assert ("to the end was observed" in page) == place.downtime.empty
    if 1 < len(place.days) <= 42:
        cells = re.findall(r'style="--share:[^>]*>(\d+)', page)
        assert sum(map(int, cells)) == len(arrivals)


def test_downtime_between_runs_has_its_date_and_time(trade, cli, tmp_path):
    out, _ = trade(opening_hours((0, 0, 10), (0, 15, 30)))
    outcome = cli("report", out, "-o", tmp_path / "report.html", "--tables", tmp_path)
    text = text_of((tmp_path / "report.html").read_text("utf-8"))
    assert "off: Mon 1 Jun, 10:00 to 15:00 (5 h)" in outcome.out
    assert "The camera was off for 5 h, Mon 1 Jun, 10:00 to 15:00" in text
    assert ("5 h of 30 h was not observed" in text, "1 caution" in text) == (True, True)
    assert pd.read_csv(tmp_path / "downtime.csv")[["start", "end", "cause"]].values.tolist() == [
        ["2026-06-01T10:00:00.000+01:00", "2026-06-01T15:00:00.000+01:00", "between runs"]
    ]
    assert pd.read_csv(tmp_path / "days.csv")["date"].tolist() == ["2026-06-01", "2026-06-02"]


def test_downtime_over_one_midnight_is_not_taken_for_closing(trade, settings):
    text = text_of(report_page(analyze(trade(opening_hours((0, 9, 22), (1, 3, 15)))[0], settings)))
    assert ("off for 5 h, Mon 1 Jun, 22:00 to Tue 2 Jun, 03:00" in text, "1 caution" in text) == (True, True)


@pytest.mark.parametrize(
    ("hours", "partly"),
    [
        ([(day, 9, 18) for day in range(7)], []),
        ([(day, 9 + day / 60, 18) for day in range(7)], []),
        ([(day, *half) for day in range(5) for half in ((9, 13), (15, 19))], []),
        ([(day, 9, 14 if day % 7 == 5 else 18) for day in range(21)], []),
        ([*((day, 9, 18) for day in range(5)), (5, 8, 12), (5, 14.25, 21)], [6]),
        ([*((day, 9, 18) for day in range(5)), (5, 9, 19), (5, 20, 22)], [6]),
        ([(0, 9, 18), (1, 12, 21), (2, 9, 18), (3, 9, 11)], [2, 4]),
        ([(0, 9, 12), (0, 13, 18), (1, 9, 18)], [1]),
        ([(0, 17, 72 + 11)], [1, 4]),
        ([(0, 9, 22), (1, 3, 24 + 15)], [1, 2, 3]),
    ],
    ids=[
        "regular",
        "minutes late",
        "lunch",
        "Saturdays",
        "long day",
        "late hours",
        "ends",
        "two days",
        "24 h",
        "night",
    ],
)
def test_which_days_are_only_partly_observed(trade, settings, hours, partly):
    text = text_of(report_page(analyze(trade(opening_hours(*hours))[0], settings)))
    table = text[text.index("Day by day") : text.index("Total")]
    assert [int(day) for day in re.findall(r"(\d+) Jun [\d hmin]+ only [\d hmin]+ \*", table)] == partly


def test_a_day_of_23_or_25_hours_is_whole(trade, settings):
    for start, hours in (("2026-03-27", 119), ("2026-10-23", 121)):
        spans = [(datetime.fromisoformat(start).replace(tzinfo=LISBON), hours * HOUR_S, ())]
        days = analyze(trade(spans)[0], settings).table("days")
        assert (days["missed_s"].tolist(), days["observed_s"][2] / HOUR_S) == ([0] * 5, hours - 96)


def test_nights_are_no_caution_and_an_outage_among_them_is(trade, settings):
    spans = opening_hours(*((day, 9, 18) for day in range(15) if day % 7 != 6))
    assert "caution" not in text_of(report_page(analyze(trade(spans)[0], settings)))
    spans[4] = (*spans[4][:2], (outage(3 * HOUR_S, 2.25 * HOUR_S),))
    text = text_of(report_page(analyze(trade(spans)[0], settings)))
    assert "Fri 5 Jun, 12:00 to 14:15 2 h 15 min the camera was out" in text
    assert "off 12 times outside its usual hours, typically from 18:00 to 09:00" in text


def test_lost_days_are_an_outage_however_short_the_usual_day_is(trade, settings):
    spans = opening_hours(*((day, 9, 9.01) for day in (0, 1, 2, 3, 4, 14)))
    assert "off for 239 h, Fri 5 Jun, 09:01 to Mon 15 Jun" in text_of(report_page(analyze(trade(spans)[0], settings)))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_days_can_be_read_on_a_phone_and_fit_a4(trade, settings):
    out, _ = trade(opening_hours((0, 0, 23.5), (1, 0, 24)), crowd=1200)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(report_page(analyze(out, settings)))
        for media, width, tables in (("screen", 360, ".days"), ("print", 688, ".days, .calendar table")):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            assert re.search(r"Tue 2 Jun\s+(24 h\s+)?1,200\s+1,200\s+0", page.locator(".days").inner_text())
            assert "Tue 2 Jun" in page.locator(".people-chart").inner_text()
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.locator(tables).evaluate_all("all => all.every(t => t.offsetWidth <= t.parentNode.clientWidth)")
        assert page.locator(".calendar td").evaluate_all("all => all.every(td => td.scrollWidth <= td.clientWidth)")
        assert "People by day (CSV)" in page.locator("a.download").all_text_contents()

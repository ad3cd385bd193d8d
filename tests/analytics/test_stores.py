"""Visitors, staff, groups, children, queues, occupancy, conversion and trends, on scripted tracks."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from rgbdgpu import UserError, analyze
from rgbdgpu.analytics.observed import Observed
from rgbdgpu.analytics.occupancy import reconciled
from rgbdgpu.analytics.report import report_page
from rgbdgpu.analytics.sales import Clock, read_sales
from rgbdgpu.core.gaps import Gap
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.site import Queue
from scripts.measure.analytics import stores

LISBON, HOUR_S = ZoneInfo("Europe/Lisbon"), 3600
MONDAY = datetime(2026, 3, 23, 9, tzinfo=LISBON)


def box(left_m, right_m):
    return (left_m, 3.5), (right_m, 3.5), (right_m, 4.5), (left_m, 4.5)


def outage(time_s, duration_s):
    return (Gap(frame=0, time_s=time_s, duration_s=duration_s, stream="camera", kind="outage", reason="unplugged"),)


def values(column):
    return [None if pd.isna(value) else value for value in column]


@pytest.fixture(scope="module")
def till(site):
    zones = {"wait": box(-3, 0), "pay": box(0, 1), "counter": box(1.5, 2.5)}
    queues = {"till": Queue(wait="wait", service="pay")}
    return site.replace(zones=zones, doors=["door"], staff_zones=["counter"], queues=queues, time_zone=LISBON)


@pytest.fixture
def door(run, walk, site):
    """A run in which people come in and leave at these times."""

    def make(came_s, left_s=(), camera="front", store="High Street", start_time=MONDAY, **facts):
        tracks = [walk(n, (t - 1, 0, 1), (t + 1, 0, 3)) for n, t in enumerate(came_s)]
        tracks += [walk(1000 + n, (t - 1, 0, 3), (t + 1, 0, 1)) for n, t in enumerate(left_s)]
        own = site.replace(name=camera, store=store, zones={}, doors=["door"], time_zone=LISBON)
        name = f"{camera} {start_time and start_time.date()}"
        return run(*tracks, name=name, **{"site": own, "start_time": start_time, "duration_s": 2 * HOUR_S} | facts)

    return make


def test_a_till_with_four_customers_and_a_clerk_who_steps_out_twice(cli, run, walk, till, settings, tmp_path):
    def customer(track_id, at_s, *waypoints):
        return walk(track_id, (at_s, 0, 1), (at_s + 2, 0, 3), (at_s + 5, -4, 4), *waypoints)

    clerk = [
        walk(1, (0, 2, 4), (20, 2, 4), (23, 5, 4)),
        walk(2, (26, 5, 4), (29, 2, 4), (90, 2, 4), (93, 0, 3), (95, 0, 1)),
        walk(3, (100, 0, 1), (102, 0, 3), (104, 2, 4), (190, 2, 4)),
    ]
    walks_through = customer(4, 25, (34.5, 0.5, 4), (50, 0.5, 4), (53, 0.5, 1))
    waits = customer(5, 32, (40.5, -0.5, 4), (52, -0.5, 4), (53, 0.5, 4), (70, 0.5, 4), (73, 0.5, 1))
    gives_up = customer(6, 40, (47.5, -1.5, 4), (60, -1.5, 4), (61, -1.5, 3), (63, 0, 3), (65, 0, 1))
    passes = customer(7, 110, (122, 3, 4), (126, 0, 3), (128, 0, 1))
    folder = run(*clerk, walks_through, waits, gives_up, passes, site=till, duration_s=200)
    outcome = cli("report", folder, "-o", tmp_path / "report.html", "--tables", tmp_path / "tables")
    assert all(
        words in outcome.out for words in ("4 customers", "visitors 4", "line door: 5 in", "2 served, 1 gave up")
    )
    assert pd.read_csv(tmp_path / "tables/people.csv").query("staff")["track_id"].tolist() == [1, 2, 3]
    visits = pd.read_csv(tmp_path / "tables/queue_visits.csv")
    assert visits[["queue", "track_id", "abandoned"]].values.tolist() == [["till", k, k == 6] for k in (4, 5, 6)]
    assert visits["wait_s"].tolist() == pytest.approx([0, 14.5, 14.5], abs=0.2)
    assert visits["service_s"].tolist() == pytest.approx([16.5, 18, np.nan], abs=0.2, nan_ok=True)
    analysis = analyze(folder, settings)
    assert analysis.table("queue_lengths")["most_present"].max() == 2
    assert analysis.table("footfall")["people"].sum() == 4
    assert analysis.table("stores").loc[0, ["exits", "most_present"]].tolist() == [4, 3]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", page)[:2] == [("Visitors", "4"), ("Average wait", "7.2 s")]
    assert not any(f"<h2>{part}" in page for part in ("Conversion", "Trends"))


def test_who_is_lost_changes_lanes_or_comes_along_has_not_given_up(run, walk, till, settings):
    lanes = {"one": Queue(wait="wait", service="pay"), "two": Queue(wait="wait", service="counter")}
    pays = (10, -4, 4), (13, -1, 4), (30, -1, 4), (33, 2, 4), (45, 2, 4), (47, 2, 2)
    companion = walk(2, (10, -4.6, 4), (13, -1.6, 4), (45, -1.6, 4), (47, -1.6, 2))
    hidden = walk(3, (60, -4, 4), (63, -1, 4), (80, -1, 4))
    two_tills = till.replace(queues=lanes, staff_zones=[])
    (place,) = analyze(run(walk(1, *pays), companion, hidden, site=two_tills), settings).places
    columns = ["queue", "track_id", "abandoned", "cut_off"]
    assert place.queue_visits[columns].values.tolist() == [["two", 1, False, False], ["one", 3, False, True]]
    assert values(place.queues["mean_wait_s"]) == [None, pytest.approx(21.5, abs=0.2)]


def test_a_companion_who_walks_straight_to_the_till_does_not_hide_the_wait(run, walk, till, settings):
    queues = walk(1, (0, -4, 1), (4, -4, 4), (7, -1, 4), (30, -1, 4), (31, 0.4, 4), (40, 0.4, 4), (42, 0.4, 2))
    joins = walk(2, (0, -4.5, 1), (4, -4.5, 4), (20, -4.5, 4), (26, 0.7, 2), (29, 0.7, 4), (41, 0.7, 4), (43, 0.7, 2))
    visits = analyze(run(queues, joins, site=till), settings).table("queue_visits")
    assert visits["wait_s"].tolist() == [pytest.approx(23.3, abs=0.3)]


def test_children_are_known_by_their_standing_height(run, walk, settings):
    def person(track_id, walking_m, resting_m, y_m=3):
        rows = walk(track_id, (0, -2, y_m), (3, 1, 3), (60, 1, 3))
        return rows.assign(height_m=np.where(rows["time_s"] < 3, walking_m, resting_m))

    seated = walk(4, (0, 0, 5), (60, 0.6, 5), height_m=1.25)
    people = analyze(run(person(1, 1.75, 1.25), person(2, 1.2, 1.2), person(3, 1.3, 1.7), seated), settings).table(
        "people"
    )
    assert values(people["height_m"].round(2)) == [1.75, 1.2, 1.7, None]
    assert people["child"].tolist() == [False, True, False, False]


def test_companions_are_one_buying_unit_and_strangers_in_a_queue_are_not(run, walk, till, settings):
    family = [walk(n, (10, x_m, 1), (15, x_m, 6)) for n, x_m in enumerate((-0.7, 0, 0.7))]
    ahead = walk(3, (30, 0, 1), (33, 0, 4), (60, 0, 4))
    behind = walk(4, (32, 0, 1), (34.3, 0, 3.3), (60, 0, 3.3))
    parting = [walk(5 + n, (70, x_m, 1), (72, x_m, 3), (80, 20 * x_m, 3)) for n, x_m in enumerate((-0.3, 0.3))]
    analysis = analyze(run(*family, ahead, behind, *parting, site=till), settings)
    assert analysis.table("people")["group"].tolist() == [1, 1, 1, 2, 3, 4, 5]
    assert analysis.table("stores").loc[0, ["visitors", "groups"]].tolist() == [7, 5]


def test_a_store_is_unknown_while_one_of_its_doors_is(door, settings, tmp_path):
    front = door([100, 200, 4000, 7300], [300, 400, 4100, 7400], duration_s=3 * HOUR_S)
    back = door([500], [600], "back", gaps=outage(HOUR_S, HOUR_S), duration_s=3 * HOUR_S)
    rows = ["09:10,10", "09:20,5.5", "09:25,-5.5", "10:10,99", "10:20,99", "11:30,1", "12:30,99"]
    (sales := tmp_path / "sales.csv").write_text("time,amount\n" + "".join(f"2026-03-23 {row}\n" for row in rows))
    analysis = analyze([front, back], settings, sales=sales)
    hours = analysis.table("conversion")
    assert [values(hours[name]) for name in ("visitors", "sales", "takings")] == [
        [3, None, 1],
        [2, None, 1],
        [10, None, 1],
    ]
    assert values(hours["conversion"]) == [2 / 3, None, 1]
    assert analysis.table("store_days").loc[0, ["observed_s", "conversion", "most_present"]].tolist() == [7200, 0.75, 2]
    page = report_page(analysis)
    assert all(words in page for words in ("3 more sales fell in time", "“door” at “back” was observed least", "75.0%"))


def test_a_camera_whose_drawing_changed_still_watches_its_door(door, site, settings):
    redrawn = site.replace(name="front", store="High Street", doors=["door"], time_zone=LISBON)
    analysis = analyze([door([100]), door([100, 200], start_time=MONDAY + timedelta(1), site=redrawn)], settings)
    assert (len(analysis.places), analysis.table("store_days")["visitors"].tolist()) == (2, [1, 2])


def test_several_stores_are_compared_first(door, settings, tmp_path):
    runs = [door([100, 200]), door([60], camera="back"), door([100, 300], start_time=MONDAY + timedelta(1))]
    runs += [door([50], camera="back", start_time=MONDAY + timedelta(1)), door([70], camera="mall", store="<b>Mall")]
    (sales := tmp_path / "sales.csv").write_text("time\n2026-03-23 09:10\n")
    with pytest.raises(UserError, match="add a column named store"):
        analyze(runs, settings, sales=sales)
    sales.write_text("time,shop\n2026-03-23 09:10,high\N{NO-BREAK SPACE}street\n2026-03-23 09:10,Outlet\n")
    analysis = analyze(runs, settings, sales=sales)
    table = analysis.table("stores")
    assert table[["store", "visitors"]].values.tolist() == [["High Street", 6], ["<b>Mall", 1]]
    assert values(table["conversion"]) == [1 / 3, None]  # The file says nothing of Tuesday, or of the mall.
    assert "the sales of Outlet are left out" in analysis.warnings[0]
    page = report_page(analysis)
    assert ("<b>Mall" in page, page.index("&lt;b&gt;Mall") < page.index("<dt>")) == (False, True)


def test_sales_that_cannot_be_matched_are_refused(door, run, site, settings, tmp_path):
    (sales := tmp_path / "sales.csv").write_text("time\n2025-03-23 09:10\n")
    for runs, cause in [
        (door([100]), "its sales are of 2025-03-23"),
        (door([100], start_time=None), "source.start_time"),
        (door([100], camera="side", site=site.replace(doors=["door"], time_zone=None)), "states no time_zone"),
        (run(), "in the site's doors"),
        ([door([100]), door([200], camera="back", start_time=None)], "cannot be added up"),
    ]:
        with pytest.raises(UserError, match=cause):
            analyze(runs, settings, sales=sales)
    sales.write_text("time\n2026-03-23 09:10\n2026-03-23 09:20\n")
    (later := tmp_path / "later.csv").write_text("time\n2026-03-23 09:20\n2026-03-23 09:30\n")
    with pytest.raises(UserError, match="some of the same sales"):
        analyze(door([100]), settings, sales=[sales, later])


@pytest.mark.parametrize(
    "text",
    [
        "time,amount\nT1,1234.5\nT2,-3\nT3,7",
        "Zeit des Exports\n\nTime;Total (€)\nT1;1.234,50 €\nT2;-3,00 €\nT3;7,- \nTotal;1.238,50 €",
        'Timestamp,Gross sales\nT1,"$1,234.50"\nT2,($3.00)\nT3,US$ 7',
        "time;amount\nT1;CHF 1'234.50\nT2;3.00- CHF\nT3;Fr. 7",
        "time\tamount\ttype\nT1\t1 234,5\tSale\nT2\t3\tRefund\nT3\t7\tSale",
        "receipt no,time,price\n1,T1,1000\n1,T1,234.5\n2,T2,-3\n3,T3,8\n3,T3,-1",
    ],
)
def test_amounts_as_tills_save_them(text, tmp_path):
    (path := tmp_path / "sales.csv").write_text(re.sub(r"T(\d)", r"2026-03-23 09:0\1", text), "utf-8")
    receipts = read_sales(path, {"shop": Clock(LISBON, [])}, False)[0]["shop"]
    assert receipts[["amount", "is_sale"]].values.tolist() == [[1234.5, True], [-3, False], [7, True]]


@pytest.mark.parametrize(
    ("amounts", "cause"),
    [
        (["1.234", "5"], "for decimals or for thousands"),
        (["1,5", "2.5"], "alike"),
        (["3", "paid"], "line 3"),
        ([], "no sales"),
    ],
)
def test_doubtful_amounts_are_refused(amounts, cause, tmp_path):
    (path := tmp_path / "sales.csv").write_text("time;amount\n" + "".join(f"2026-03-23 9:00;{a}\n" for a in amounts))
    with pytest.raises(UserError, match=cause):
        read_sales(path, {"shop": Clock(LISBON, [])}, False)


def test_a_payment_that_did_not_go_through_is_no_sale(tmp_path):
    rows = "".join(f"2026-03-23 9:00,{status},5\n" for status in ("Paid", "Voided", "DECLINED", "refunded"))
    (path := tmp_path / "sales.csv").write_text("time,Payment status,total\n" + rows)
    receipts = read_sales(path, {"shop": Clock(LISBON, [])}, False)[0]["shop"]
    assert receipts[["amount", "is_sale"]].values.tolist() == [[5, True], [0, False], [0, False], [5, True]]


def test_trends_compare_the_local_times_that_both_weeks_observed(door, settings):
    """The clocks go forward between the two weeks."""
    before = [door([100, 200, 4000, 4100, 4200]), door([100], start_time=MONDAY + timedelta(1), gaps=outage(600, 6600))]
    now = [door([100, 200, 300], start_time=MONDAY + timedelta(7), duration_s=HOUR_S)]
    now += [door([100, 200, 900], start_time=MONDAY + timedelta(day)) for day in (8, 9)]
    analysis = analyze([*before, *now], settings)
    assert analysis.table("trends").iloc[:, :6].values.tolist() == [
        ["day", "2026-03-30", 3600, 3, 2, 0.5],
        ["day", "2026-03-31", 600, 2, 1, 1],
        ["week", "2026-03-30", 4200, 5, 3, pytest.approx(2 / 3)],
    ]
    assert "<dt>Week on week</dt><dd>+66.7%</dd>" in report_page(analysis)


@pytest.mark.parametrize(
    ("missed", "until_s", "lost_s"),
    [(0, 36000, 0), (1, 36000, 0), (-1, 36000, 0), (0, 18000, 0), (0, 36000, 3000)],
)
def test_occupancy_neither_drifts_nor_goes_negative(missed, until_s, lost_s):
    """Ten are inside at a time. Every 25th entry or exit may be missed, or the camera be out as they thin out."""
    came_s = np.r_[np.arange(1000, 20000, 60.0), np.arange(20000, 34000, 60.0 + lost_s / 10)]
    times_s, changes = np.r_[came_s, came_s + 601], np.repeat([1, -1], len(came_s))
    seen = Observed(np.array([(0, until_s, 1), (19000, 19000 + lost_s, -1)], float))
    kept = np.flatnonzero(seen.holds(times_s) & ((changes != missed) | (np.arange(len(changes)) % 25 != 12)))
    kept = kept[times_s[kept].argsort()]
    day = reconciled(times_s[kept], changes[kept], 0, until_s, seen)
    true = changes @ (times_s[:, None] <= day.times_s)
    assert (day.inside.min(), np.abs(day.inside - true).max() <= 1) == (0, True)
    assert day.visit_s == pytest.approx(601, rel=0.05)


def test_one_missed_exit_does_not_lengthen_a_quiet_stores_visits():
    times_s = np.delete((1000 * np.arange(1, 31)[:, None] + [0, 120.0]).ravel(), 9)
    day = reconciled(times_s, np.delete(np.tile([1, -1], 30), 9), 0, 32000, Observed(np.array([(0, 32000.0, 1)])))
    assert day.visit_s == pytest.approx(120, rel=0.3)


def test_a_missed_exit_and_people_still_inside_do_not_lengthen_the_mean_visit(run, walk, till, settings):
    """Somebody comes every 20 s for 30 s. Every third stays in view, and the second's exit is missed."""
    tracks = []
    for n, t in enumerate(range(10, 400, 20)):
        way = (t - 1, 0, 1), (t + 1, 0, 3), (t + 29, 0, 3), (t + 31, 0, 1)
        seen = [way[:2]] if n == 1 or t > 360 else [way] if n % 3 == 0 else [way[:2], way[2:]]
        tracks += [walk(2 * n + k, *own, height_m=1.55 + 0.07 * (n % 5)) for k, own in enumerate(seen)]
    totals = analyze(run(*tracks, site=till, duration_s=400), settings).table("stores").iloc[0]
    assert (totals["visitors"], totals["exits"], totals["mean_visit_s"]) == (20, 17, pytest.approx(30, rel=0.05))


def test_a_visit_across_midnight_counts_and_a_mean_needs_half_to_have_left(door, settings):
    runs = door([100, 1500, 1700, 3000], [400, 2100, 2300, 3300], start_time=MONDAY.replace(hour=23, minute=30))
    analysis = analyze(runs, settings)
    assert values(analysis.table("store_days")["mean_visit_s"]) == [None, pytest.approx(500, rel=0.05)]
    assert analysis.table("stores").loc[0, "mean_visit_s"] == pytest.approx(450, rel=0.05)


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_door_that_points_outwards_is_pointed_out(is_reversed, door, settings):
    came_s, left_s = range(600, 6000, 300), range(1000, 6400, 300)
    runs = door(left_s, came_s) if is_reversed else door(came_s, left_s)
    assert ("points into the store" in report_page(analyze(runs, settings))) == is_reversed


@pytest.mark.parametrize("days", [(0,), (0, 1, 7)])
def test_a_door_that_points_outwards_gives_no_figures_of_the_store(days, door, settings, tmp_path):
    came_s, left_s = range(600, 6000, 300), range(1000, 6400, 300)
    runs = [door(left_s, came_s, start_time=MONDAY + timedelta(day)) for day in days]
    (sales := tmp_path / "sales.csv").write_text("time\n2026-03-23 09:20\n2026-03-23 12:00\n")
    analysis = analyze([*runs, door(came_s, left_s, "mall", "Mall")], settings)
    assert values(analysis.table("stores")["visitors"]) == [None, 18]
    assert "Visitors and occupancy are unknown" in report_page(analysis)

    analysis = analyze(runs, settings, sales=sales)
    figures = ["visitors", "groups", "children", "exits", "most_present", "mean_visit_s", "conversion"]
    for name in ("stores", "store_days", "visitors", "conversion"):
        assert analysis.table(name).filter(figures).isna().all(axis=None)
    assert (analysis.table("trends").empty, analysis.table("stores").loc[0, "sales"]) == (True, 1)
    assert analysis.table("line_counts")["in"].sum() == 18 * len(days)
    assert all(words in report_page(analysis) for words in ("Visitors and occupancy are unknown", "<p>1 sale."))


def test_a_door_that_nobody_leaves_by_gives_no_occupancy(door, settings):
    analysis = analyze(door(range(100, 7000, 300)), settings)
    assert values(analysis.table("store_days").loc[0, ["visitors", "imbalance", "most_present"]]) == [23, 23, None]
    assert "Occupancy is unknown on 1 day" in report_page(analysis)


@pytest.mark.parametrize(("state", "said"), [("unverified", "is unverified: nobody"), ("contradicted", "contradicts")])
def test_a_doubtful_calibration_stands_above_the_figures(state, said, cli, run, tmp_path):
    verdict = Verdict(state=state, reason="nobody walked")
    outcome = cli("report", run(verdict=verdict, pose_doubt=verdict.contradiction), "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (said in outcome.out, page.index(said) < page.index("<dt>People seen")) == (True, True)


def test_the_simulated_store_against_its_script(tmp_path):
    scene = stores.scene(seed=1, duration_s=150)
    scores = stores.scores(scene, stores.true_paths(scene, tmp_path / "run"))
    assert scores["visitors"] == scores["true visitors"] > [5]
    for name in ("occupancy", "staff", "customers", "groups", "close wait_s", "close service_s"):
        assert scores[name] and np.mean(scores[name]) >= 0.75, name

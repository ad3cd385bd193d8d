from datetime import date
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from rgbdgpu.core.csv_cells import CsvFault, csv_cells, without_totals
from rgbdgpu.core.csv_times import TIME_COLUMNS, durations_s, wall_times

BERLIN = ZoneInfo("Europe/Berlin")


def cells(text, encoding="utf-8"):
    return without_totals(csv_cells(text.encode(encoding), ["time|date"], TIME_COLUMNS | {"amount": ["total"]}))


def times(text, days=()):
    return [time.isoformat() for time in wall_times(cells(text), BERLIN, days)]


@pytest.mark.parametrize(
    "text",
    [
        "time\n2026-03-25 14:05:30",
        "Timestamp\n2026-03-25T13:05:30Z",
        "time\n2026-03-25T08:05:30.000-0500",
        "time\n2026-03-25 15:05:30 UTC+2",
        "time\n2026/03/25 14:05:30 CET",
        "Date/Time\n3/25/26 2:05:30\N{NARROW NO-BREAK SPACE}PM",
        "date\n25/03/2026 14:05:30",
        'time\n"Wednesday, March 25th, 2026 at 2:05:30 p.m."',
        "time\n25-Mar-26 14:05:30",
        "Date;Time\n25.03.2026;14.05.30",
        "Sale date\tSale time\n2026-03-25 00:00:00\t14:05:30",
        "date,time\n20260325,14:05:30",
        "date,time\n2026-03-25,2026-03-25 14:05:30",
        "date,time\n46106,0.587152778",
        "time\n46106.587152778",
        "time\n1774443930",
        "time\n1774443930000",
        "Till 3\nDate,2026-03-01\n\nReceipt,Created at,Total\n#1001,2026-03-25 14:05:30,3\n# checked\nTotal,,3",
    ],
)
def test_one_instant_as_people_write_it(text):
    assert times(text) == ["2026-03-25T14:05:30+01:00"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    assert cells("time;line\r\n1;Tür €\r\n", encoding).to_dict("index") == {2: {"time": "1", "line": "Tür €"}}


def test_a_date_holds_for_the_rows_below_it():
    assert times("date,time\n2026-03-25,9am\n,12:10 AM") == ["2026-03-25T09:00:00+01:00", "2026-03-25T00:10:00+01:00"]


def test_the_order_of_day_and_month_is_the_files_or_that_of_the_expected_days():
    assert times("time\n02/03/2026 9:00\n13/03/2026 9:00")[0][:10] == "2026-03-02"
    assert times("time\n02/03/2026 9:00\n02/13/2026 9:00")[0][:10] == "2026-02-03"
    assert times("time\n02.03.2026 9:00")[0][:10] == "2026-03-02"
    assert times("time\n02/03/2026 9:00", [date(2026, 2, 3)])[0][:10] == "2026-02-03"
    assert times("time\n9:00", [date(2026, 2, 3)])[0][:10] == "2026-02-03"
    with pytest.raises(CsvFault, match="the day or the month"):
        times("time\n02/03/2026 9:00", [date(2026, 2, 3), date(2026, 3, 2)])


@pytest.mark.parametrize("step", [1, -1])
def test_the_rows_order_tells_the_repeated_hour(step):
    rows = [f"2026-10-25 {clock}" for clock in ("01:50", "02:10", "02:50", "02:20", "03:10")][::step]
    assert [time[-4] for time in times("\n".join(["time", *rows]))][::step] == list("22211")
    assert times("time\n2026-10-25 02:10 CEST\n2026-10-25 02:20 CET")[1] == "2026-10-25T02:20:00+01:00"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("02/03/2026 9:00", "line 2: time is '02/03/2026 9:00'; the day or the month may come first"),
        ("13/03/2026 9:00\n03/13/2026 9:00", "line 2 has the day before the month, and line 3 has it after"),
        ("2026-02-30 9:00", "that is no date;"),
        ("2026-03-02", "no date with a time of day"),
        ("02.03.26", "line 2"),
        ("46106", "a day with no time"),
        ("2026-03-02 25:00", "no date with a time of day"),
        ("2026-03-02 9:00\n####", None),
        ("9:00", "its date is missing"),
        ("2026-03-29 02:30", "skip that time"),
        ("2026-10-25 02:30", "show that time twice"),
        ("2026-03-02 9:00 EST", "not the time of Europe/Berlin"),
    ],
)
def test_a_doubtful_time_is_refused(rows, message):
    with pytest.raises(CsvFault, match=message):
        times("time,amount\n" + "".join(f"{row},1\n" for row in rows.split("\n")))


def test_a_table_may_have_no_rows():
    assert times("date,time\n") == []


def test_durations():
    written = pd.Series(["83.5", "\uff183,5 s", "1:23.5", "0:01:23.5", "soon", "1:75"], dtype="string[pyarrow]")
    assert durations_s(written).fillna(-1).tolist() == [83.5] * 4 + [-1, -1]
    assert durations_s(written, colon_s=60)[2:4].tolist() == [5010, 83.5]

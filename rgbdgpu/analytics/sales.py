"""A till's CSV file: when each sale was made, and for how much."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from datetime import date, tzinfo
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rgbdgpu.core.csv_cells import BLANKS, CsvFault, csv_cells, numbers, opened_csv, refuse, without_totals
from rgbdgpu.core.csv_times import TIME_COLUMNS, wall_times

MOST_BYTES = 100_000_000
_UNIT = r"(_(?!tax$|vat$|qty$)[a-z]{1,3})?"
_COLUMNS = TIME_COLUMNS | {
    "amount": tuple(
        f"{name}{_UNIT}"
        for name in (
            *(
                "amount",
                "(grand_|gross_|order_|sales?_)?total(_amount|_sales|_price)?",
                "(gross|sales?)_(amount|sales)",
            ),
            *("net(_amount|_sales|_total)?", "sales?|sum|value|revenue|takings|paid|price"),
        )
    ),
    "receipt": (r"(receipt|transaction|ticket|order|invoice)(_(id|no|nr|number))?",),
    "store": (r"(store|shop|branch|location|outlet)(_name)?",),
    "type": (r"(transaction|event|sale)_type",),
    "status": (r"(transaction|order|payment|sale|financial)_status",),
}
_COUNTS = (
    r"transactions|receipts|orders|(transaction|receipt|sales?)_count|(number|no)_of_(sales|transactions|receipts)"
)
_REFUND, _VOID = r"refund(ed)?|return(ed)?", r"void(ed)?|cancell?ed|declined|failed|no sale"
_CURRENCY = r"\p{Sc}|\b[A-Z]{1,3}\p{Sc}|^\pL{1,3}\.?|\pL{1,3}\.?$"
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{2,3})*%s\d{3}"


class Clock(NamedTuple):
    """What a store's times are read by."""

    zone: tzinfo
    days: Collection[date]


def store_key(name: str) -> str:
    """The same for a store's name however it is typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def read_sales(path: Path, stores: Mapping[str, Clock], are_named: bool) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Each store's receipts, as `time, amount, is_sale`; and the names of the other stores that the file has."""
    with opened_csv(path, MOST_BYTES) as content:
        cells = without_totals(csv_cells(content, ["time|date"], _COLUMNS))
        if cells.empty:
            raise CsvFault("it holds no sales; export them again, with a row for each")
        if counts := [name for name in cells.columns if re.fullmatch(_COUNTS, name)]:
            raise CsvFault(f"its column {counts[0]} sums up several sales; export them with a row for each")
        amounts, owners = _amounts(cells), _owners(cells, list(stores), are_named)
        found = {
            name: _receipts(own, wall_times(own, *stores[name]), amounts[own.index])
            for name in stores
            if len(own := cells[owners == name])
        }
        return found, sorted(set(cells["store"][owners.isna()])) if "store" in cells else []


def overlap(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether two files' receipts are the same for as long as both have any, as in two exports of one till."""
    span = max(one["time"].min(), other["time"].min()), min(one["time"].max(), other["time"].max())
    a, b = (own[own["time"].between(*span)].sort_values(["time", "amount"], ignore_index=True) for own in (one, other))
    return len(a) > 0 and a.equals(b)


def _owners(cells: pd.DataFrame, stores: list[str], are_named: bool) -> pd.Series:
    """The store of each row, if it is one of these. One store whose sites do not name it may go by any name."""
    if len(stores) == 1 and ("store" not in cells or (cells["store"].nunique() == 1 and not are_named)):
        return pd.Series(stores[0], cells.index)
    if "store" not in cells:
        raise CsvFault(f"the report has several stores; add a column named store, with {' or '.join(stores):.200}")
    refuse(cells["store"], cells["store"] == "", "name the store of each sale")
    by_key = {store_key(name): name for name in stores}
    owners = cells["store"].map({name: by_key.get(store_key(name)) for name in cells["store"].unique()})
    if owners.isna().all():
        named = ", ".join(cells["store"].unique())
        raise CsvFault(f"its stores are {named:.200}, not {' or '.join(stores):.200}; name the site's store alike")
    return owners


def _receipts(cells: pd.DataFrame, times: pd.Series, amounts: pd.Series) -> pd.DataFrame:
    """Rows of one time and one receipt are its items. A refund has a negative amount, and is no sale."""
    kind, status = (cells.get(name, pd.Series("", cells.index)).str.lower() for name in ("type", "status"))
    is_refund, is_void = kind.str.fullmatch(_REFUND), kind.str.fullmatch(_VOID) | status.str.fullmatch(_VOID)
    rows = pd.DataFrame({"time": times, "amount": amounts.mask(is_refund, -amounts.abs()), "is_sale": ~is_refund})
    rows = rows.assign(amount=rows["amount"].mask(is_void, 0), is_sale=rows["is_sale"] & ~is_void)
    if "receipt" in cells:
        receipt = cells["receipt"].where(cells["receipt"] != "", "line " + cells.index.astype(str))
        items = rows.groupby([rows["time"], receipt.rename("receipt")])
        rows = items[["is_sale"]].any().assign(amount=items["amount"].sum(min_count=1).round(6)).reset_index()
    return rows.assign(is_sale=(rows["is_sale"] & ~(rows["amount"] <= 0)).astype(bool))[["time", "amount", "is_sale"]]


def _amounts(cells: pd.DataFrame) -> pd.Series:
    """NaN where there is none. One decimal mark holds for the file, and some amount must show which it is."""
    if "amount" not in cells:
        return pd.Series(float("nan"), cells.index)
    written = cells["amount"]
    text = written.str.replace(r"[\s\xa0\x{202f}'\x{2019}]|[.,]-$", "", regex=True).str.replace("\N{MINUS SIGN}", "-")
    is_negative = text.str.contains(r"^\D*[-(]|-\D*$")
    text = text.str.replace(r"^(\D*)[-+(]|[-)](\D*)$", r"\1\2", regex=True)
    refuse(written, text.str.contains(r"(?i)\d[km]$"), "write the whole amount, such as 12.50")
    text = text.str.replace(_CURRENCY, "", regex=True).str.replace(")", "")
    readings = [_read(text, point, thousands) for point, thousands in (".,", ",.")]
    unread = [reading.isna() & ~written.str.lower().isin(BLANKS) & (text != "") for reading in readings]
    wordy = (text == "") & written.str.contains(r"\pL{2}") & ~written.str.lower().isin(BLANKS)
    refuse(written, wordy | (unread[0] & unread[1]), "write it as a number, such as 12.50")
    if unread[0].any() and unread[1].any():
        raise CsvFault(
            f"line {unread[0].idxmax()} has a decimal comma, and line {unread[1].idxmax()} a decimal point;"
            " write all amounts alike"
        )
    if not (unread[0].any() or unread[1].any()):
        doubtful = (readings[0] - readings[1]).abs() > 0
        refuse(written, doubtful, "its mark may be for decimals or for thousands; write it as 1234 or 1234.00")
    amounts = readings[1] if unread[0].any() else readings[0]
    return amounts.mask(is_negative, -amounts)


def _read(text: pd.Series, point: str, thousands: str) -> pd.Series:
    group, mark = re.escape(thousands), re.escape(point)
    fits = text.str.fullmatch(rf"({_GROUPED % (group, group)}|\d*)({mark}\d*)?")
    return numbers(text.str.replace(thousands, "")).where(fits)

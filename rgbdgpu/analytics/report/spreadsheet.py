"""Tables as CSV, and as links that hold them."""

import base64
import io
import re
import zipfile
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import pandas as pd

Key = TypeVar("Key")
# Where a cell may start, even for a spreadsheet that splits at semicolons; with the full-width signs.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NAMES = ("line", "zone", "from_zone", "to_zone", "run", "place")
_ZIP_OVER_BYTES, _BUDGET_BYTES, _MOST_ROWS = 250_000, 4_500_000, 400_000


class Download(NamedTuple):
    file: str
    address: str


def csv_text(table: pd.DataFrame) -> str:
    """A name that a spreadsheet would run as a formula gets an apostrophe. Unknown values are empty."""
    names = {
        column: table[column].map({name: _FORMULA.sub(r"\1'", name) for name in table[column].unique()})
        for column in table.columns.intersection(_NAMES)
    }
    times = {
        column: [time.isoformat(timespec="milliseconds") if pd.notna(time) else "" for time in table[column]]
        for column in table.columns.intersection(["start", "time"])
    }
    return table.assign(**names, **times).to_csv(index=False, float_format="%.3f", lineterminator="\r\n")


def downloads(tables: Mapping[tuple[Key, str], pd.DataFrame]) -> dict[tuple[Key, str], Download]:
    """By owner and name. The largest are left out if the page would grow too heavy."""
    links, left_bytes = {}, _BUDGET_BYTES
    for key, table in sorted(tables.items(), key=lambda item: item[1].size):
        if len(table) > _MOST_ROWS:
            continue
        file, kind, data = _packed(f"{key[1]}.csv", csv_text(table))
        if len(data) <= left_bytes:
            left_bytes -= len(data)
            links[key] = Download(file, f"data:{kind};base64,{base64.b64encode(data).decode()}")
    return links


def _packed(file: str, text: str) -> tuple[str, str, bytes]:
    data = text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark to read UTF-8.
    if len(data) <= _ZIP_OVER_BYTES:
        return file, "text/csv", data
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(file, data)
    return f"{file}.zip", "application/zip", buffer.getvalue()

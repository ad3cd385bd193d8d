"""Tables as CSV, and as links that hold them."""

import base64
import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

Key = TypeVar("Key")
# Where a cell may start, even for a spreadsheet that splits at semicolons; with the full-width signs.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NAMES = ("line", "zone", "from_zone", "to_zone", "run", "place")
_TIMES = ("start", "time")
_ROWS_A_PIECE = 100_000
_ZIP_OVER_BYTES, _BUDGET_BYTES, _MOST_ROWS = 250_000, 4_500_000, 400_000


class Download(NamedTuple):
    file: str
    address: str


def csv_pieces(*tables: pd.DataFrame) -> Iterator[str]:
    """The text of tables with the same columns, under one header. Unknown values are empty."""
    yield ",".join(tables[0].columns) + "\r\n"
    for table in tables:
        for start in range(0, len(table), _ROWS_A_PIECE):
            piece = table[start : start + _ROWS_A_PIECE]
            texts = {column: _as_text(piece[column]) for column in piece.columns.intersection(_NAMES)}
            texts |= {column: _as_iso(piece[column]) for column in piece.columns.intersection(_TIMES)}
            yield piece.assign(**texts).round(3).to_csv(index=False, header=False, lineterminator="\r\n")


def downloads(tables: Mapping[tuple[Key, str], pd.DataFrame]) -> dict[tuple[Key, str], Download]:
    """By owner and name. The largest are left out if the page would grow too heavy."""
    links, left_bytes = {}, _BUDGET_BYTES
    for key, table in sorted(tables.items(), key=lambda item: item[1].size):
        if len(table) > _MOST_ROWS:
            continue
        file, kind, data = _packed(f"{key[1]}.csv", "".join(csv_pieces(table)))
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


def _as_text(names: pd.Series) -> pd.Series:
    """A name that a spreadsheet would run as a formula gets an apostrophe."""
    return names.map({name: _FORMULA.sub(r"\1'", name) for name in names.unique()})


def _as_iso(times: pd.Series) -> np.ndarray | str:
    """Calling `isoformat` on each would take most of a large report's time."""
    if times.dt.tz is None:
        return ""
    local = times.dt.tz_localize(None)
    _, firsts, kinds = np.unique(local - times.dt.tz_convert(None), return_index=True, return_inverse=True)
    offsets = np.array([time.isoformat()[-len("+00:00") :] for time in times.iloc[firsts]])
    return np.strings.add(np.datetime_as_string(local.to_numpy(), "ms"), offsets[kinds])

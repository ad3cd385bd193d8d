"""Tables as links that hold them."""

import base64
import io
import zipfile
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import pandas as pd

from rgbdgpu.core.spreadsheet import Verbatim, csv_pieces

Key = TypeVar("Key")
_ZIP_OVER_BYTES, _BUDGET_BYTES, _MOST_ROWS = 250_000, 4_500_000, 400_000


class Download(NamedTuple):
    file: str
    address: str


def with_dates(table: pd.DataFrame) -> pd.DataFrame:
    """A date is no name, so a spreadsheet should read it as a date."""
    return table.assign(date=pd.Series(map(Verbatim, table["date"]), dtype=object)) if "date" in table else table


def downloads(tables: Mapping[tuple[Key, str], pd.DataFrame]) -> dict[tuple[Key, str], Download]:
    """By owner and name. The largest are left out if the page would grow too heavy."""
    links, left_bytes = {}, _BUDGET_BYTES
    for key, table in sorted(tables.items(), key=lambda item: item[1].size):
        if len(table) > _MOST_ROWS:
            continue
        file, kind, data = _packed(f"{key[1]}.csv", b"".join(csv_pieces([with_dates(table)])))
        if (left_bytes := left_bytes - len(data)) < 0:
            break
        links[key] = Download(file, f"data:{kind};base64,{base64.b64encode(data).decode()}")
    return links


def _packed(file: str, data: bytes) -> tuple[str, str, bytes]:
    if len(data) <= _ZIP_OVER_BYTES:
        return file, "text/csv", data
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(file, data)
    return f"{file}.zip", "application/zip", buffer.getvalue()

"""The one CSV writer. A spreadsheet opens what it writes without changing a name or running it as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rgbdgpu.core.files import replacing

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "pd.DataFrame | Mapping[str, list[Any]]"
ENCODING = "utf-8-sig"
_MARK = "\ufeff"  # Without it, Excel takes the local code page.
_ROWS_A_PIECE = 50_000
# A cell may also start within the text, for a spreadsheet that splits at semicolons. The full-width signs count too.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NOT_TEXT = re.compile(r"[\t\r]|\s*\.?\d[\d\s.,:/eE+\-%]*$")


class Verbatim(str):
    """A cell that is no name, such as a number that is already text. It gets no apostrophe."""


def by_column(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> Table:
    return {name: [row.get(name) for row in rows] for name in columns}


def csv_pieces(tables: Iterable[Table], for_programs: bool = False) -> Iterator[bytes]:
    """Tables with the same columns, under one header. Unknown values are empty, and times are ISO 8601.

    A file `for_programs` has no byte-order mark, and its lines end in a bare line feed.
    """

    def lines(rows: Iterable[Iterable[object]], mark: str = "") -> bytes:
        csv.writer(text := io.StringIO(), lineterminator="\n" if for_programs else "\r\n").writerows(rows)
        return (mark + text.getvalue()).encode(errors="backslashreplace")

    for number, table in enumerate(tables):
        names, columns = zip(*table.items(), strict=True)
        if number == 0:
            yield lines([names], "" if for_programs else _MARK)
        for start in range(0, len(columns[0]), _ROWS_A_PIECE):
            yield lines(zip(*(_cells(column[start : start + _ROWS_A_PIECE]) for column in columns), strict=True))


def write_csv(path: Path, tables: Iterable[Table], for_programs: bool = False) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(csv_pieces(tables, for_programs))


def _cells(column: "list[Any] | pd.Series") -> list[Any]:
    if isinstance(column, list):
        guarded = {cell: _as_text(cell) for cell in set(column) if isinstance(cell, str)}
        return [guarded[cell] if type(cell) is str else cell for cell in column]
    if column.dtype.kind == "M":
        return _as_iso(column)
    if column.dtype.kind == "f":
        column = column.astype(float).round(3)
    cells = column.to_numpy(object, na_value=None).tolist()
    return _cells(cells) if column.dtype.kind == "O" else cells


def _as_text(text: str) -> str:
    """With an apostrophe, where a spreadsheet would see a formula, a number or a date."""
    text = _FORMULA.sub(r"\1'", text)
    return f"'{text}" if _NOT_TEXT.match(text) else text


def _as_iso(times: "pd.Series") -> list[str]:
    """Calling `isoformat` on each would take most of a large table's time."""
    if times.dt.tz is None:
        return [""] * len(times)
    local = times.dt.tz_localize(None)
    _, firsts, kinds = np.unique(local - times.dt.tz_convert(None), return_index=True, return_inverse=True)
    offsets = np.array(
        [time.isoformat(timespec="seconds")[len("2026-01-01T00:00:00") :] for time in times.iloc[firsts]]
    )
    return np.strings.add(np.datetime_as_string(local.to_numpy(), "ms"), offsets[kinds]).tolist()

"""The one CSV reader, for files as people and spreadsheets save them. `csv_times.py` reads the times in them.

with opened_csv(path, limit_bytes) as content:
    cells = csv_cells(content, ["time|date"], TIME_COLUMNS | {"amount": ("total", "sum")})
    times = wall_times(without_totals(cells), zone)
"""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small

Aliases = Mapping[str, Sequence[str]]
"""For a column, regular expressions for the other names that it may have, the likeliest first."""

BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
SPREADSHEET_ERROR = r"#[¡¿]?[^\sa-z!?#]+[!?]|#NV|#[A-ZН]/[A-ZД]|Err:\d{3}"  # noqa: RUF001
"""In any language: #REF!, #DIV/0!, #NAME?, #BEZUG!, #N/A."""
_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 100
_ROWS_AT_ONCE = 50_000
_TOTAL = r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt|totaal|totale)\b\D*"

# Excel's plain "CSV" is Windows-1252. Its "CSV UTF-8" and "Unicode text" say what they are by a byte-order mark.
codecs.register_error("cp1252", lambda at: (at.object[at.start : at.end].decode("cp1252", "replace"), at.end))  # type: ignore[union-attr]


class CsvFault(Exception):
    """A `UserError` that still lacks the file's name, which `opened_csv` adds."""


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    names: list[str]
    key: int
    """Which column is the first that is required."""


@contextmanager
def opened_csv(path: Path, limit_bytes: int) -> Iterator[bytes]:
    try:
        yield read_small(path, limit_bytes)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; check that it can be read") from None
    except CsvFault as fault:
        raise UserError(f"{path}: {fault}") from None


def csv_cells(content: bytes, required: Sequence[str], aliases: Aliases | None = None) -> pd.DataFrame:
    """The table as trimmed text, indexed by line number. 'Track ID' is named track_id, and 'X (m)' x_m.

    `required` are the columns that mark the header; "time|date" asks for either. There may be no rows.
    """
    text = content.decode(json.detect_encoding(content), errors="cp1252")
    if "\0" in text[:10_000]:
        raise CsvFault("not a text file; save it as 'CSV UTF-8'")
    lines = io.StringIO(text, newline=None)
    header = _find_header(lines, required, aliases or {})
    rows, parts = _rows(lines, header), [pd.DataFrame(columns=header.names, dtype="string[pyarrow]")]
    while part := dict(islice(rows, _ROWS_AT_ONCE)):
        parts.append(pd.DataFrame(list(part.values()), list(part), header.names, "string[pyarrow]"))
    table = pd.concat(parts).drop(columns="", errors="ignore")
    twice = table.columns[table.columns.duplicated()]
    if known := [name for name in twice if name in (*"|".join(required).split("|"), *(aliases or ()))]:
        raise CsvFault(f"line {header.line}: two columns are named {known[0]}; rename or remove one")
    table = pd.DataFrame({name: table[name].str.strip() for name in table.columns.difference(twice, sort=False)})
    # Files joined end to end repeat the header.
    return table[table[header.names[header.key]].str.lower().str.lstrip("\ufeff") != header.cells[header.key].lower()]


def without_totals(cells: pd.DataFrame) -> pd.DataFrame:
    """Without the rows that sum up the others: they say so, and have no time of their own."""
    says_so = pd.Series(False, cells.index)
    timed = says_so.copy()
    for name, column in cells.items():
        says_so |= column.str.fullmatch(_TOTAL)
        if name == ("time" if "time" in cells else "date"):
            timed |= column.str.contains(r"\d")
    return cells[timed | ~says_so]


def numbers(cells: pd.Series) -> pd.Series:
    """NaN where a cell holds no number. A comma is a decimal mark."""
    plain = cells.str.normalize("NFKC").str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    numeric = plain.str.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?").fillna(False)
    return plain.where(numeric).astype("float64[pyarrow]").astype(float)


def refuse(cells: pd.Series, faulty: pd.Series, remedy: str) -> None:
    """Names the first faulty cell's line, column and value."""
    if faulty.any():
        line = faulty.idxmax()
        value = "missing" if pd.isna(cells[line]) or not cells[line] else f"{cells[line]!r:.60}"
        raise CsvFault(f"line {line}: {cells.name} is {value}; {remedy}")


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _find_header(lines: io.StringIO, required: Sequence[str], aliases: Aliases) -> _Header:
    """The first of the lines that name the most known columns. `lines` is left at the one after it."""
    choices = [own.split("|") for own in required]
    known = {*aliases, *(name for own in choices for name in own)}
    missing, found = [own[0] for own in choices], []
    for number, line in enumerate(islice(lines, _MOST_LINES_ABOVE_HEADER), 1):
        for separator in _SEPARATORS:
            cells = [
                cell.strip()
                for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            ]
            names = _renamed([column_name(cell) for cell in cells], aliases)
            lacking = [own[0] for own in choices if set(own).isdisjoint(names)]
            missing = min(missing, lacking, key=len)
            if not lacking:
                key = next(names.index(name) for name in choices[0] if name in names)
                # A title such as "Date,2026-03-02" holds a value.
                rank = (len(known.intersection(names)), not any(name[:1].isdigit() for name in names), -number)
                found.append(((*rank, len(names)), lines.tell(), _Header(number, separator, cells, names, key)))
    if not found:
        example = ",".join(own[0] for own in choices)
        raise CsvFault(f"no header names {', '.join(missing)}; start the table with the line {example}")
    _, position, header = max(found, key=lambda candidate: candidate[0])
    lines.seek(position)
    return header


def _renamed(names: list[str], aliases: Aliases) -> list[str]:
    for name, others in aliases.items():
        for other in others:
            if name not in names:
                names = [name if own not in aliases and re.fullmatch(other, own) else own for own in names]
    return names


def _rows(lines: Iterator[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    separator, width = header.separator, len(header.names)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = header.line + 1
    try:
        for cells in reader:
            if "".join(cells).strip() and not _is_comment(cells, header):
                if "".join(cells[width:]).strip():
                    raise CsvFault(
                        f"line {number}: {separator.join(cells)!r:.80} has more cells than the header's {width}; "
                        "write decimals with a point, and put quotes round text that holds the separator"
                    )
                if header.line + reader.line_num > number and any(_holds_a_row(cell, header) for cell in cells):
                    raise csv.Error
                yield number, cells[:width] + [""] * (width - len(cells))
            number = header.line + reader.line_num + 1
    except csv.Error:
        raise CsvFault(f"line {number}: a cell runs on into other rows; close its quotation mark") from None


def _is_comment(cells: list[str], header: _Header) -> bool:
    """A spreadsheet's errors begin with # too, as do a number too wide for its column (####) and a receipt's (#12)."""
    if not cells[0].startswith("#") or re.fullmatch(SPREADSHEET_ERROR, first := cells[0].strip()):
        return False
    has_numbers = any(re.match(r"[-+\s]*\d", cell) for cell in cells[1:])
    may_be_a_name = header.key > 0 and header.names[0] not in ("date", "time") and not first.startswith("# ")
    return not (has_numbers and (may_be_a_name or re.fullmatch(r"#{2,}|#[A-Z_]+", first)))


def _holds_a_row(cell: str, header: _Header) -> bool:
    return any(line.count(header.separator) >= min(len(header.names) - 1, 3) for line in cell.splitlines()[1:])

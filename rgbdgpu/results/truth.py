"""Reading `truth.csv`: where people really were, frame by frame."""

import csv
import io
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small

MAX_TRUTH_BYTES = 200_000_000
REQUIRED = ("frame", "track_id", "x_m", "y_m")
_FARTHEST_M = 1000
_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE_HEADER = 100
_ROWS_AT_ONCE = 50_000
_BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_ERROR = r"#[¡¿]?[^\sa-z!?#]+[!?]|#NV|#[A-ZН]/[A-ZД]|Err:\d{3}"  # noqa: RUF001
"""A spreadsheet's, in any language: #REF!, #DIV/0!, #NAME?, #BEZUG!, #N/A."""
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_truth(path: str | Path, frames: int | None = None) -> pd.DataFrame:
    """A row for each person in each frame. A frame with nobody is a row with no id, no place and `scored` 0.

    `frames` is the length of the recording that it must belong to.
    """
    path = Path(path)
    try:
        truth = _parsed(read_small(path, MAX_TRUTH_BYTES)).copy()
        if frames is not None and (last := truth["frame"].max()) >= frames:
            raise _Fault(
                f"lists frame {last}, but the recording has only frames 0 to {frames - 1}; "
                "give the truth of that recording, with frames counted from 0"
            )
        return truth
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; check that it can be read") from None
    except _Fault as fault:
        raise UserError(f"{path}: {fault}") from None


class _Fault(Exception):
    """A `UserError` that still lacks the file's name."""


@lru_cache(maxsize=4)
def _parsed(content: bytes) -> pd.DataFrame:
    """A sweep scores every job against the same few files, and parsing takes longer than scoring."""
    return _typed(_cells(content.decode("utf-8-sig")))


def _cells(text: str) -> pd.DataFrame:
    """The table as trimmed text, indexed by line number."""
    lines = io.StringIO(text, newline=None)
    header_line, separator, names = _find_header(lines)
    rows = _rows(lines, header_line, separator, len(names))
    parts = []
    while part := dict(islice(rows, _ROWS_AT_ONCE)):
        parts.append(pd.DataFrame(list(part.values()), index=list(part), columns=names, dtype="string[pyarrow]"))
    if not parts:
        raise _Fault("no rows follow the header; add one for each person in each frame")
    table = pd.concat(parts).drop(columns="", errors="ignore")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise _Fault(f"line {header_line}: two columns are named {twice}; rename or remove one")
    table = table.apply(lambda column: column.str.strip())
    return table[table["frame"].str.lower() != "frame"]  # Files joined end to end repeat the header.


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names. Titles and comments above it are passed over."""
    missing = list(REQUIRED)
    for number, line in enumerate(islice(lines, _MOST_LINES_ABOVE_HEADER), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            names = [_column_name(cell) for cell in cells]
            missing = min(missing, [name for name in REQUIRED if name not in names], key=len)
            if not missing:
                return number, separator, names
    raise _Fault(f"no header names {', '.join(missing)}; start the table with the line {','.join(REQUIRED)}")


def _column_name(cell: str) -> str:
    """'Track ID' is track_id, and 'X (m)' is x_m."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _rows(lines: Iterator[str], header_line: int, separator: str, width: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = header_line + 1
    try:
        for cells in reader:
            if "".join(cells).strip() and not _is_comment(cells):
                if "".join(cells[width:]).strip():
                    raise _Fault(
                        f"line {number}: {separator.join(cells)!r:.80} has more cells than the header's {width}; "
                        "write decimals with a point, and put quotes round text that holds the separator"
                    )
                if header_line + reader.line_num > number and any(_holds_a_row(cell, separator) for cell in cells):
                    raise csv.Error
                yield number, cells[:width] + [""] * (width - len(cells))
            number = header_line + reader.line_num + 1
    except csv.Error:
        raise _Fault(f"line {number}: a cell runs on into other rows; close its quotation mark") from None


def _is_comment(cells: list[str]) -> bool:
    """A spreadsheet's errors begin with # too, as does a number that was too wide for its column: ####."""
    if not cells[0].startswith("#") or re.fullmatch(_ERROR, first := cells[0].strip()):
        return False
    has_numbers = any(re.fullmatch(r"[-+\d.,\s]*\d\s*", cell) for cell in cells[1:])
    return not (has_numbers and re.fullmatch(r"#{2,}|#[A-Z_]+", first))


def _holds_a_row(cell: str, separator: str) -> bool:
    return any(line.count(separator) >= len(REQUIRED) - 1 for line in cell.splitlines()[1:])


def _typed(cells: pd.DataFrame) -> pd.DataFrame:
    for name in cells.columns.intersection(["frame", "track_id", "head_z_m"]):
        errors = cells[name].str.fullmatch(f"(?:{_ERROR}|##+)").fillna(False)
        blanks = cells[name].str.lower().isin(_BLANKS) & (name != "frame")
        _refuse(cells[name], errors & ~blanks, "that is a spreadsheet's error; mend its formula or widen its column")
    cells = cells.apply(lambda column: column.mask(column.str.lower().isin(_BLANKS)))
    table = cells.apply(_numbers_or_text)
    table["frame"] = _frames(cells["frame"])
    present = cells[["track_id", "x_m", "y_m"]].notna().any(axis=1)
    _refuse(cells["track_id"], present & cells["track_id"].isna(), "give each person a number or a name")
    for name in ("x_m", "y_m"):
        table[name] = _numbers(cells[name])
        plausible = table[name].abs() <= _FARTHEST_M
        _refuse(cells[name], present & ~plausible, f"give a plain number of metres, up to {_FARTHEST_M}")
    twice = present & table.duplicated(["frame", "track_id"])
    _refuse(cells["track_id"], twice, "it is in this frame already; remove the row, or give it another id")
    table["scored"] = _scored(cells["scored"], present) if "scored" in cells else present.astype(int)
    return table.reset_index(drop=True)


def _frames(cells: pd.Series) -> pd.Series:
    grouped = cells.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}").fillna(False)
    if not cells.str.fullmatch(r"\d+[.,]000").all():
        _refuse(cells, grouped, "that may be thousands or decimals; write frame numbers with digits only")
    frames = _numbers(cells)
    _refuse(cells, ~(frames.between(0, 2**53) & (frames % 1 == 0)), "give every row a whole frame number, from 0")
    return frames.astype(np.int64)


def _scored(cells: pd.Series, present: pd.Series) -> pd.Series:
    flags = _numbers(cells.str.lower().replace(_FLAGS))
    _refuse(cells, cells.notna() & ~flags.isin([0, 1]), "write 1, or 0 for a person who may be missed")
    _refuse(cells, ~present & (flags == 1), "the row holds nobody; give an id and a place, or empty the cell")
    return (present & (flags != 0)).astype(int)


def _numbers(cells: pd.Series) -> pd.Series:
    """NaN where a cell holds no number. A comma is a decimal mark: no shop is a thousand metres long."""
    plain = cells.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    numeric = plain.str.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?").fillna(False)
    return plain.where(numeric).astype("float64[pyarrow]").astype(float)


def _numbers_or_text(cells: pd.Series) -> pd.Series:
    numbers = _numbers(cells)
    return numbers if numbers.count() == cells.count() else cells


def _refuse(cells: pd.Series, faulty: pd.Series, remedy: str) -> None:
    if faulty.any():
        line = faulty.idxmax()
        value = "missing" if pd.isna(cells[line]) else f"{cells[line]!r:.60}"
        raise _Fault(f"line {line}: {cells.name} is {value}; {remedy}")

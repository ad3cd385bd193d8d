"""Small tables, for the terminal and for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

from rgbdgpu.files import replacing

Row = Mapping[str, object]
ENCODING = "utf-8-sig"  # Without the mark, Excel takes the local code page.


def aligned(columns: Sequence[str], rows: Sequence[Row]) -> str:
    """Columns that are empty throughout are left out."""
    cells = [[name, *(_shown(row.get(name)) for row in rows)] for name in columns]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells if any(column[1:])]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take it for a formula, a number or a date."""
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]|\d[\d\s.,:/eE+\-%]*$", text) else text


def as_csv(columns: Sequence[str], rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def encoded(path: Path, text: str) -> bytes:
    return text.encode(ENCODING if path.suffix == ".csv" else "utf-8", "backslashreplace")


def write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(encoded(path, text))


def numbered(path: Path) -> Iterator[Path]:
    """name.csv, name-2.csv, name-3.csv, ..."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def _shown(value: object) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

"""Small tables for the terminal, and names for their files."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

Row = Mapping[str, object]


def aligned(columns: Sequence[str], rows: Sequence[Row]) -> str:
    """Columns that are empty throughout are left out."""
    cells = [[name, *(_shown(row.get(name)) for row in rows)] for name in columns]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells if any(column[1:])]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def numbered(path: Path) -> Iterator[Path]:
    """name.csv, name-2.csv, name-3.csv, ..."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def _shown(value: object) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

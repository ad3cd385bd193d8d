"""Tables in a Markdown page, each between `<!-- NAME -->` and the next empty line after it."""

import argparse
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
Row = Mapping[str, object]


def write_tables(page: Path, tables: Mapping[str, Callable[[Path], Sequence[Row]]], description: str | None) -> None:
    """Those that the command line names, or all. Each is measured in a scratch folder of its own."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(tables)} (default: all)")
    names = parser.parse_args().names or list(tables)
    if unknown := set(names) - set(tables):
        parser.error(f"there is no table {min(unknown)}")
    for name in names:
        with TemporaryDirectory() as work:
            write_table(page, name, tables[name](Path(work)))


def write_table(page: Path, name: str, rows: Sequence[Row]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    pattern = re.compile(rf"(<!-- {name} -->\n)(?:\|.*\n)*")
    text, found = pattern.subn(lambda match: match[1] + table, page.read_text(encoding="utf-8"))
    if found != 1:
        raise ValueError(f"{page} must hold <!-- {name} --> once")
    page.write_text(text, encoding="utf-8")
    print(table, flush=True)


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)

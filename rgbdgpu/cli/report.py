"""`rgbdgpu report`."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from rgbdgpu.analytics.analysis import Analysis, analyze
from rgbdgpu.analytics.place import TABLES
from rgbdgpu.analytics.report import csv_pieces, report_page, words
from rgbdgpu.cli.outputs import check_output
from rgbdgpu.config import load_settings
from rgbdgpu.errors import UserError
from rgbdgpu.files import replacing


def report(arguments: Namespace) -> None:
    chosen, folder = load_settings(*arguments.overrides), arguments.tables
    files = {name: folder / f"{name}.csv" for name in TABLES} if folder else {}
    check_output(arguments.output, arguments.overwrite, (".html", ".htm"))
    if folder and (folder.is_file() or folder.resolve() == arguments.output.resolve()):
        raise UserError(f"{folder} is a file; give --tables a folder")
    for file in files.values():
        check_output(file, arguments.overwrite)
    analysis = analyze(arguments.paths, chosen, arguments.site)
    write_report(analysis, arguments.output)
    for name, file in files.items():
        _write(file, csv_pieces(*(place.table(name) for place in analysis.places)))
    if folder:
        print(f"tables: {folder}")


def write_report(analysis: Analysis, path: Path) -> None:
    _write(path, [report_page(analysis)])
    for warning in analysis.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    for place in analysis.places:
        people = words.counted(len(place.people), "person", "people")
        print(f"{place.name}: {people} in {words.duration(place.observed.total_s)} observed. {words.clock(place)}")
        for line, ins, outs in place.counts.itertuples(index=False):
            print(f"  line {line}: {words.number(ins)} in, {words.number(outs)} out")
        for zone in place.dwell.itertuples():
            bound = "at least " * (zone.cut_off == zone.visits)
            mean = f", {bound}{words.duration(zone.mean_s)} on average" * (zone.visits > 0)
            print(f"  zone {zone.zone}: {words.counted(zone.visits, 'visit')}{mean}")
        if not (place.lines or place.zones):
            print("  no zones or lines; draw them on the page of 'rgbdgpu site' or 'live', and give --site")
    print(f"report: {path}")


def _write(path: Path, pieces: Iterable[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)

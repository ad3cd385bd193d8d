"""`rgbdgpu report`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from rgbdgpu.analytics.analysis import ALL_TABLES, Analysis, analyze
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.report import report_page, words
from rgbdgpu.analytics.report.days import off_rows
from rgbdgpu.analytics.report.downloads import with_dates
from rgbdgpu.analytics.report.overview import store_tiles
from rgbdgpu.analytics.report.quality import calibration_notes, store_notes
from rgbdgpu.cli.outputs import check_output
from rgbdgpu.config import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import replacing
from rgbdgpu.core.spreadsheet import write_csv


def report(arguments: Namespace) -> None:
    chosen, folder = load_settings(*arguments.overrides), arguments.tables
    files = {name: folder / f"{name}.csv" for name in ALL_TABLES} if folder else {}
    check_output(arguments.output, arguments.overwrite, (".html", ".htm"))
    if folder and (folder.is_file() or folder.resolve() == arguments.output.resolve()):
        raise UserError(f"{folder} is a file; give --tables a folder")
    for file in files.values():
        if file.resolve() in [own.resolve() for own in arguments.sales or ()]:
            raise UserError(f"{file} holds the sales, and a table would replace it; give --tables another folder")
        check_output(file, arguments.overwrite)
    analysis = analyze(arguments.paths, chosen.analytics, chosen.watch, arguments.site, arguments.sales or ())
    write_report(analysis, arguments.output)
    for name, file in files.items():
        write_csv(file, map(with_dates, analysis.pieces(name)))
    if folder:
        print(f"tables: {folder}")


def write_report(analysis: Analysis, path: Path) -> None:
    page = report_page(analysis)
    with replacing(path) as draft:
        draft.write_bytes(page.encode())
    for warning in analysis.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    for store in analysis.stores:
        for place in store.places:
            _print_place(place)
        if store.doors:
            print(
                f"{store.name}: "
                + "; ".join(f"{own.title.lower()} {own.figure} ({own.detail})" for own in store_tiles(store))
            )
        for note in store_notes(store):
            print(f"warning: {store.name}: {note.text}", file=sys.stderr)
    print(f"report: {path}")


def _print_place(place: Place) -> None:
    people = words.counted(len(place.customers), *(["customer"] if place.site.staff_zones else ["person", "people"]))
    seen = f"{people} seen" if place.site.doors or place.site.staff_zones else people
    print(f"{place.name}: {seen} in {words.duration(place.observed.total_s)} observed. {words.clock(place)}")
    print(f"  site: {words.site(place, with_path=True)}")
    if place.site.doors:
        print("  whoever leaves the view and returns is seen again; the visitors below are counted at the doors")
    for note in calibration_notes([run.info for run in place.summaries]):
        print(f"  {note.text}")
    if place.site.staff_zones:
        print(f"  staff: {words.counted(place.people['staff'].sum(), 'track')} left out")
    for off in off_rows(place):
        print(f"  off: {off.when} ({words.duration(off.duration_s)}): {off.cause}")
    for line, ins, outs in place.counts.itertuples(index=False):
        print(f"  line {line}: {words.number(ins)} in, {words.number(outs)} out{_partly(place, 'line', line)}")
    for zone in place.dwell.to_dict("records"):
        print(f"  zone {zone['zone']}: {_visits(zone)}{_partly(place, 'zone', zone['zone'])}")
    for queue in place.queues.to_dict("records"):
        print(f"  queue {queue['queue']}: {_waits(queue)}")
    if not (place.lines or place.zones):
        print("  no zones or lines; draw them on the page of 'rgbdgpu site' or 'live', and give --site")


def _waits(queue: dict[Any, Any]) -> str:
    if pd.isna(queue["served"]):
        return "not observed"
    counts = f"{queue['served']:,} served, {queue['abandoned']:,} gave up"
    wait, service = (words.duration(queue[name]) for name in ("mean_wait_s", "mean_service_s"))
    return (
        f"{counts}; on average {wait} of waiting and {service} of service" if pd.notna(queue["mean_wait_s"]) else counts
    )


def _partly(place: Place, kind: str, name: str) -> str:
    observed_s = place.observed_at(kind, name).total_s
    return f", in only {words.duration(observed_s)} observed" if 0 < observed_s < 0.995 * place.observed.total_s else ""


def _visits(zone: dict[Any, Any]) -> str:
    if pd.isna(zone["visits"]):
        return "not observed"
    if not zone["visits"]:
        return "0 visits"
    bound = "at least " if zone["cut_off"] == zone["visits"] else ""
    return f"{words.counted(int(zone['visits']), 'visit')}, {bound}{words.duration(zone['mean_s'])} on average"

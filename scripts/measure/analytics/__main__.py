"""Measure the analytics, and write the tables of docs/report-accuracy.md."""

import argparse
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from rgbdgpu import ArraySource, Pipeline, analyze, load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.core.parallel import core_count, ordered_map
from rgbdgpu.results.run import TRACKS_FILE
from rgbdgpu.simulate import Simulation
from scripts.measure.analytics import drift, made_up, seams, shop, stores, truth
from scripts.measure.page import ROOT, Row, write_table

PAGE = ROOT / "docs" / "report-accuracy.md"
SEEDS = (2000, 2001)
"""No rule or setting was chosen on the second."""
# getrusage would charge the child with this process's memory.
_REPORT = """
import sys, time, rgbdgpu.cli
code = rgbdgpu.cli.main()
print(time.process_time(), open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
sys.exit(code)
"""


def accuracy(work: Path) -> None:
    lines, zones = [], []
    for seed in SEEDS:
        scene, settings = shop.scene(seed), load_settings()
        backend = open_backend(settings.backend)
        simulation = Simulation(scene, backend)
        shots = ordered_map(simulation.shot, range(len(simulation)), core_count())
        source = ArraySource(simulation.camera, (shot.frame for shot in shots))
        pipeline = Pipeline(source, settings, scene.site, backend)
        (place,) = analyze(pipeline.save(work / f"shop-{seed}", overwrite=True), settings).places
        walks_m = truth.walks(scene)
        lines += [{"seed": seed, **row} for _, counts in place.counts.iterrows() for row in _line(walks_m, counts)]
        zones += [{"seed": seed, **_zone(walks_m, dwell)} for _, dwell in place.dwell.iterrows()]
    write_table(PAGE, "lines", lines)
    write_table(PAGE, "dwell", zones)


def _line(walks_m: dict[str, list[np.ndarray]], counts: pd.Series) -> Iterator[Row]:
    def true(part: str, clear_m: float = truth.CLEAR_M) -> Counter[str]:
        return sum((truth.crossings(walk_m, ends_m, clear_m) for walk_m in walks_m[part]), Counter[str]())

    ends_m = shop.SITE.lines[counts["line"]]
    by_part, passings = {part: true(part) for part in walks_m}, true("head", 0)
    for way in ("in", "out"):
        cells = {f"true, by the {part}": f"{n[way]} ({counts[way] / n[way] - 1:+.1%})" for part, n in by_part.items()}
        yield {"line": f"{counts['line']}, {way}", "counted": counts[way], **cells, "passings": passings[way]}


def _zone(walks_m: dict[str, list[np.ndarray]], dwell: pd.Series) -> Row:
    mean_s, zone_m = dwell["mean_s"], shop.SITE.zones[dwell["zone"]]
    row = {"zone": dwell["zone"], "mean dwell": f"{mean_s:.2f} s of {dwell['visits']} visits"}
    for part, walks in walks_m.items():
        true_s = [dwell_s for walk_m in walks for dwell_s in truth.dwells_s(walk_m, zone_m)]
        row[f"true, by the {part}"] = f"{np.mean(true_s):.2f} s of {len(true_s)} ({mean_s / np.mean(true_s) - 1:+.1%})"
    return row


def scale(work: Path) -> None:
    day = datetime(2026, 10, 5, 8, tzinfo=made_up.SITE.time_zone)
    one = [made_up.write_day(work / "day", day, 12, 8500, 30)]
    month = made_up.write_month(work, day, 10, 30, 1700, 5)
    sales = made_up.write_sales(work / "sales.csv", day, 30, 5000)
    rows = [_timed("one camera, one day at 30 fps", one, work)]
    write_table(PAGE, "scale", [*rows, _timed("ten cameras, 30 days at 5 fps", month, work, "--sales", sales)])


def _timed(name: str, runs: list[Path], work: Path, *more: str | Path) -> Row:
    page, rows = work / "report.html", sum(pq.read_metadata(run / TRACKS_FILE).num_rows for run in runs)
    words: list[str | Path] = ["report", *runs, "-o", page, "--overwrite", *more]
    started_s = time.perf_counter()
    output = subprocess.run([sys.executable, "-c", _REPORT, *words], check=True, capture_output=True, text=True).stdout
    cpu_s, peak_kb = map(float, output.splitlines()[-1].split())
    return {
        "runs": name,
        "rows": f"{rows:,}",
        "time, s": f"{time.perf_counter() - started_s:.0f}",
        "processor time, s": f"{cpu_s:.0f}",
        "peak memory, MB": f"{1024 * peak_kb / 1e6:.0f}",
        "page, MB": f"{page.stat().st_size / 1e6:.1f}",
    }


def main() -> None:
    parts = {
        "stores": lambda work: write_table(PAGE, "stores", stores.rows(work)),
        "drift": lambda _: write_table(PAGE, "drift", drift.rows()),
        "accuracy": accuracy,
        "seams": lambda work: write_table(PAGE, "seams", seams.rows(work)),
        "scale": scale,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the filmed runs there, for the next time")
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        with TemporaryDirectory() as scratch:
            parts[name](arguments.keep if name in ("accuracy", "stores") and arguments.keep else Path(scratch))


if __name__ == "__main__":
    main()

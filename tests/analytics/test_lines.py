import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rgbdgpu import Run, analyze
from rgbdgpu.analytics.lines import LineCounter
from rgbdgpu.core.frames import Person

SWAYING = [(t, 0, 2 + 0.2 * (-1) ** t) for t in range(12, 40)]
CASES = {
    "in": ([[(10, 0, 1), (12, 0, 3)]], ["in"]),
    "out": ([[(10, 0, 3), (12, 0, 1)]], ["out"]),
    "in and out again": ([[(10, 0, 1), (12, 0, 3), (14, 0, 1)]], ["in", "out"]),
    "past the end": ([[(10, 1.1, 1), (12, 1.1, 3)]], []),
    "round the end and back through": ([[(10, 0, 1), (12, 2, 1), (14, 2, 3), (16, 0, 3), (18, 0, 1)]], ["out"]),
    "past the end, then swaying along the line": ([[(10, 2, 1), (11, 2, 2.1), *SWAYING[:8], (21, 0, 3)]], []),
    "a step over and back": ([[(10, 0, 1), (11, 0, 2.2), (12, 0, 1)]], []),
    "loitering, then on": ([[(10, 0, 1), *SWAYING, (42, 0, 3)]], ["in"]),
    "loitering, then back": ([[(10, 0, 1), *SWAYING, (42, 0, 1)]], []),
    "only loitering": ([SWAYING], []),
    "first seen loitering": ([[*SWAYING[1:], (42, 0, 3)]], []),
    "lost while loitering": ([[(10, 0, 1), *SWAYING[:-1]]], []),
    "appears just before the door": ([[(10, 0, 1.85), (12, 0, 3.85)]], ["in"]),
    "vanishes just past the door": ([[(10, 0, 3.85), (12, 0, 1.85)]], ["out"]),
    "appears past the door": ([[(10, 0, 2.15), (12, 0, 4)]], []),
    "comes in along the line": ([[(10, 2, 1.8), (12, 0.5, 1.8), (14, 0, 3)]], ["in"]),
    "goes out along the line": ([[(10, 0, 3), (12, 0.5, 1.8), (14, 2, 1.8)]], ["out"]),
    "walks the length of the line": ([[(10, -2, 1.95), (14, 2, 2.05)]], []),
    "stops on the line": ([[(10, 0, 1), (11, 0, 2.02)]], []),
    "crosses while hidden": ([[(10, 0, 0.5), (11, 0, 1)], [(31, 0, 3), (32, 0, 4)]], ["in"]),
    "hidden just past the line": ([[(10, 0, 1.15), (11, 0, 2.15)], [(31, 0, 3), (32, 0, 4)]], ["in"]),
    "hidden on one side": ([[(10, 0, 0.5), (11, 0, 1)], [(31, 0, 1), (32, 0, 0.5)]], []),
}


def streamed(folder, settings):
    run = Run(folder)
    counter, rows = LineCounter(run.info.site.lines, settings.analytics), run.tracks()
    frames = {}
    for row in rows.itertuples():
        frames.setdefault(row.time_s, []).append(Person(*(getattr(row, name) for name in Person._fields)))
    return sorted([c for time_s, people in frames.items() for c in counter.update(time_s, people)] + counter.finish())


def tabled(folder, settings):
    table = analyze(folder, settings).table("crossings")
    return sorted(table[["line", "track_id", "time_s", "direction"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("case", CASES)
def test_a_crossing_counts_once_somebody_is_clearly_across(case, run, walk, settings):
    stretches, expected = CASES[case]
    folder = run(*(walk(7, *waypoints) for waypoints in stretches))
    crossings = tabled(folder, settings)
    assert [direction for *_, direction in crossings] == expected
    assert streamed(folder, settings) == crossings


@pytest.mark.parametrize("degrees", [0, 37, 90, 200, 270])
def test_in_is_to_the_left_and_the_time_is_that_of_passing(degrees, run, walk, site, settings):
    along = np.exp(1j * np.radians(degrees))
    a, b, right, left = ((z.real, z.imag) for z in (3j - along, 3j + along, 3j - 0.95j * along, 3j + 1.05j * along))
    folder = run(walk(1, (10, *right), (12, *left)), site=site.replace(lines={5: (a, b)}))
    assert tabled(folder, settings) == [("5", 1, 11.0, "in")]


def test_both_forms_agree_on_erratic_tracks(run, site, settings, monkeypatch):
    monkeypatch.setattr("rgbdgpu.analytics.tracks._ROWS_A_BATCH", 5000)
    random, tracks = np.random.default_rng(0), []
    for track_id in range(1000):
        count = random.integers(1, 90)
        steps = random.choice([1, 2, 9, 10, 11, 200, 7000], count, p=[0.7, 0.15, 0.03, 0.03, 0.03, 0.05, 0.01])
        x_m, y_m = (random.normal(0, 0.17, (count, 2)).cumsum(axis=0) + random.normal((0, 2), (0.9, 0.2))).T
        time_s = (random.integers(3000) + steps.cumsum()) / 10
        static = (np.arange(count) < random.integers(100)) & (steps.max() < 7000)  # Who is forgotten stays uncounted.
        tracks.append(pd.DataFrame({"track_id": track_id, "time_s": time_s, "x_m": x_m, "y_m": y_m, "static": static}))
    lines = {**site.lines, "slanting": ((0.6, 2.7), (-0.4, 1.5))}
    folder = run(*tracks, duration_s=5000, site=site.replace(lines=lines))
    crossings = tabled(folder, settings)
    assert len(crossings) > 200
    assert streamed(folder, settings) == crossings


def test_the_counter_forgets(site, settings):
    counter = LineCounter(site.lines, settings.analytics)

    def held_bytes(track_ids):
        for track_id in track_ids:
            for step, y_m in enumerate((1, 3)):
                counter.update(10 * track_id + step, [Person(track_id, 0, y_m, 1.7, True, False)])
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = held_bytes(range(300)), held_bytes(range(300, 2000))
    finally:
        tracemalloc.stop()
    assert late < 1.3 * early


def test_the_counter_is_light_to_import():
    code = "import sys, rgbdgpu.analytics.lines; sys.exit(bool({'pandas', 'shapely', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

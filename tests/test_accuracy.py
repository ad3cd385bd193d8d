"""The tables of docs/accuracy.md guard the figures: measure again, and none may be worse."""

import json
import subprocess
import sys

import pytest

from rgbdgpu import evaluate
from scripts.measure.accuracy import METHODS, PAGE, scores, stills, track
from scripts.measure.footage import CLIPS, REAL, SHOPS, simulated
from scripts.measure.page import read_table

SLACK = 0.011  # Processors round the floor fit differently, which can move a detection or two.
TARGETS = {
    "lab-queue": {"break-even": 0.98, "MOTA": 0.96, "IDF1": 0.95},
    "lab-seated": {"break-even": 0.92, "MOTA": 0.85},
    "overhead": {"break-even": 0.98},
}


def assert_no_worse(table, measured):
    (stated,) = [row for row in read_table(PAGE, table) if all(row[k] == measured[k] for k in ("recording", "method"))]
    for figure in ("break-even", "MOTA", "IDF1", "HOTA"):
        slack = SLACK if measured["method"] == "default" else 5 * SLACK
        assert measured[figure] >= float(stated[figure]) - slack, figure
    assert float(measured["error, cm"]) <= float(stated["error, cm"]) + 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("clip", CLIPS)
def test_real_clips(shared, tmp_path, clip, method):
    measured = scores(clip, REAL / clip, method, tmp_path)
    assert_no_worse("real", measured)
    if method == "default":
        assert all(measured[figure] >= target for figure, target in TARGETS[clip].items())


def test_shape_alone_decides_when_nothing_moves(shared, tmp_path):
    _, five_people, empty_room, furniture = stills("default", tmp_path).values()
    assert (five_people, empty_room) == (5, 0)
    assert furniture <= 1


def test_a_held_out_simulated_shop(tmp_path):
    name = "30 s, 8 people"
    shop = simulated(tmp_path / "shop", *SHOPS[name])
    for method in METHODS:
        assert_no_worse("simulated", scores(name, shop, method, tmp_path))


def test_evaluate_agrees_with_the_outside_scorer_on_a_real_run(shared, tmp_path):
    run, truth = track(REAL / "lab-queue", tmp_path, "tracker=paper"), REAL / "lab-queue" / "truth.csv"
    own = evaluate(run, truth).as_dict()
    for table in ("detections", "tracks"):
        command = [sys.executable, "-B", shared / "tools" / "score.py", truth, run.path / f"{table}.parquet"]
        theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        assert {key: own[table][key] for key in theirs} == pytest.approx(theirs, abs=1e-4)

"""Accuracy is measured again, and no figure may be worse than its limit in accuracy_limits.toml."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from rgbdgpu import evaluate
from scripts.measure.accuracy import METHODS, scores, stills, track
from scripts.measure.footage import CLIPS, LOW_CLIPS, REAL, SHOPS, simulated

LIMITS = tomllib.loads(Path(__file__).with_name("accuracy_limits.toml").read_text())


def assert_within_limits(measured):
    limits = LIMITS[measured["recording"]][measured["method"]]
    for figure in ("break-even", "MOTA", "IDF1", "HOTA"):
        assert measured[figure] >= limits[figure], figure
    assert float(measured["error, cm"]) <= limits["error, cm"]


@pytest.mark.parametrize("clip", LOW_CLIPS)
def test_real_clips_from_low_cameras(shared, tmp_path, clip):
    measured = scores(clip, REAL / clip, "default", tmp_path)
    for figure, limit in LIMITS[clip]["default"].items():
        assert measured[figure] >= limit, figure


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("clip", CLIPS)
def test_real_clips(shared, tmp_path, clip, method):
    assert_within_limits(scores(clip, REAL / clip, method, tmp_path))


def test_shape_alone_decides_when_nothing_moves(shared, tmp_path):
    _, five_people, empty_room, furniture = stills("default", tmp_path).values()
    assert (five_people, empty_room) == (5, 0)
    assert furniture == 0


def test_a_held_out_simulated_shop(tmp_path):
    name = "30 s, 8 people"
    shop = simulated(tmp_path / "shop", *SHOPS[name])
    for method in METHODS:
        assert_within_limits(scores(name, shop, method, tmp_path))


def test_evaluate_agrees_with_the_outside_scorer_on_a_real_run(shared, tmp_path):
    run, truth = track(REAL / "lab-queue", tmp_path, "tracker=paper"), REAL / "lab-queue" / "truth.csv"
    own = evaluate(run, truth).as_dict()
    for table in ("detections", "tracks"):
        command = [sys.executable, "-B", shared / "tools" / "score.py", truth, run.path / f"{table}.parquet"]
        theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        assert {key: own[table][key] for key in theirs} == pytest.approx(theirs, abs=1e-4)

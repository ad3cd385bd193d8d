"""The named scenes, filmed, tracked with the default settings, and scored against their truth."""

import pytest

from rgbdgpu.api import Pipeline
from rgbdgpu.config import load_settings
from rgbdgpu.geometry.site import read_site
from rgbdgpu.results.evaluation import evaluate
from rgbdgpu.simulate import Simulation, write_recording
from rgbdgpu.simulate.cases import CASES

MOUNTS = ("overhead", "sideways", "upside_down")
PAIRS = (
    "child",
    "toddler",
    "taller_neighbour",
    "couple",
    "look_alike",
    "darkness",
    "low_ceiling",
    "looking_up",
    *MOUNTS,
)
IN_COLOR = ("child", "couple", "behind_shelf", "look_alike", "darkness", "mannequin", "mirror", *MOUNTS)
"""Colour only tells people apart, and is half the cost of filming."""


def film(name, folder, backend):
    quick = {"fps": 1 if name == "long_sit" else 6, "color": name in IN_COLOR}
    write_recording(Simulation(load_settings().simulate.replace(scene=name, **quick), backend), folder)
    return folder


def count_tracks(run):
    """How many move, and how many never do."""
    static = run.tracks().groupby("track_id")["static"].all()
    return int((~static).sum()), int(static.sum())


@pytest.mark.parametrize("name", CASES)
def test_everyone_has_one_track_and_nothing_else_has_any(name, tmp_path, cpu):
    recording = film(name, tmp_path / name, cpu)
    site = None if name in MOUNTS else recording / "true-site.yaml"
    run = Pipeline(recording, site=site, backend=cpu).save(tmp_path / "run")
    scores = evaluate(run, recording / "truth.csv").tracks
    assert scores.mota >= 0.9
    assert scores.idf1 >= 0.9
    assert scores.switches == 0
    assert count_tracks(run) == (2 if name in PAIRS else 1, 1 if name == "mannequin" else 0)


def test_a_mirror_gives_no_phantom_though_it_is_not_excluded(tmp_path, cpu):
    recording = film("mirror", tmp_path / "mirror", cpu)
    site = read_site(recording / "true-site.yaml")
    run = Pipeline(recording, site=site.replace(exclusions=()), backend=cpu).save(tmp_path / "run")
    found = run.detections().query("score > 1")
    assert (~site.covers(found[["x_m", "y_m"]].to_numpy())).sum() > 10
    assert count_tracks(run) == (1, 0)
    assert evaluate(run, recording / "truth.csv").tracks.mota >= 0.9

import re

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize

from rgbdgpu import Pipeline, evaluate, load_settings
from rgbdgpu.core.blocks import DetectionBlock, TrackBlock
from rgbdgpu.core.frames import Detections, Person, TrackedFrame
from rgbdgpu.core.timeline import Step
from rgbdgpu.detect.model import load_model
from rgbdgpu.simulate import Simulation, write_recording
from rgbdgpu.train.labels import OTHER, PERSON, UNSURE, Mark, in_static_room, label
from rgbdgpu.train.marks import marks_from_tracks
from rgbdgpu.train.svm import fit_svm


def test_a_seeded_command_makes_a_model_that_finds_people(cli, shop, tmp_path):
    for name, threads in (("a.json", 1), ("b.json", 2)):
        assert cli("train", "-o", tmp_path / name, "train.shots=120", "train.rounds=2", f"threads={threads}").code == 0
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert "exists" in cli("train", "-o", tmp_path / "a.json").err
    run = Pipeline(shop, load_settings(f"detector.model={tmp_path / 'a.json'}")).save(tmp_path / "run")
    assert evaluate(run, shop / "truth.csv").detections.break_even > 0.8


@pytest.mark.parametrize("name", ["default", "paper"])
def test_the_shipped_models_come_from_simulation_with_the_stated_settings(name):
    settings = load_settings(f"detector={name}", f"train={name}")
    training = load_model(settings.detector).training
    assert training["data"] == "simulated"
    assert all(training[key] == getattr(settings.train, key) for key in ("seed", "shots", "rounds", "c"))


def test_the_fit_minimises_the_stated_objective():
    rng = np.random.default_rng(0)
    features = rng.random((200, 5)).astype(np.float32)
    signs = np.sign(features @ [3, -2, 1, 0, 0] - 1.3 + rng.normal(0, 0.3, 200))

    def objective(w):
        return w @ w / 2 + 0.5 * (np.maximum(0, 1 - signs * (features @ w[:-1] + w[-1])) ** 2).sum()

    weights, bias = fit_svm(sparse.csr_array(features), signs > 0, 0.5, "sklearn")
    np.testing.assert_allclose([*weights, bias], minimize(objective, np.zeros(6)).x, atol=0.01)


@pytest.mark.parametrize("with_truth", [True, False])
def test_training_on_a_site_reports_frames_that_it_did_not_see(cli, tmp_path, cpu, with_truth):
    site = tmp_path / "site"
    chosen = load_settings("simulate.seed=5", "simulate.fps=3", "simulate.duration_s=30", "simulate.color=false")
    write_recording(Simulation(chosen.simulate, cpu), site)
    truth = ("--truth", site / "truth.csv") if with_truth else ()
    outcome = cli("train", site, "-o", tmp_path / "own.json", *truth, "train.shots=60", "train.rounds=1")
    assert ("model-labelled" in outcome.out) != with_truth
    figures = dict(re.findall(r"(before|after) +break-even (\S+),", outcome.out))
    assert min(map(float, figures.values())) > 0.85
    assert figures.keys() == {"before", "after"}
    cli("train", "-o", tmp_path / "plain.json", "train.shots=60", "train.rounds=1")

    def break_even(name):
        run = Pipeline(site, load_settings(f"detector.model={tmp_path / name}.json")).save(tmp_path / name)
        return evaluate(run, site / "truth.csv").detections.break_even

    assert break_even("own") > break_even("plain")


def test_labels():
    head, shoulder, hand, hidden_shoulder = [0, 0, 1.8], [0.15, 0, 1.5], [0.3, 0, 1.2], [2.3, 0, 1.4]
    marks = [Mark(0.02, 0, 1.79, sure=True), Mark(2, 0, 1.7, sure=False)]
    places_m = np.array([head, shoulder, hand, hidden_shoulder])
    assert label(places_m, marks, 0.35).tolist() == [PERSON, UNSURE, OTHER, UNSURE]
    assert label(places_m, [Mark(0.1, 0, np.nan, sure=True)], 0.35).tolist() == [PERSON, UNSURE, OTHER, OTHER]


def test_the_static_room_is_what_is_there_from_start_to_end():
    lamp, late_sitter = [1, 1, 1.5], [3, 3, 1.2]
    frames = [np.array([lamp, [0.1 * k, 5, 1.7], *[late_sitter] * (k >= 12)]) for k in range(30)]
    assert in_static_room(frames)[-1].tolist() == [True, False, False]


@pytest.mark.parametrize(("duration_s", "coat_marked"), [(100, False), (30, True)])
def test_only_walkers_are_sure_and_a_likely_sitter_is_never_furniture(duration_s, coat_marked):
    def frame(index):
        people = [
            Person(1, index / 10, 0, 1.7, True, False),
            Person(2, 0, 2, 1.2, True, True),
            Person(3, 0, 4, 1.3, True, True),
        ]
        places_m = np.array([person[1:4] for person in people])
        found = DetectionBlock.of([Detections(index, index, places_m[:, :2], places_m[:, 2], np.array([1, 1, 0.4]))])
        return Step(found, TrackBlock.of([TrackedFrame(index, index, people)]), [], list)

    marks = marks_from_tracks(map(frame, range(duration_s)), [5]).by_frame[5]
    assert [(mark.y_m, mark.sure) for mark in marks] == [(0, True), (2, False), *[(4, False)] * coat_marked]

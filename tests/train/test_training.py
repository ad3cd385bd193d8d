import re

import numpy as np
import pandas as pd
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
    assert break_even(shop, tmp_path / "a.json") > 0.8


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


@pytest.fixture(scope="module")
def site(tmp_path_factory, cpu):
    folder = tmp_path_factory.mktemp("recordings") / "site"
    chosen = load_settings("simulate.seed=5", "simulate.fps=3", "simulate.duration_s=30", "simulate.color=false")
    write_recording(Simulation(chosen.simulate, cpu), folder)
    return folder


def break_even(recording, model, *overrides):
    run = Pipeline(recording, load_settings(*overrides, f"detector.model={model}")).save(model.with_suffix(".run"))
    return evaluate(run, recording / "truth.csv").detections.break_even


def test_a_recording_beside_the_stills_teaches_its_room(cli, tmp_path, site):
    few = "train.shots=60", "train.rounds=1"
    outcome = cli("train", site, "-o", tmp_path / "own.json", "--truth", site / "truth.csv", *few)
    assert "(simulated and recorded)" in outcome.out and "labels: the truth" in outcome.out
    figures = dict(re.findall(r"(before|after) +break-even (\S+),", outcome.out))
    assert figures.keys() == {"before", "after"} and min(map(float, figures.values())) > 0.85
    cli("train", "-o", tmp_path / "plain.json", *few)
    assert break_even(site, tmp_path / "own.json") > break_even(site, tmp_path / "plain.json")


def test_a_recording_alone_and_without_truth_trains_other_features(cli, tmp_path, site):
    outcome = cli("train", site, "-o", tmp_path / "own.json", "train.shots=0", "detector.features.hohd.bins=9")
    assert "(recorded)" in outcome.out and "model-labelled" in outcome.out
    assert "before  not measured" in outcome.out
    assert break_even(site, tmp_path / "own.json") > 0.85


def test_the_papers_method_learns_from_the_default_trackers_labels(cli, tmp_path, shop):
    def people(*overrides):
        outcome = cli("train", shop, "-o", tmp_path / "own.json", "--overwrite", "detector=paper", *overrides)
        return int(re.search(r"on (\d+) people", outcome.out)[1])

    # This tracker would find nobody.
    recorded = people("train.shots=0", "tracker=paper", "tracker.min_score=50")
    assert break_even(shop, tmp_path / "own.json", "detector=paper") > 0.85
    assert 20 * recorded < people("train.shots=3") < 20 * recorded + 40


def test_too_little_to_train_on_alone_is_refused(cli, tmp_path, shop):
    truth = pd.read_csv(shop / "truth.csv")
    truth[truth["frame"] < 4].to_csv(tmp_path / "short.csv", index=False)
    for words, cause in (((), "give at least one"), ((shop, "--truth", tmp_path / "short.csv"), "at least 20 and 100")):
        outcome = cli("train", *words, "-o", tmp_path / "own.json", "train.shots=0")
        assert outcome.code and cause in outcome.err and "raise train.shots" in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["short.csv"]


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
def test_only_walkers_are_sure_and_neither_a_likely_sitter_nor_a_passer_by_is_furniture(duration_s, coat_marked):
    def frame(index):
        people = [
            Person(1, index / 10, 0, 1.7, True, False),
            Person(2, 0, 2, 1.2, True, True),
            Person(3, 0, 4, 1.3, True, True),
        ]
        untracked_m = [index / 10, 6, 1.1], [0, 8, 1.5]  # a child who passes, and a lamp
        places_m, scores = np.array([*(person[1:4] for person in people), *untracked_m]), [1, 1, 0.4, -0.5, -0.5]
        found = DetectionBlock.of([Detections(index, index, places_m[:, :2], places_m[:, 2], np.array(scores))])
        return Step(found, TrackBlock.of([TrackedFrame(index, index, people)]), [], list)

    marks = marks_from_tracks(map(frame, range(duration_s)), range(0, duration_s, 5)).by_frame[5]
    assert [mark.y_m for mark in marks if mark.sure] == [0]
    assert {mark.y_m for mark in marks} == {0, 2, 6, *[4] * coat_marked}

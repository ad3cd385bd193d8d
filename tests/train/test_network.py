"""The second scorer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from rgbdgpu import load_settings
from rgbdgpu.compute import frame_by_frame
from rgbdgpu.detect import Detector
from rgbdgpu.detect.model import load_model, read_model
from rgbdgpu.simulate import training_shot
from rgbdgpu.train.labels import PERSON, UNSURE, Mark, label
from rgbdgpu.train.samples import Samples
from scripts.gpu_check.rig import permissive


def scores_of(model, shot, cpu):
    """Of every candidate: as training reckons them, and as the kernels do, both sorted."""
    settings = permissive("default", "detector.min_separation_m=0", "detector.room.bonus=0")
    detector = Detector(shot.camera, shot.pose, settings, frame_by_frame(cpu), model=model)
    features = sparse.csr_array(detector.candidates(shot.frame)[1])
    (found,) = detector.detect([replace(shot.frame, load_color=lambda shrink: None)])
    return np.sort(Samples(features, np.zeros(features.shape[0], bool)).scores(model)), np.sort(found.score)


def test_the_kernel_scores_as_training_does_and_leaves_the_svm_s_rejects_alone(cpu):
    model, shot = load_model(load_settings().detector), training_shot(7, 1, cpu)
    reckoned, scored = scores_of(model, shot, cpu)
    assert scored == pytest.approx(reckoned, abs=0.02)
    _, by_svm = scores_of(model.replace(network=None), shot, cpu)
    kept = np.isin(by_svm, scored)
    assert kept.tolist() == (by_svm <= model.network.gate).tolist()
    assert 0 < kept.sum() < len(kept)


def test_training_adds_a_network_that_knows_the_people_of_shots_that_the_svm_did_not_see(
    cli, cpu, tmp_path, monkeypatch
):
    monkeypatch.setattr("rgbdgpu.train.training._NETWORK_FROM_SHOTS", 36)
    monkeypatch.setattr("rgbdgpu.train.training._SVM_SHOTS_BESIDE_NETWORK", 24)
    assert cli("train", "-o", tmp_path / "model.json", "train.shots=36", "train.rounds=1").code == 0
    model, found = read_model(tmp_path / "model.json"), np.zeros(2)
    for shot in (training_shot(0, index, cpu) for index in range(30, 36)):
        detector = Detector(shot.camera, shot.pose, load_settings().detector, frame_by_frame(cpu), model=model)
        places_m, features = detector.candidates(shot.frame)
        is_person = label(places_m, [Mark(p.x_m, p.y_m, p.crown_m, p.scored) for p in shot.people], 0.35) == PERSON
        people = Samples(sparse.csr_array(features), is_person)[is_person]
        found += [(people.scores(own) > 0).sum() for own in (model.replace(network=None), model)]
    assert found[1] > found[0]


def test_the_body_stands_in_for_a_head_that_has_no_candidate():
    shoulder, other_shoulder = [0.12, 0, 1.52], [-0.2, 0, 1.5]
    assert label(np.array([shoulder, other_shoulder]), [Mark(0, 0, 1.8, True)], 0.35).tolist() == [PERSON, UNSURE]
    assert label(np.array([shoulder]), [Mark(0, 0, 1.8, False)], 0.35).tolist() == [UNSURE]

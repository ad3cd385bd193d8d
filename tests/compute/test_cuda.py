"""The CUDA backend's Python, on the stand-ins, gives the CPU backend's results."""

import re
import sys
from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import sparse

from rgbdgpu import load_settings
from rgbdgpu.compute import frame_by_frame, open_backend
from rgbdgpu.core.blocks import FrameBlock
from rgbdgpu.core.errors import UserError
from rgbdgpu.detect import Detector
from rgbdgpu.detect.background import BackgroundModel
from rgbdgpu.detect.detector import _Worker
from rgbdgpu.detect.liu import DETECTION, Setup
from rgbdgpu.detect.model import load_model
from rgbdgpu.detect.view import make_view
from rgbdgpu.train.svm import choose_solver, fit_svm
from rgbdgpu.train.training import train
from scripts.gpu_check.rig import film, permissive
from tests.compute import fake_cuml, fake_cupy
from tests.kernels.cases import small_recording, tiny_buffers


@pytest.fixture
def recording(cpu):
    return small_recording("structured light", 4, cpu)


def detect(recording, settings, backend, classifier="kernel"):
    camera, pose, frames = recording
    return list(Detector(camera, pose, settings, backend, classifier).detect(frames))


def assert_same(found, expected):
    assert sum(map(len, expected)) > 10 and any(frame.appearance is not None for frame in expected)
    np.testing.assert_equal(*([vars(own) | {"visibility": None} for own in frames] for frames in (found, expected)))


@pytest.mark.parametrize("detector", ["default", "paper"])
@pytest.mark.parametrize("batch_frames, buffers", [(1, nullcontext), (3, tiny_buffers)])
def test_the_detector_on_several_lanes(cuda, cpu, recording, detector, batch_frames, buffers):
    cuda.block_frames, cuda.batch_frames, settings = 3, batch_frames, permissive(detector)
    with buffers():
        found = detect(recording, settings, cuda)
    assert cuda.lanes > 1
    assert_same(found, detect(recording, settings, cpu))


def test_a_later_batch_that_finishes_first_still_sees_the_earlier_one_s_background(cuda, cpu, recording):
    (camera, pose, frames), settings = recording, permissive("default")
    setup = Setup(make_view(camera, pose, settings.points, 0.04, cuda.lane()), settings, load_model(settings), "kernel")
    background, workers = BackgroundModel(cuda.lane(), setup.view.samples, settings.room, None), []
    for some in (frames[:4], frames[4:]):
        workers.append(
            (worker := _Worker(cuda, setup), block := FrameBlock.of(some, camera.depth.shape, 0.25, cuda.host_array))
        )
        worker.sample(block)
        worker.compare(block, background)
    later, earlier = (worker.detect(block, [False] * 4) for worker, block in reversed(workers))
    scores = [np.frombuffer(heads.records, DETECTION)["score"].tolist() for heads in earlier + later]
    assert scores == [found.score.tolist() for found in detect(recording, settings, cpu)]


def test_the_simulator(cuda, cpu):
    found, expected = (film("structured light", backend, 2, 4).shot(1).frame for backend in (cuda, cpu))
    np.testing.assert_array_equal(found.depth, expected.depth)
    np.testing.assert_array_equal(found.load_color(), expected.load_color())


@pytest.mark.parametrize("detector", ["default", "paper"])
def test_training_s_features(cuda, cpu, recording, detector):
    (camera, pose, frames), settings = recording, permissive(detector)
    found, expected = (
        Detector(camera, pose, settings, frame_by_frame(backend)).candidates(frames[0]) for backend in (cuda, cpu)
    )
    assert expected[1].any()
    np.testing.assert_equal(found, expected)


def test_a_card_whose_memory_is_full_is_explained(cuda, recording, monkeypatch):
    monkeypatch.setattr(fake_cupy.cupy, "empty", Mock(side_effect=MemoryError))
    with pytest.raises(UserError, match=r"memory is full.*batch\.workers"):
        detect(recording, permissive("default"), cuda)


def test_a_lane_s_buffers_fit_its_blocks_and_stay_small_for_dense_samples(cuda, cpu, monkeypatch):
    def allocated_mb(detector, frames):
        empty = Mock(side_effect=fake_cupy.empty)
        monkeypatch.setattr(fake_cupy.cupy, "empty", empty)
        block = FrameBlock.of([frame] * frames, shop.camera.depth.shape, 0.25, cuda.host_array)
        settings = load_settings(f"detector={detector}").detector
        view = make_view(shop.camera, shop.pose, settings.points, 0.04, cuda.lane())
        workers.append(_Worker(cuda, Setup(view, settings, load_model(settings), "kernel")))
        workers[-1].sample(block)
        return sum(np.prod(shape) * np.dtype(dtype).itemsize for (shape, dtype), _ in empty.call_args_list) / 1e6

    shop, workers = film("structured light", cpu, 1, 1), []  # A lane that is freed hands on its unfinished copies.
    frame = shop.shot(0).frame
    assert allocated_mb("default", 2) < 15
    assert allocated_mb("paper", 54) < 300


def test_a_stream_serves_one_lane_at_a_time_and_then_another(cuda):
    first, second = cuda.lane(), cuda.lane()
    stream = first.stream
    assert second.stream is not stream
    del first
    assert cuda.lane().stream is stream


@pytest.mark.parametrize("detector", ["default", "paper"])
def test_cuml_scores_as_the_kernel_does(cuda, cpu, recording, detector):
    cuda.block_frames, cuda.batch_frames, settings = 3, 3, permissive(detector, "detector.min_separation_m=0")
    found, expected = detect(recording, settings, cuda, "cuml"), detect(recording, settings, cpu)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours.score, theirs.score, atol=1e-3)
        assert sorted(ours.xy_m.tolist()) == sorted(theirs.xy_m.tolist())


def test_cuml_and_scikit_learn_are_given_the_same_objective(cuda):
    """The classes are uneven and C is small, so a free bias or another scale of C would show."""
    features = np.random.default_rng(0).random((300, 6), np.float32)
    samples = sparse.csr_array(features), features[:, 0] + features[:, 1] > 1.4
    found, expected = (np.append(*fit_svm(*samples, 0.02, solver)) for solver in ("cuml", "sklearn"))
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_without_cuml_auto_takes_scikit_learn_and_asking_for_it_is_explained(cuda, monkeypatch):
    assert choose_solver("auto", cuda) == "cuml"
    monkeypatch.setitem(sys.modules, "cuml.svm", None)
    assert choose_solver("auto", cuda) == "sklearn"
    with pytest.raises(UserError, match="install the extra cuml"):
        choose_solver("cuml", cuda)


@pytest.mark.parametrize("fault", [MemoryError("std::bad_alloc"), RuntimeError("Reason=cudaErrorMemoryAllocation")])
def test_a_fit_that_is_too_large_for_the_card_says_so_and_auto_takes_scikit_learn(cuda, cpu, monkeypatch, fault):
    monkeypatch.setattr(fake_cuml.LinearSVC, "fit", Mock(side_effect=fault))
    monkeypatch.setattr("rgbdgpu.train.training.choose_solver", lambda wanted, _: choose_solver(wanted, cuda))
    settings, said = load_settings("train.shots=20", "train.rounds=1"), []
    _, model = train(settings.detector, settings.train, cpu, say=said.append)
    assert model.training["solver"] == "sklearn" and any(model.weights)
    assert re.fullmatch("cuML ran out of memory: .* GB on the GPU.*; scikit-learn takes over", *said)
    with pytest.raises(UserError, match=r"ran out of memory.*use train\.solver=sklearn"):
        train(settings.detector, settings.train.replace(solver="cuml"), cpu)


def test_another_failure_of_cuml_is_not_taken_for_a_lack_of_memory(cuda, monkeypatch):
    monkeypatch.setattr(fake_cuml.LinearSVC, "fit", Mock(side_effect=RuntimeError("an illegal memory access")))
    with pytest.raises(RuntimeError):
        fit_svm(sparse.csr_array(np.eye(2)), np.array([True, False]), 1, "cuml")


def test_cuml_on_the_cpu_backend_is_explained(cpu, recording):
    with pytest.raises(UserError, match="classifier=cuml needs the CUDA backend"):
        detect(recording, permissive("default"), cpu, "cuml")


def test_auto_takes_cuda_only_if_a_kernel_compiles(cuda, monkeypatch):
    def fail(_):
        raise RuntimeError("no NVRTC: details")

    assert open_backend("auto").description == "cuda (stand-in)"
    monkeypatch.setattr(fake_cupy.RawKernel, "compile", fail)
    assert open_backend("auto").description.endswith("; no usable GPU: no NVRTC")


def test_real_cupy_without_a_gpu_is_explained(cupy):
    if open_backend("auto").name == "cuda":
        pytest.skip("this machine has a GPU")
    with pytest.raises(UserError, match=r"no usable GPU: cudaError\w+; check the NVIDIA driver"):
        open_backend("cuda")

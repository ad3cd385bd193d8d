import json
from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from rgbdgpu import UserError, load_settings, open_recording
from rgbdgpu.core.frames import Frame, no_color
from rgbdgpu.detect import Detector
from rgbdgpu.detect.model import load_model
from rgbdgpu.geometry.site import read_site
from tests.kernels.cases import tiny_buffers


@pytest.fixture(scope="module")
def frames(shop):
    return list(open_recording(shop))[:20]


@pytest.fixture(scope="module")
def detector(shop, cpu):
    def make(*overrides, lanes=1, block_frames=16, batch_frames=4, state=None):
        backend = copy(cpu)
        backend.lanes, backend.block_frames, backend.batch_frames = lanes, block_frames, batch_frames
        camera, pose = open_recording(shop).camera, read_site(shop / "true-site.yaml").camera
        return Detector(camera, pose, load_settings(*overrides).detector, backend, state=state)

    return make


def bits(detections):
    return [
        [np.asarray(value).tolist() for value in vars(replace(found, visibility=None)).values()] for found in detections
    ]


@pytest.mark.parametrize("name", ["default", "paper"])
def test_results_do_not_depend_on_batches_lanes_or_pauses(detector, frames, name):
    whole = bits(detector(f"detector={name}").detect(frames))
    assert bits(detector(f"detector={name}", lanes=3, block_frames=5, batch_frames=3).detect(frames)) == whole
    first = detector(f"detector={name}", batch_frames=1)
    early = bits(first.detect(frames[:7]))
    assert early + bits(detector(f"detector={name}", lanes=2, state=first.state()).detect(frames[7:])) == whole


def test_buffers_that_overflow_drop_nobody(detector, frames):
    whole = list(detector().detect(frames))
    assert max(map(len, whole)) > 2
    with tiny_buffers(2, 1):
        assert bits(detector().detect(frames)) == bits(whole)


def test_colour_gives_appearance_and_changes_no_score(detector, frames):
    colored = list(detector().detect(frames))
    plain = list(detector().detect(replace(frame, load_color=no_color) for frame in frames))
    assert bits(plain) == bits(replace(found, appearance=None) for found in colored)
    sums = np.concatenate([found.appearance[found.score > 0].sum(axis=(1, 2)) for found in colored])
    assert len(sums) > 20
    np.testing.assert_allclose(sums, 1, atol=1e-5)


@pytest.mark.parametrize(("name", "decoded"), [("default", [0]), ("paper", [0, 1])])
def test_colour_is_decoded_only_when_somebody_is_there(detector, frames, name, decoded):
    asked = []
    pair = [frames[0], replace(frames[1], depth=np.zeros_like(frames[1].depth))]
    spied = [replace(f, load_color=lambda shrink, f=f: asked.append(f.index) or f.load_color(shrink)) for f in pair]
    list(detector(f"detector={name}").detect(spied))
    assert asked == decoded


def test_the_room_adds_to_who_is_new_and_takes_from_nobody(detector, frames):
    """The last frame is held for longer than the room's memory."""
    held = [*frames, *(replace(frames[-1], index=20 + k, time_s=4.0 + k) for k in range(12))]
    settings = "detector.room.memory_s=4", "detector.min_separation_m=0", "detector.min_score=-99"
    with_room, without = (list(detector(*settings, *more).detect(held)) for more in ((), ("detector.room.bonus=0",)))
    gains = [np.sort(a.score) - np.sort(b.score) for a, b in zip(with_room, without, strict=True)]
    assert min(gain.min() for gain in gains) == 0
    assert max(gain.max() for gain in gains) > 0.3
    assert not gains[0].any()
    assert not gains[-1].any()


@pytest.mark.parametrize("lanes", [1, 3])
def test_a_frame_of_another_camera_is_refused(detector, frames, lanes):
    with pytest.raises(UserError, match=r"frame 5: depth is uint16 \(100, 640\)"):
        list(detector(lanes=lanes).detect([*frames[:5], replace(frames[5], depth=frames[5].depth[:100]), *frames[6:]]))


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["detector.features.cell_m=0.05"], "detector.features.cell_m is 0.05, but was 0.04 in training"),
        (["detector.features.shape.radius_m=0.3"], "shape.radius_m is 0.3"),
        (["detector.features.cel_m=0.05"], "cel_m is not a known key"),
        (["detector.model=gone.json"], "gone.json: no such file"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(overrides, cause):
    with pytest.raises(UserError, match=cause):
        load_model(load_settings(*overrides).detector)


def test_the_model_brings_its_features(detector, frames):
    assert load_model(load_settings("detector.model=paper").detector).features.head_jhch
    assert bits(detector("detector.features.cell_m=0.04").detect(frames[:2])) == bits(detector().detect(frames[:2]))
    assert sum(map(len, detector("detector.model=paper").detect(frames[:2]))) > 2


@pytest.mark.parametrize(("fps", "step"), [(30, 6), (15, 3), (10, 2), (5, 1), (4, 1)])
def test_colour_is_decoded_only_a_few_times_a_second(shop, cpu, frames, fps, step):
    asked, camera = [], open_recording(shop).camera.replace(fps=fps)
    first, settings = frames[0], load_settings("detector.appearance.interval_s=0.2").detector
    held = [
        Frame(k, k / fps, first.depth, lambda shrink, k=k: asked.append(k) or first.load_color(shrink))
        for k in range(20)
    ]
    found = Detector(camera, read_site(shop / "true-site.yaml").camera, settings, cpu).detect(held)
    assert [own.frame for own in found if own.appearance is not None] == sorted(asked) == list(range(0, 20, step))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3}, "newer"),
        ({"weights": [1]}, "1 weights"),
        ({"bias": float("nan")}, "finite"),
        ({"network": {"first_weights": "AAAA"}}, "network does not fit"),
        ({"network": {"first_weights": "A"}}, "base64"),
        ({"network": {"last_weights": [1]}}, "layers do not fit"),
        (None, "not a model"),
    ],
)
def test_a_bad_model_file_is_explained(tmp_path, change, cause):
    settings, path = load_settings().detector, tmp_path / "model.json"
    model = load_model(settings).model_dump()
    if change and "network" in change:
        change = {"network": model["network"] | change["network"]}
    path.write_text(json.dumps(model | change) if change else "\x80\x04 pickled")
    with pytest.raises(UserError, match=cause):
        load_model(settings.replace(model=str(path)))

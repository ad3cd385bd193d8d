"""Arrays from anywhere, and a detector of the user's, go through the same pipeline as a recording."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from rgbdgpu import ArraySource, Pipeline, UserError, analyze, evaluate, load_settings, open_recording
from rgbdgpu.core.blocks import DetectionBlock
from rgbdgpu.detect import Detections, Detector
from rgbdgpu.geometry.site import read_site
from rgbdgpu.results.evaluation import score_tracks
from rgbdgpu.results.truth import read_truth
from rgbdgpu.sources import Frame
from rgbdgpu.track import Person, link
from tests.pipeline.test_resume import OFTEN, Crash, crash_at


@pytest.fixture(scope="module")
def arrays(shop):
    frames = list(recording := open_recording(shop))
    return recording.camera, np.array([frame.depth for frame in frames]), [frame.load_color() for frame in frames]


@pytest.fixture(scope="module")
def from_files(shop, cpu, tmp_path_factory):
    return Pipeline(shop, backend=cpu).save(tmp_path_factory.mktemp("runs") / "shop")


def in_one_buffer(images):
    buffer = np.empty_like(images[0])
    for image in images:
        buffer[:] = image
        yield buffer


@pytest.mark.parametrize("form", [list, in_one_buffer])
def test_arrays_give_a_run_and_a_report(arrays, from_files, shop, tmp_path, cpu, cli, form):
    camera, depth, color = arrays
    source = ArraySource(camera, form(depth), form(color), start_time=datetime(2027, 1, 4, 9, tzinfo=UTC))
    run = Pipeline(source, backend=cpu).save(tmp_path / "run")
    pd.testing.assert_frame_equal(run.detections(), from_files.detections(), check_exact=True)
    assert evaluate(run, shop / "truth.csv").tracks.idf1 == pytest.approx(
        evaluate(from_files, shop / "truth.csv").tracks.idf1
    )
    assert (run.info.duration_s, run.info.frames, run.info.gaps) == (pytest.approx(6), 36, ())
    assert len(analyze(run).places[0].people) == from_files.info.moving_tracks > 2
    assert cli("report", run.path, "-o", tmp_path / "report.html").code == 0


def test_a_long_stream_s_lost_time_is_a_gap(arrays, tmp_path, cpu, monkeypatch):
    monkeypatch.setattr("rgbdgpu.sources.arrays._HELD_FRAMES", 10)
    camera, depth, _ = arrays
    frames = (Frame(k, 1.8e9 + k / 6, depth[k] * np.uint16(k != 30)) for k in range(36) if not 20 <= k < 26)
    pipeline = Pipeline(ArraySource(camera, frames), backend=cpu)
    info = pipeline.save(tmp_path / "run").info
    assert [(gap.kind, round(gap.time_s * 6), round(gap.duration_s * 6)) for gap in info.gaps] == [
        ("dropped", 20, 6),
        ("unreadable", 30, 1),
    ]
    assert (info.frames_read, info.duration_s, info.start_time.timestamp()) == (29, pytest.approx(6), 1.8e9)
    with pytest.raises(UserError, match="read once already"):
        list(pipeline)


def test_arrays_are_not_resumed_and_replace_no_other_run(arrays, tmp_path, cpu):
    camera, depth, _ = arrays
    pipeline = Pipeline(ArraySource(camera, depth), load_settings(*OFTEN), backend=cpu)
    with pytest.raises(Crash):
        pipeline.save(tmp_path / "run", progress=crash_at(20))
    with pytest.raises(UserError, match="holds an unfinished run of arrays:"):
        Pipeline(ArraySource(camera, depth[::-1]), backend=cpu).save(tmp_path / "run")
    again = []
    assert pipeline.save(tmp_path / "run", progress=again.append).info.frames_read == 36
    assert again[0] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda depth, color: (depth / 1000, color), r"depth is float64 \(480, 640\), but the camera gives uint16"),
        (lambda depth, color: (depth[:, ::2], color), r"\(240, 640\)"),
        (lambda depth, color: (depth // 100, color), "unit_m"),
        (lambda depth, color: (depth, [image[::2] for image in color]), r"colour is uint8 \(240, 640, 3\)"),
        (lambda depth, color: (depth, color[:5]), "depth has 36 frames, color has 5"),
        (lambda depth, color: (iter(depth), color[:5]), "color ends after 5 frames"),
        (lambda depth, color: ([], None), "holds no frame"),
        (lambda depth, color: (depth, None, np.arange(36) * 1000 / 6), "167 s apart, but the camera's fps=6"),
        (lambda depth, color: (depth, None, np.arange(36)), "1 s apart"),
        (lambda depth, color: (depth, None, np.arange(36).astype("datetime64[s]")), "a number of seconds"),
        (lambda depth, color: (depth, None, np.arange(36).astype("timedelta64[ns]")), "a number of seconds"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arrays, change, message):
    with pytest.raises(UserError, match=message):
        ArraySource(arrays[0], *change(*arrays[1:]))


def test_things_of_the_wrong_kind_are_refused(arrays, from_files, shop, cpu):
    (camera, depth, _), pose = arrays, from_files.info.pose
    with pytest.raises(UserError, match="ArraySource"):
        Pipeline(depth, backend=cpu)
    with pytest.raises(UserError, match="takes the class Walker"):
        Pipeline(shop, backend=cpu, detector=Walker(camera, pose))
    with pytest.raises(UserError, match=r"Frame\(index"):
        next(Detector(camera, pose, load_settings().detector, cpu).detect(depth))


def test_the_link_recipe_tracks_as_well_as_the_command(arrays, from_files, shop, cpu):
    (camera, depth, _), settings, truth = arrays, load_settings(), read_truth(shop / "truth.csv")
    detector = Detector(camera, read_site(shop / "true-site.yaml").camera, settings.detector, cpu)
    found = list(detector.detect(Frame(index, index / 6, image) for index, image in enumerate(depth)))
    rows = [(frame.frame, *person) for frame in link(found, settings.tracker) for person in frame.people]
    idf1 = score_tracks(truth, pd.DataFrame(rows, columns=["frame", *Person._fields])).idf1
    assert idf1 >= score_tracks(truth, from_files.tracks()).idf1 - 0.03
    assert found[0].visibility is not None


class Walker:
    """Sees one person, who walks to the right along y = 4."""

    def __init__(self, camera, pose, speed_m_s=0.5, height_m=1.7):
        assert camera.depth.width == 640 and pose.height_m == pytest.approx(2.6, abs=0.1)
        self._speed_m_s, self._height_m = speed_m_s, height_m

    def detect(self, frames):
        return DetectionBlock.of([self._heads(frame) for frame in frames])

    def _heads(self, frame):
        return Detections(frame.index, frame.time_s, [[self._speed_m_s * frame.time_s - 1.5, 4]], [self._height_m], [1])


def assert_walks(tracks, speed_m_s):
    assert (tracks["track_id"].unique().tolist(), len(tracks)) == ([1], 36)
    assert (tracks["x_m"] - (speed_m_s * tracks["time_s"] - 1.5)).abs().max() < 0.03


def test_a_detector_given_in_python(shop, tmp_path, cpu):
    run = Pipeline(shop, backend=cpu, detector=Walker).save(tmp_path / "run")
    assert_walks(run.tracks(), 0.5)
    assert len(analyze(run).places[0].people) == 1
    with pytest.raises(UserError, match="holds a run"):
        Pipeline(shop, backend=cpu, detector=lambda *given: Walker(*given, speed_m_s=0.3)).save(run.path)


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_detector_named_by_a_hydra_target(shop, tmp_path, cli, in_a_file):
    words = [f"+detector._target_={__name__}.Walker", "+detector.speed_m_s=0.3"]
    if in_a_file:
        (tmp_path / "detector").mkdir()
        (tmp_path / "detector" / "mine.yaml").write_text(f"_target_: {__name__}.Walker\nspeed_m_s: 0.1\n")
        words = ["--config-dir", tmp_path, "detector=mine", "detector.speed_m_s=0.3"]
    assert cli("track", shop, "-o", tmp_path / "out", *words).code == 0
    assert_walks(pd.read_parquet(tmp_path / "out" / "shop" / "tracks.parquet"), 0.3)
    assert "already tracked" in cli("track", shop, "-o", tmp_path / "out", *words).out
    assert "with other settings" in cli("track", shop, "-o", tmp_path / "out").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["detector._target_=mine.Walker"], "write +detector._target_=mine.Walker"),
        (["+detector._target_=nowhere.Walker"], "nowhere.Walker cannot be loaded"),
        ([f"+detector._target_={__name__}.Walker", "+detector.sped=1"], "unexpected keyword argument 'sped'"),
        ([f"+detector._target_={__name__}.Walker", "+detector.height_m=1700"], "height_m must be the top of each head"),
        ([f"+detector._target_={__name__}.Walker", "+detector.speed_m_s=nan"], "xy_m holds NaN"),
    ],
)
def test_a_faulty_detector_is_explained(shop, tmp_path, cli, words, message):
    outcome = cli("track", shop, "-o", tmp_path, *words)
    assert outcome.code == 1
    assert message in outcome.err
    assert not any(tmp_path.iterdir())

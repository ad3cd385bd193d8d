"""What holds for every format."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest

from rgbdgpu import Pipeline, UserError, evaluate, load_settings, open_recording
from rgbdgpu.simulate import Simulation, beside, write_recording
from rgbdgpu.sources import SourceSettings, refuse_inside_recording, shrink_image
from tests.sources.writers import FORMATS, START, TIMED, Capture, camera_of, jpeg, numbered, numbers, write


@pytest.fixture(scope="module", params=FORMATS)
def written(request, tmp_path_factory):
    kind = request.param
    return kind, write(kind, tmp_path_factory.mktemp(kind), numbered(40, camera_of(kind)))


def test_frames_come_in_order_with_their_colour(written):
    kind, path = written
    recording = open_recording(path)
    for threads in (1, 3):
        frames = list(recording.frames(threads=threads))
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(numbers, frames)) == [(k, k) for k in range(40)]
        assert [frame.index for frame in frames] == list(range(40))
        assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 10, abs=1e-6)
        assert recording.gaps == []
    assert len(recording) == pytest.approx(40, abs=10 if "-" in kind else 2)
    assert recording.start_time == (START if kind in TIMED else None)


def test_the_camera_is_the_one_written(written):
    kind, path = written
    found, true = open_recording(path).camera, camera_of(kind)
    points_m = np.array([[0.5, -0.4, 2], [-1, 0.3, 3]])
    assert (found.fps, found.depth.unit_m) == (10, 0.001)
    np.testing.assert_allclose(found.depth.project(points_m), true.depth.project(points_m), atol=1e-6)
    np.testing.assert_allclose(found.color_lens.project(points_m), true.color_lens.project(points_m), atol=1e-6)
    np.testing.assert_allclose(found.color_lens.color_from_depth, true.color_lens.color_from_depth, atol=1e-9)


def test_samples_are_spread_and_never_repeat(written):
    recording = open_recording(written[1])
    found = [numbers(frame) for frame in recording.sample(4)]
    assert [depth for depth, _ in found] == pytest.approx([0, 10, 20, 30], abs=7)
    assert all(depth == color for depth, color in found)
    many = [numbers(frame)[0] for frame in recording.sample(100)]
    assert many == sorted(set(many)) and len(many) >= 25


def test_the_fingerprint_follows_files_and_settings(written):
    path = written[1]
    before = open_recording(path).fingerprint()
    assert open_recording(path).fingerprint() == before
    late = open_recording(path, load_settings("source.start_time=2026-03-01T11:00:00+01:00").source)
    assert late.start_time == START + timedelta(hours=2)
    assert late.fingerprint() != before
    os.utime(
        path
        if path.is_file()
        else max(path.rglob("*.*"), key=lambda file: file.stat().st_size * (file.suffix != ".jpg")),
        (1, 1),
    )
    assert open_recording(path).fingerprint() != before


def test_nothing_may_be_written_into_a_folder(written):
    path = written[1]
    refuse_inside_recording(path.parent / "out")
    if path.is_dir():
        with pytest.raises(UserError, match="would be written into the recording"):
            refuse_inside_recording(path / "out")


def test_the_site_of_a_file_lies_beside_it(tmp_path):
    recording = open_recording(write("mkv", tmp_path, numbered(1)))
    assert recording.site_file is None
    for name in ("site.yaml", "shop.site.yaml"):
        (tmp_path / name).touch()
        assert recording.site_file == tmp_path / name


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"RIFF....WAVE", "not in a known format"),
        (b"RIFF....AVI ", "an ordinary video"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
        (b"\n<!DOCTYPE html>", "a web page"),
        (b"PK\x03\x04", "a ZIP archive"),
        (b"\x1a\x45\xdf\xa3\x9f", "header is cut off"),
        (b"#ROSBAG V2.0\n\xff\xff", "header is cut off"),
        (b"SQLite format 3\0" + bytes(200), "is no bag"),
        (b"\x89MCAP0\r\n", "no topic has depth images"),
    ],
)
def test_other_files_are_refused(tmp_path, data, cause):
    (tmp_path / "shop.mkv").write_bytes(data)
    with pytest.raises(UserError, match=f"shop.mkv: .*{cause}"):
        open_recording(tmp_path / "shop.mkv")


@pytest.mark.parametrize("text", ["20260301", "2026-03-01T09:00:00", "01/03/2026"])
def test_a_start_time_needs_its_offset(text):
    with pytest.raises(UserError, match="start_time"):
        load_settings(f"source.start_time={text}")


def test_the_default_settings_leave_all_to_the_recording():
    assert load_settings().source == SourceSettings()


@pytest.fixture(scope="module")
def filmed(tmp_path_factory, cpu):
    path = tmp_path_factory.mktemp("filmed") / "shop.mkv"
    chosen = load_settings("simulate.scene=couple", "simulate.fps=4", "simulate.sensor=azure_kinect")
    write_recording(Simulation(chosen.simulate, cpu), path)
    return path


@pytest.mark.parametrize("kind", ["mkv", "ros1-lz4", "mcap"])
def test_simulated_people_are_tracked(filmed, tmp_path, cpu, kind):
    recording = open_recording(filmed)
    if kind != "mkv":
        captures = [Capture(frame.time_s, frame.depth, jpeg(frame.load_color())) for frame in recording]
        recording = open_recording(write(kind, tmp_path, captures, recording.camera))
    run = Pipeline(recording, backend=cpu).save(tmp_path / "run")
    figures = evaluate(run, beside(filmed, "truth.csv")).as_dict()
    assert min(figures["tracks"]["mota"], figures["tracks"]["idf1"]) >= 0.9
    assert run.info.site.camera.height_m == pytest.approx(2.6, abs=0.02)


@pytest.mark.parametrize(("shrink", "row", "column"), [(2, 1, 0), (4, 2, 2), (8, 4, 4)])
def test_shrinking_takes_one_pixel_from_the_middle_of_each_block(shrink, row, column):
    image = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)
    for part in (image, image[..., ::-1], image[8:, 8:16]):
        np.testing.assert_array_equal(shrink_image(part, shrink), part[row::shrink, column::shrink])

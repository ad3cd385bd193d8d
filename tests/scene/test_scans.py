import json
import sys

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from rgbdgpu import load_settings
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.geometry.mesh import read_mesh
from rgbdgpu.geometry.pose import transform
from rgbdgpu.geometry.site import read_site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.scene.files.scans import read_color_scan
from rgbdgpu.scene.motion import Piece
from rgbdgpu.sources import open_source
from tests.scene.rooms import HEIGHT_M, LENS, film, looking, save_images, save_rgbd, save_scan, walk

QUICK = "threads=1", "scene.motion.features=500", "scene.stereo.side_px=100", "scene.stereo.planes=32"
QUICK += "scene.keyframe_m=0.4", "scene.voxel_m=0.06", "scene.stereo.partners=2"
POSES = walk()
Y_UP = np.array([[1, 0, 0, 3000], [0, 0, 1, -1.2], [0, -1, 0, 5], [0, 0, 0, 1.0]])


@pytest.fixture(scope="module")
def frames():
    return film(POSES)


@pytest.fixture(scope="module")
def scan(frames, tmp_path_factory):
    folder = save_scan(tmp_path_factory.mktemp("scans") / "scan", [image for image, _ in frames])
    np.savetxt(folder / "poses.txt", (Y_UP @ POSES).reshape(-1, 16))
    return folder


def check_model(folder, truth=POSES, slack_m=0.06):
    """The path, the floor and the table are where they should be. Gives the way from the true frame to the model's."""
    poses = np.loadtxt(folder / "poses.txt").reshape(-1, 4, 4)
    model_from_true = poses[len(truth) // 2] @ np.linalg.inv(truth[len(truth) // 2])
    assert poses[: len(truth), :3, 3] == pytest.approx((model_from_true @ truth)[:, :3, 3], abs=slack_m)
    assert model_from_true[2, 2] > np.cos(np.radians(2)) and abs(model_from_true[2, 3]) < slack_m
    site = read_site(folder / "site.yaml")
    above_m = transform(model_from_true, np.array([[0.3, 0.25, 1.5], [0, 1, 1.5]]))
    assert read_mesh(site.mesh).reach_m(above_m, np.array([0, 0, -1.0])) == pytest.approx([1.5, 0.7], abs=slack_m)
    assert site.covers(above_m[:, :2]).tolist() == [True, False]
    return model_from_true


def test_colour_alone_gives_a_metric_model_and_a_rig_that_can_be_tracked(cli, scan, tmp_path):
    truth = {"left": looking((-1.6, -1.4, 2.2), (0, 1, 0.2)), "right": looking((1.5, -1.6, 2.1), (0, 1, 0.2))}
    lens = LENS.replace(fx=170, fy=170, distortion=(-0.1, 0, 0, 0))
    for name, (image, _) in zip(truth, film(truth.values(), lens), strict=True):
        passing = image.copy()
        passing[:, :200] = 0
        save_images(tmp_path / "rig" / name, [image, passing, image])
    cameras = [{"frames": "left", "lens": lens.model_dump(mode="json")}, {"frames": "right"}]
    write_yaml(tmp_path / "rig" / "rig.yaml", {"fps": 5, "cameras": cameras})
    out = tmp_path / "model"

    done = cli("scene", scan, "-o", out, "--camera-height", HEIGHT_M, "--cameras", tmp_path / "rig", *QUICK)

    assert (done.code, done.err) == (0, "") and "14 of 14" in done.out
    model_from_true = check_model(out)
    given, fitted = open_source(out).views
    assert given.position_m == pytest.approx((model_from_true @ truth["left"])[:3, 3], abs=0.1)
    assert fitted.position_m == pytest.approx((model_from_true @ truth["right"])[:3, 3], abs=0.25)
    assert fitted.lens.fx == pytest.approx(170, rel=0.08)
    assert cli("track", out, "-o", tmp_path / "runs", "backend=cpu").code == 0


def test_given_poses_are_levelled_and_a_camera_that_shows_another_place_is_named(cli, scan, frames, tmp_path):
    save_images(tmp_path / "rig" / "here", [frames[3][0]])
    save_images(tmp_path / "rig" / "elsewhere", [film(POSES[3:4], pattern=1)[0][0]])
    save_images(tmp_path / "rig" / "dark", [np.zeros_like(frames[3][0])])
    cameras = [{"frames": name} for name in ("here", "elsewhere", "dark")]
    write_yaml(tmp_path / "rig" / "rig.yaml", {"fps": 5, "cameras": cameras})
    out = tmp_path / "model"

    done = cli("scene", scan, "-o", out, "--poses", scan / "poses.txt", "--cameras", tmp_path / "rig", *QUICK)

    assert done.code == 1 and "cannot locate elsewhere, dark:" in done.err
    model_from_true = check_model(out)
    facts = json.loads((out / "scene.json").read_text())
    assert facts["world_from_input"] @ Y_UP == pytest.approx(model_from_true, abs=1e-4)
    here = read_yaml(out / "rig.yaml")["cameras"][0]
    assert here.pop("frames") == "../rig/here" and Viewpoint(**here).position_m[2] == pytest.approx(HEIGHT_M, abs=0.1)
    assert "camera elsewhere has no" in cli("track", out, "-o", tmp_path / "runs").err


def test_a_video_on_its_side_with_no_lens_is_scaled_by_two_pixels(cli, frames, tmp_path):
    with av.open(str(tmp_path / "scan.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=8, width=LENS.height, height=LENS.width, pix_fmt="bgr0")
        for image, _ in frames:
            for each in (np.full_like(image, 128), image):  # Of each two frames, the sharper is taken.
                container.mux(stream.encode(av.VideoFrame.from_ndarray(np.rot90(each).copy(), "bgr24")))
        container.mux(stream.encode())
    marks = []
    for frame, point_m in ((3, (-1.2, 0.8, 0)), (10, (0.8, 0.8, 0))):
        u, v = LENS.project(transform(np.linalg.inv(POSES[frame]), np.array(point_m)))
        marks.append(f"{2 * frame + 1}:{v:.1f},{LENS.width - 1 - u:.1f}")

    done = cli("scene", tmp_path / "scan.mkv", "-o", tmp_path / "model", "--length", *marks, "2", *QUICK)

    assert done.code == 0, done.err
    poses = np.loadtxt(tmp_path / "model" / "poses.txt").reshape(-1, 4, 4)
    assert np.isnan(poses[::2]).all() and poses[1::2, 2, 3] == pytest.approx(np.full(14, HEIGHT_M), abs=0.08)
    assert json.loads((tmp_path / "model" / "scene.json").read_text())["lens"]["fx"] == pytest.approx(190, rel=0.03)


@pytest.mark.parametrize(("turns", "orientation"), [(1, 8), (2, 3), (3, 6)])
def test_a_phones_frames_are_turned_as_it_says(frames, tmp_path, turns, orientation):
    upright, exif = frames[0][0], Image.Exif()
    stored, exif[ExifTags.Base.Orientation] = np.rot90(upright, -turns).copy(), orientation
    (tmp_path / "photos").mkdir()
    with av.open(str(tmp_path / "scan.mov"), "w") as container:
        stream = container.add_stream("png", rate=4, width=stored.shape[1], height=stored.shape[0], pix_fmt="rgb24")
        stream.set_display_rotation(90 * turns)
        for number in range(3):
            Image.fromarray(stored).save(tmp_path / "photos" / f"{number}.jpg", exif=exif, quality=95)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")))
        container.mux(stream.encode())
    for name, shown in (("photos", cv2.imread(str(tmp_path / "photos" / "0.jpg"))), ("scan.mov", upright)):
        scan = read_color_scan(tmp_path / name, None, load_settings().scene)
        assert scan.size == (240, 180) and np.abs(scan.greys[0] - shown[..., 0].astype(int)).mean() < 2


def test_a_scan_in_pieces_says_so_and_the_largest_is_the_same_each_time(cli, frames, tmp_path):
    images = [image for image, _ in frames + film(POSES[:5], pattern=1)]
    scan = save_scan(tmp_path / "scan", [*images, np.zeros_like(images[0])])
    length = "--length", 0, 13, f"{np.linalg.norm(POSES[13, :3, 3] - POSES[0, :3, 3]):.3f}"

    first = cli("scene", scan, "-o", tmp_path / "a", *length, *QUICK)
    cli("scene", scan, "-o", tmp_path / "b", *length, *QUICK, "threads=2")
    strict = cli("scene", scan, "-o", tmp_path / "c", *length, *QUICK, "scene.motion.min_share=0.9")

    assert (first.code, strict.code) == (0, 1) and not (tmp_path / "c").exists()
    for told in ("2 pieces", "piece 1: 14 frames (0-13)", "piece 2: 5 frames (14-18)", "in no piece: 1 frame (19)"):
        assert told in first.err and told in strict.err
    check_model(tmp_path / "a")
    assert read_site(tmp_path / "a" / "site.yaml").area is None
    for name in ("poses.txt", "mesh.ply", "site.yaml"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@pytest.mark.parametrize("again", [False, True])
def test_a_stretch_that_comes_out_too_small_is_left_out_or_refused(cli, scan, tmp_path, monkeypatch, again):
    """The mapper is stood in for, as it makes this mistake only by chance."""

    def find_pieces(greys, lens, *_):
        poses = {place: pose.copy() for place, pose in enumerate(POSES) if greys[place].any()}
        if again or len(poses) == len(POSES):
            for place in (first := min(poses)), first + 1, first + 2, first + 3:
                poses[place][:3, 3] = (POSES[place, :3, 3] + POSES[first + 4, :3, 3]) / 2
        return [Piece(poses, {0: np.array([[0, 0, 2.5]])}, lens)]

    monkeypatch.setattr("rgbdgpu.scene.placing.find_pieces", find_pieces)
    words = "--camera-height", HEIGHT_M, *QUICK, "scene.keyframe_m=0.1"
    done = cli("scene", scan, "-o", tmp_path / "model", *words)
    if again:
        assert done.code == 1 and "show surfaces where the others see none" in done.err
        return
    assert done.code == 0 and "in no piece: 4 frames (0-3)" in done.err
    poses = np.loadtxt(tmp_path / "model" / "poses.txt").reshape(-1, 4, 4)
    path_m = (poses[7] @ np.linalg.inv(POSES[7]) @ POSES)[:, :2, 3]
    assert not read_mesh(tmp_path / "model" / "mesh.ply").blocks(path_m).any()


@pytest.mark.parametrize("with_poses", [False, True])
def test_a_moving_depth_camera_needs_no_length(cli, scan, frames, tmp_path, with_poses):
    recording = save_rgbd(tmp_path / "walk", frames, color=not with_poses)
    done = cli("scene", recording, "-o", tmp_path / "model", *["--poses", scan / "poses.txt"] * with_poses, *QUICK)
    assert done.code == 0, done.err
    check_model(tmp_path / "model", slack_m=0.04)


@pytest.mark.parametrize(
    ("poses", "told"),
    [
        (np.linalg.inv(POSES), "invert them"),
        (POSES * (1, -1, -1, 1), "look along -z"),
        (POSES[::-1], "the poses fit only"),
        (POSES[1:], "13 poses for 14 frames"),
        (POSES.transpose(0, 2, 1), "frame 0 is no rotation"),
        (np.diag([100, 100, 100, 1]) @ POSES @ np.diag([0.01, 0.01, 0.01, 1]), "check the units"),
    ],
)
def test_wrong_poses_are_refused_with_the_cause(cli, scan, tmp_path, poses, told):
    np.savetxt(tmp_path / "poses.txt", poses.reshape(-1, 16))
    done = cli("scene", scan, "-o", tmp_path / "model", "--poses", tmp_path / "poses.txt", *QUICK)
    assert done.code == 1 and told in done.err and not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ((), "give one known length"),
        (("--camera-height", 160), "give metres"),
        (("--length", 0, "3:10", 2), "FRAME:X,Y"),
        (("--length", 0, 99, 2), "the nearest is 13"),
        (("--length", 0, "3:500,10", 2), "outside the 240x180 image"),
        (("--camera-height", 1.5, "--up", "y"), "--up means nothing"),
        (("--camera-height", 1.5, "scene.max_frames=5"), "scene.every=3"),
    ],
)
def test_a_wrong_request_is_refused(cli, scan, tmp_path, words, told):
    done = cli("scene", scan, "-o", tmp_path / "model", *words)
    assert done.code == 1 and told in done.err and not (tmp_path / "model").exists()


@pytest.mark.parametrize("kind", ["blank", "still", "turning"])
def test_a_camera_that_does_not_travel_gives_no_model(cli, frames, tmp_path, kind):
    turning = [looking((0, -1.5, 1.5), (x, 1, 0.3)) for x in np.linspace(-1, 1, 5)]
    images = [image for image, _ in (film(turning) if kind == "turning" else frames[:1] * 5)]
    scan = save_scan(tmp_path / "scan", [image * (kind != "blank") for image in images])
    done = cli("scene", scan, "-o", tmp_path / "model", "--camera-height", 1.5, *QUICK)
    assert done.code == 1 and "walk" in done.err and not (tmp_path / "model").exists()


@pytest.mark.parametrize("module", ["pycolmap", "open3d"])
def test_a_missing_extra_is_named(cli, scan, tmp_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert "install the extra 'scene'" in cli("scene", scan, "-o", tmp_path / "model", "--camera-height", 1.5).err

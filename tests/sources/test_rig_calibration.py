import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rgbdgpu import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.sources import open_source
from rgbdgpu.sources.rig.tsai import read_tsai
from tests.sources.rigs import EYES_M, LENS, inline, looking, write_folder, write_rig

POINTS_M = np.random.default_rng(0).uniform((-1, -1, 0), (1, 1, 1), (20, 3))
DISTORTION = [-0.2, 0.05, 0.001, -0.002]
MATRIX = np.array([[90, 0, 47], [0, 92, 32.5], [0, 0, 1.0]])
TSAI = {"dpx": 5.13e-3, "dpy": 4.65e-3, "focal": 5.55, "cx": 330.0, "cy": 283.0, "sx": 1.09}


def opened(folder, cameras, size=(96, 64), **keys):
    for number, camera in enumerate(cameras):
        camera["frames"] = f"c{number}"
        write_folder(folder / f"c{number}", range(2), size=size)
    return open_source(write_rig(folder, cameras=cameras, fps=7, **keys))


def write_tsai(path, eye_m, kappa):
    rotation, translation_m = looking(eye_m)
    values = [*1000 * translation_m, *Rotation.from_matrix(rotation).as_euler("xyz")]
    pose = " ".join(f'{key}="{value}"' for key, value in zip(("tx", "ty", "tz", "rx", "ry", "rz"), values, strict=True))
    text = (
        '<Camera><Geometry width="768" height="576" ncx="795" nfx="752" dx="4.85e-3" dpx="{dpx}" dpy="{dpy}"/>'
        '<Intrinsic focal="{focal}" kappa1="{kappa}" cx="{cx}" cy="{cy}" sx="{sx}"/><Extrinsic {pose}/></Camera>'
    )
    path.write_text(text.format(**TSAI, kappa=kappa, pose=pose))
    return path


def tsai_rays(pixels, kappa):
    sensor_mm = (pixels - (TSAI["cx"], TSAI["cy"])) * (TSAI["dpx"] / TSAI["sx"], TSAI["dpy"])
    true_mm = sensor_mm * (1 + kappa * (sensor_mm**2).sum(axis=-1, keepdims=True))
    return np.column_stack([true_mm / TSAI["focal"], np.ones(len(pixels))])


@given(kappa=st.floats(-0.025, 0.1))
def test_tsais_distortion_is_converted_within_a_fiftieth_of_a_pixel(tmp_path_factory, kappa):
    lens = Lens(**read_tsai(write_tsai(tmp_path_factory.mktemp("tsai") / "c.xml", EYES_M[0], kappa))[0])
    pixels = np.stack(np.meshgrid(np.linspace(0, 767, 20), np.linspace(0, 575, 20)), axis=-1).reshape(-1, 2)
    assert np.abs(lens.project(tsai_rays(pixels, kappa)) - pixels).max() < 0.02
    assert np.isfinite(lens.unproject(pixels)).all()


@pytest.mark.parametrize("size", [(768, 576), (360, 288)])
def test_distant_tsai_cameras_are_placed_in_metres_and_scaled_to_their_frames(tmp_path, size):
    eyes_m = [(-29, -20, 7.1), (12, -38, 5.2)]
    files = [write_tsai(tmp_path / f"c{number}.xml", eye_m, 5e-3) for number, eye_m in enumerate(eyes_m)]
    rig = opened(tmp_path, [{"calibration": file.name} for file in files], size)
    pixels = np.array([[20, 30], [700, 550], [380, 290.0]])
    for view, eye_m in zip(rig.views, eyes_m, strict=True):
        points_m = eye_m + 30 * tsai_rays(pixels, 5e-3) @ looking(eye_m)[0]
        assert view.pixels(points_m) == pytest.approx((pixels + 0.5) * size / (768, 576) - 0.5, abs=0.01)


def write_opencv(path, **entries):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in entries.items():
        storage.write(key, value)
    storage.release()
    return path.name


def opencv_cameras(folder, per_m, eyes_m=EYES_M[:2], axes=(1, 1, 1)):
    """One with a file for each half, and one with a single file and a rotation matrix."""
    (first, first_m), (second, second_m) = ((rows * axes, at_m) for rows, at_m in map(looking, eyes_m))
    lens = {"camera_matrix": MATRIX, "dist_coeffs": np.array([*DISTORTION, 0])}
    pose = write_opencv(folder / "pose.xml", rvec=cv2.Rodrigues(first)[0], tvec=first_m * per_m)
    both = write_opencv(folder / "both.yml", **lens, R=second, T=second_m * per_m)
    return [{"calibration": [pose, write_opencv(folder / "lens.xml", **lens)]}, {"calibration": both}]


def assert_projects_as_opencv(rig):
    for view, (rotation, translation_m) in zip(rig.views, map(looking, EYES_M), strict=False):
        pixels = cv2.projectPoints(POINTS_M, rotation, translation_m, MATRIX, np.array(DISTORTION))[0][:, 0]
        assert view.pixels(POINTS_M) == pytest.approx(pixels, abs=1e-4)


@pytest.mark.parametrize("per_m", [1, 100, 1000])
def test_opencvs_unit_is_found_where_only_one_is_plausible(tmp_path, per_m):
    assert_projects_as_opencv(opened(tmp_path, opencv_cameras(tmp_path, per_m)))


def test_a_unit_that_is_ambiguous_must_be_stated_and_a_stated_one_is_checked(tmp_path):
    cameras = opencv_cameras(tmp_path, 1000, [(-4, -3, 1.2), (4, -3, 1.4)])
    with pytest.raises(UserError, match=r"add 'unit: cm' or 'unit: mm'$"):
        opened(tmp_path, cameras)
    assert opened(tmp_path, cameras, unit="MM").views[0].position_m == pytest.approx((-4, -3, 1.2))
    with pytest.raises(UserError, match="1200 m above the floor"):
        opened(tmp_path, cameras, unit="m")


def test_a_world_with_z_down_must_say_so(tmp_path):
    cameras = opencv_cameras(tmp_path, 1, axes=(1, -1, -1))
    with pytest.raises(UserError, match="z axis points down"):
        opened(tmp_path, cameras)
    assert_projects_as_opencv(opened(tmp_path, cameras, z_down=True))


def test_a_calibration_of_unknown_size_must_fit_the_frames_or_be_given_its_size(tmp_path):
    cameras = opencv_cameras(tmp_path, 1)
    with pytest.raises(UserError, match="no image size is stated"):
        opened(tmp_path, cameras, (192, 96))
    rig = opened(tmp_path, [camera | {"lens": {"Width": 96, "height": 64}} for camera in cameras], (192, 96))
    assert [getattr(rig.views[0].lens, key) for key in ("fx", "fy", "cx", "cy")] == [180, 138, 94.5, 49]


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ([((4, -3, -1), (0, 0, -3))], "c1 is not above the floor"),
        ([((-6, -5, 3), (-10, -8, 0))], "the cameras see no common floor"),
        ([((4, -3, 3), (0, 0, 9))], "the cameras see no common floor"),
        ([(EYES_M[1], (0, 0, 0)), ((60, 0, 3), (64, 0, 0))], "c2 sees no common floor"),
        ([(EYES_M[0], (0, 0, 0))], "in one place"),
        ([(EYES_M[1], (0, 0, 0))] * 2, "c1 and c2 have the same pose"),
    ],
)
def test_cameras_that_cannot_work_together_are_refused(tmp_path, others, message):
    with pytest.raises(UserError, match=message):
        opened(tmp_path, [inline("", EYES_M[0]), *(inline("", *other) for other in others)])


def test_frames_on_their_side_are_refused_but_squeezed_ones_are_not(tmp_path):
    cameras = [inline("", eye_m) for eye_m in EYES_M[:2]]
    assert opened(tmp_path, cameras, (56, 64)).views[0].lens.fx == 52.5
    with pytest.raises(UserError, match="turned on their side"):
        opened(tmp_path, cameras, (32, 48))


def test_a_rotation_is_checked(tmp_path):
    with pytest.raises(UserError, match=r"cameras\.1\.rotation: not a rotation"):
        opened(tmp_path, [inline("", EYES_M[0]), inline("", EYES_M[1]) | {"rotation": (-np.eye(3)).tolist()}])


@pytest.mark.parametrize("write", ["write_text", "write_binary"])
def test_a_colmap_model_projects_as_opencv_does_half_a_pixel_off(tmp_path, write):
    pycolmap = pytest.importorskip("pycolmap")
    model, params = pycolmap.Reconstruction(), [LENS["fx"], LENS["fy"], LENS["cx"] + 0.5, LENS["cy"] + 0.5, *DISTORTION]
    model.add_camera_with_trivial_rig(pycolmap.Camera(camera_id=3, model="OPENCV", width=96, height=64, params=params))
    for number, name in enumerate(["c0/0000.jpg", "by the door.png", "scan/1.jpg"]):
        image = pycolmap.Image(name=name, keypoints=np.ones((number * 2, 2)), camera_id=3, image_id=number + 1)
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(np.column_stack(looking(EYES_M[number]))))
    (tmp_path / "model").mkdir()
    getattr(model, write)(tmp_path / "model")
    cameras = [{"calibration": "model"}, {"calibration": "model"}]
    with pytest.raises(UserError, match="no images are named like 'c1'"):
        opened(tmp_path, cameras)
    cameras[1]["calibration_camera"] = "by the door.png"
    assert_projects_as_opencv(opened(tmp_path, cameras))
    images = next((tmp_path / "model").glob("images.*"))
    images.write_bytes(images.read_bytes()[: images.read_bytes().index(b"by the") - 30])
    with pytest.raises(UserError, match="damaged or cut off"):
        opened(tmp_path, cameras)


def test_wildtracks_files_are_read_in_centimetres(shared, tmp_path):
    files = shared / "data/formats/opencv/wildtrack"
    poses = sorted(files.glob("extrinsic/*.xml"))
    cameras = [{"calibration": [str(files / "intrinsic_original" / f"in{pose.name[2:]}"), str(pose)]} for pose in poses]
    heights_m = [view.position_m[2] for view in opened(tmp_path, cameras, (1920, 1080)).views]
    assert len(heights_m) == 7
    assert 1.5 < min(heights_m) < max(heights_m) < 3.5


def test_terraces_people_are_in_its_views(shared):
    rig = open_source(shared / "data/multiview/terrace")
    truth = pd.read_csv(rig.path / "truth.csv").dropna(subset="x_m").assign(z_m=0.9)
    views = np.sum([view.sees(truth[["x_m", "y_m", "z_m"]].to_numpy()) for view in rig.views], axis=0)
    assert (views >= 2).mean() > 0.95
    assert len(list(rig.frames(shrinks=(8,) * 4))) == len(rig) == 601
    assert (rig.fps, rig.take_gaps()) == (3, [])

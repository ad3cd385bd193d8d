import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbdgpu import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.geometry.site import Site, read_site, save_pose

PINHOLE = {"width": 640, "height": 480, "fx": 500, "fy": 510, "cx": 321, "cy": 238}
POSES = st.builds(Pose, height_m=st.floats(1, 6), down_deg=st.floats(-30, 89.9), roll_deg=st.floats(-179, 179))
SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4]]


@given(st.floats(-0.15, 0.15), st.floats(-0.05, 0.05), st.floats(-0.01, 0.01), st.floats(0, 0.1))
def test_rays_lead_back_to_their_pixels_by_opencv(k1, k2, p, k4):
    lens = Lens(**PINHOLE, distortion=(k1, k2, p, -p, 0, k4, 0, 0))
    pixels = np.random.default_rng(0).uniform((60, 60), (580, 420), (50, 2))
    rays = lens.unproject(pixels)
    matrix = np.array([[500, 0, 321], [0, 510, 238], [0, 0, 1.0]])
    by_opencv = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), matrix, lens.coefficients)[0][:, 0]
    np.testing.assert_allclose(by_opencv, pixels, atol=0.01)
    np.testing.assert_allclose(lens.project(3 * rays), pixels, atol=0.01)


def test_a_pixel_that_no_ray_reaches_has_none():
    rays = Lens(**PINHOLE, distortion=(-0.5, 0, 0, 0)).unproject(np.array([[0.0, 0.0], [300, 200]]))
    assert np.isnan(rays).any(axis=1).tolist() == [True, False]


@given(POSES)
def test_the_world_frame_is_as_documented(pose):
    matrix = pose.world_from_camera
    np.testing.assert_allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=1e-9)
    assert np.linalg.det(matrix) == pytest.approx(1)
    np.testing.assert_allclose(transform(matrix, np.zeros(3)), [0, 0, pose.height_m])
    x, y, _ = matrix[:3, :3] @ ([0, -1, 0] if pose.down_deg >= 75 else [0, 0, 1])
    assert x == pytest.approx(0, abs=1e-9)
    assert y > 0
    up = matrix[2, :3]
    assert np.degrees([np.arcsin(-up[2]), np.arctan2(up[0], -up[1])]) == pytest.approx(
        [pose.down_deg, pose.roll_deg], abs=1e-5
    )
    np.testing.assert_allclose(Pose.from_up(up, pose.height_m).world_from_camera, matrix, atol=1e-6)


def test_saving_a_pose_keeps_the_rest_of_a_site_file(tmp_path):
    path = tmp_path / "site.yaml"
    path.write_text(f"# by the door\nCamera: {{height_m: 9, down_deg: 1}}\nzones:\n  Tills: {SQUARE}  # busy\n")
    save_pose(path, Pose(height_m=2.5, down_deg=30))
    assert read_site(path) == Site(camera=Pose(height_m=2.5, down_deg=30), zones={"Tills": SQUARE})
    assert "# by the door" in path.read_text()
    assert "# busy" in path.read_text()


def test_saving_a_pose_leaves_other_files_alone(tmp_path):
    path = tmp_path / "notes.yaml"
    path.write_text("fps: 30\n")
    with pytest.raises(UserError, match="not a site file"):
        save_pose(path, Pose(height_m=2.5, down_deg=30))
    assert path.read_text() == "fps: 30\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("camera: {height_m: 240, down_deg: 30}", "camera.height_m"),
        ("camera: {height_m: 2.4}", "camera.down_deg is missing"),
        ("aera: []", "aera is not a known key"),
        ("area: [[0, 0], [1, 1]]", "at least 3"),
        ("area: [[0, 0], [4, 4], [4, 0], [0, 4]]", "in order"),
        ("area: [[0, 0], [5, 4], [4, 0], [0, 3]]", "in order"),
        ("area: [[0, 0], [400, 0], [4000, 3000]]", "metres"),
        ("area: [[0, 0]\n", "line 2: not valid YAML"),
        ("area: !!python/object/apply:os.getcwd []", "area"),
        ("just words", "key: value"),
    ],
)
def test_a_bad_site_file_is_explained(tmp_path, text, cause):
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(UserError, match=f"site.yaml.*{cause}"):
        read_site(tmp_path / "site.yaml")

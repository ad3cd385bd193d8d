import shutil
from types import SimpleNamespace

import av
import numpy as np
import pandas as pd
import pytest

from rgbdgpu.config import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame
from rgbdgpu.core.gaps import Gap
from rgbdgpu.core.moves import Move
from rgbdgpu.geometry.camera import Camera, Lens
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.results.export import export
from rgbdgpu.results.render.picture import render_picture
from rgbdgpu.results.run import TRACKS_SCHEMA, Run, RunInfo
from rgbdgpu.simulate.triangles import write_ply

LENS = Lens(width=320, height=240, fx=200, fy=215, cx=150, cy=125, distortion=(-0.2, 0.05, 0, 0))
POSE = Pose(height_m=2.6, down_deg=30)
MOUNTS = (
    Mount(pose=POSE),
    Mount(pose=POSE.replace(roll_deg=180), turn_deg=100, shift_m=(4, 3)),
    Mount(pose=POSE, turn_deg=180, shift_m=(0, -1)),
)
VIEWS = tuple(Viewpoint.at(f"c{n}", LENS, np.linalg.inv(mount.world_from_camera)) for n, mount in enumerate(MOUNTS))
KNOCK = Move(frame=1, time_s=0.1, mount=MOUNTS[1].replace(turn_deg=85), view=1)
BODY_M = (1.0, 3.0, 1.8)
GREY = 90


@pytest.fixture(scope="module")
def settings():
    return load_settings().render


@pytest.fixture
def make_run(tmp_path_factory):
    def make_run(views=VIEWS, body_m=BODY_M, site=None, **facts):
        folder, about = tmp_path_factory.mktemp("run"), {"input": "rig", "fingerprint": "", "backend": "cpu"}
        info = RunInfo(fps=10, config={}, views=views, site=site or {}, frames=2, finished=True, **about, **facts)
        (folder / "run.json").write_text(info.model_dump_json())
        rows = [(frame, frame / 10, 3, *body_m, True, False) for frame in (0, 1)]
        pd.DataFrame(rows, columns=TRACKS_SCHEMA.names).to_parquet(folder / "tracks.parquet", schema=TRACKS_SCHEMA)
        return Run(folder)

    return make_run


def body(view):
    """Which pixels' rays meet the ellipsoid."""
    x_m, y_m, height_m = BODY_M
    radii_m = np.array([0.25, 0.25, height_m / 2])
    eye, rays = (view.position_m - (x_m, y_m, height_m / 2)) / radii_m, view.rays() / radii_m
    return (np.linalg.norm(np.cross(rays, eye), axis=-1) < np.linalg.norm(rays, axis=-1)) & (rays @ eye < 0)


def filmed(view):
    return np.full((240, 320, 3), GREY, np.uint8) * body(view)[..., None]


def shot(*images):
    return SimpleNamespace(index=0, time_s=0.0, images=images)


def tiles(picture, settings):
    grid = picture[-settings.height_px :, : -settings.height_px]
    return [tile for row in np.split(grid, 2) for tile in np.split(row, 2, axis=1)]


def vivid(image):
    return np.ptp(image, axis=2) > 110


def assert_outlined(tile):
    grey, line = np.argwhere((tile == GREY).all(axis=2)[:-25]), np.argwhere(vivid(tile))
    assert len(grey) > 500
    assert line[:, 0].max() - grey[:, 0].max() == pytest.approx(3, abs=2.5)
    for row in np.linspace(grey[:, 0].min() + 15, grey[:, 0].max() - 15, 4).astype(int):
        inner, outer = grey[grey[:, 0] == row, 1], line[line[:, 0] == row, 1]
        assert [inner.min() - outer.min(), outer.max() - inner.max()] == pytest.approx([4, 4], abs=3)
    assert grey[:, 0].min() - line[:, 0].min() > 15, "the id stands above the head"


def test_each_view_is_upright_with_the_outline_round_the_ellipsoid(make_run, settings):
    upright, hung, away, _ = tiles(render_picture(make_run(), shot(*map(filmed, VIEWS)), settings), settings)
    assert_outlined(upright)
    assert_outlined(hung)
    assert not vivid(away).any()


def test_a_view_without_an_image_stays_empty(make_run, settings):
    lost, other, *_ = tiles(render_picture(make_run(), shot(None, *map(filmed, VIEWS[1:])), settings), settings)
    assert not vivid(lost).any()
    assert_outlined(other)


def test_a_knocked_depth_camera_is_followed(make_run, settings):
    views = [VIEWS[0], Viewpoint.at("c1", LENS, np.linalg.inv(KNOCK.mount.world_from_camera)), VIEWS[2]]
    frames = [Frame(1, 0.1, np.zeros((240, 320), np.uint16), lambda view=view: filmed(view)) for view in views]
    cameras = [Camera(fps=10, depth=dict(LENS, unit_m=0.001))] * 3
    frame = SimpleNamespace(index=1, time_s=0.1, frames=frames)
    for tile in tiles(render_picture(make_run(moves=[KNOCK]), frame, settings, cameras), settings)[:2]:
        assert_outlined(tile)


@pytest.mark.parametrize("count", [2, 5, 7, 16])
def test_any_number_of_views_fits_a_video_even_with_someone_at_a_lens(make_run, settings, count):
    run, white = make_run((VIEWS * 6)[:count], (0, 0, 2.8)), np.full((240, 320, 3), 200, np.uint8)
    picture = render_picture(run, shot(*[white] * count), settings.replace(height_px=361))
    assert picture.shape[0] % 2 == picture.shape[1] % 2 == 0
    assert (picture == 200).all(axis=2).sum() > 0.5 * 360 * (picture.shape[1] - 360)


def test_the_plan_shows_the_mesh_where_it_stands(make_run, settings, tmp_path):
    floor = [(-3, -3, 0), (6, -3, 0), (6, 6, 0), (-3, 6, 0)]
    table = [(0, 2, 1), (2, 2, 1), (2, 4, 1), (0, 4, 1)]
    write_ply(tmp_path / "mesh.ply", np.array(floor + table), np.array([(0, 1, 2), (0, 2, 3), (4, 5, 6), (4, 6, 7)]))
    site = {"area": [corner[:2] for corner in floor]}
    runs = make_run(site=site), make_run(site=site | {"mesh": tmp_path / "mesh.ply"})
    bare, furnished = (render_picture(run, shot(None, None, None), settings) for run in runs)
    footprint = np.argwhere((bare != furnished).any(axis=2))
    assert footprint.mean(axis=0) == pytest.approx(np.argwhere(vivid(bare)).mean(axis=0), abs=6)
    assert np.ptp(footprint, axis=0) == pytest.approx([540 * 2 / (1.25 * 9)] * 2, abs=5)


def test_the_plans_labels_keep_apart_far_from_the_origin(make_run, settings):
    mounts = [mount.replace(shift_m=np.add(mount.shift_m, (-5000, 0)).tolist()) for mount in MOUNTS]
    views = [Viewpoint.at("c", LENS, np.linalg.inv(mount.world_from_camera)) for mount in mounts]
    picture = render_picture(make_run(views, (-4999, 3, 1.8)), shot(None, None, None), settings)
    inked = np.flatnonzero(picture[-20:-4, -480:].max(axis=(0, 2)) > 100)
    assert 3 <= (np.diff(inked) > 15).sum() <= 6


def test_a_colour_rig_is_not_shown_when_only_depth_is_wanted(make_run, settings):
    with pytest.raises(UserError, match="only colour cameras"):
        render_picture(make_run(), shot(None, None, None), settings.replace(view="depth"))


def test_motchallenge_has_the_floor_in_one_file_and_each_cameras_boxes_in_another(cli, make_run, tmp_path):
    run, path = make_run(moves=[KNOCK]), tmp_path / "tracks.txt"
    assert "boxes in camera c2" in cli("export", run.path, "-o", path, "--format", "mot").out
    assert path.read_text().splitlines()[1] == "2,3,-1,-1,-1,-1,1,1.000,3.000,0"
    assert (tmp_path / "tracks.cam2.txt").read_text() == ""
    knocked = Viewpoint.at("c1", LENS, np.linalg.inv(KNOCK.mount.world_from_camera))
    for number, frame, view in [(0, 1, VIEWS[0]), (1, 0, VIEWS[1]), (1, 1, knocked)]:
        box = np.loadtxt(tmp_path / f"tracks.cam{number}.txt", delimiter=",")[frame, 2:6]
        pixels = np.argwhere(body(view))[:, ::-1] + 1
        assert box[:2] + box[2:] / 2 == pytest.approx((pixels.min(axis=0) + pixels.max(axis=0)) / 2, abs=6)
        assert (box[2:] / np.ptp(pixels, axis=0)) == pytest.approx([1.3, 1.1], abs=0.35)
    path.unlink()
    assert "tracks.cam0.txt exists" in cli("export", run.path, "-o", path, "--format", "mot").err


def test_time_without_one_camera_is_not_exported_as_unobserved(make_run, tmp_path):
    gaps = [Gap(frame=n, time_s=n / 10, stream=stream, reason="") for n, stream in enumerate(("view", "camera"))]
    assert pd.read_csv(export(make_run(gaps=gaps), tmp_path / "tracks.csv", "csv")).frame.tolist() == [1]


@pytest.mark.parametrize("kind", ["color", "depth"])
def test_a_simulated_rig_goes_through_every_command(cli, tmp_path, shop, kind):
    rig, run, video = tmp_path / "rig", tmp_path / "out/rig", tmp_path / "rig.mp4"
    cli("simulate", "-o", rig, f"simulate.rig={kind}", "simulate.duration_s=2", "simulate.fps=5", "simulate.people=3")
    assert cli("track", rig, "-o", run.parent, "--site", rig / "true-site.yaml").code == 0
    assert "MOTA" in cli("evaluate", run, "--truth", rig / "truth.csv").out
    for name in ("csv", "mot", "pedpy"):
        assert cli("export", run, "-o", tmp_path / f"{name}.txt", "--format", name).code == 0
        assert len((tmp_path / f"{name}.txt").read_text().splitlines()) >= len(Run(run).tracks()) > 0
    assert "is not the recording of" in cli("render", run, "-o", video, "--recording", shop).err
    moved = shutil.move(rig, tmp_path / "moved")
    assert cli("render", run, "-o", video, "--recording", moved, "render.height_px=240").err == ""
    with av.open(video) as opened:
        assert len(list(opened.decode(video=0))) == 10

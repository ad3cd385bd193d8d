import cv2
import numpy as np
import pytest
from pydantic import TypeAdapter

from rgbdgpu import load_settings
from rgbdgpu.calibrate.motion import MonitorState, MotionMonitor, Outage, outline_of, unmoved
from rgbdgpu.geometry.pose import Mount, Pose, transform
from rgbdgpu.geometry.site import read_site
from rgbdgpu.simulate.solids import Finish, Pen
from rgbdgpu.sources import open_recording
from scripts.measure.views import FPS, OVERHEAD, SHOPS, SLANTED, Film, check, error_m, knocked, outcomes

LAB = Pose(height_m=2.37, down_deg=27.5, roll_deg=13)
CLIPS = {"lab-queue": LAB, "lab-seated": LAB, "overhead": Pose(height_m=3.34, down_deg=90)}


@pytest.fixture(scope="module")
def settings():
    return load_settings().watch


@pytest.fixture(scope="module")
def film(cpu):
    return Film("structured light", 0, cpu, duration_s=10)


@pytest.fixture(scope="module")
def calm(film):
    return [film.depth(index) for index in range(16)]


@pytest.fixture
def monitored(film, settings):
    def mounts(depths, film=film, step_s=1 / FPS):
        monitor = MotionMonitor(film.lens, film.pose, settings)
        return [check(monitor, depth, index * step_s) for index, depth in enumerate(depths)]

    return mounts


def still(mounts, pose=SLANTED):
    return mounts[0] == Mount(pose=pose) and all(mount is mounts[0] for mount in mounts)


def rack(x_m, y_m, size_m):
    pen = Pen()
    pen.block((x_m, y_m, 0), size_m, Finish((0.5, 0.5, 0.5)))
    return [pen.solids()]


def turned(depth, lens, rotation):
    """What a camera turned by `rotation` (old from new) would see of the same points."""
    rays = lens.rays() @ rotation.T
    pixels = lens.project(rays).astype(np.float32)
    return (cv2.remap(depth, pixels[..., 0], pixels[..., 1], cv2.INTER_NEAREST) / rays[..., 2]).astype(np.uint16)


@pytest.mark.parametrize(("pose", "tilt"), [(SLANTED, 10), (SLANTED, 50), (OVERHEAD, 8), (OVERHEAD, -25)])
def test_a_mount_is_the_matrix_it_was_made_from(pose, tilt):
    matrix = knocked(pose, tilt=tilt, pan=30, roll=7, drop_m=0.1)
    matrix[:2, 3] = 0.2, -0.3
    mount, points_m = Mount.from_matrix(matrix), np.random.default_rng(0).normal(size=(5, 3))
    local_m, world_m = transform(mount.pose.world_from_camera, points_m)[:, :2], transform(matrix, points_m)[:, :2]
    np.testing.assert_allclose(mount.world_from_camera, matrix, atol=1e-9)
    np.testing.assert_allclose(mount.to_world(local_m), world_m, atol=1e-9)
    np.testing.assert_allclose(mount.from_world(world_m[0]), local_m[0], atol=1e-9)


@pytest.mark.parametrize("shop", SHOPS)
def test_knocks_are_followed_in_the_frame_that_shows_them(shop, cpu):
    knocks = [{"tilt": 3}, {"tilt": -12}, {"pan": -8}, {"pan": 20}, {"roll": 15}, {"drop_m": 0.2, "tilt": 6, "pan": 4}]
    delays, errors_m = zip(*outcomes(Film(shop, 0, cpu, duration_s=5), knocks, 12, 1), strict=True)
    assert set(delays) == {0}
    assert max(errors_m) < 0.06


@pytest.mark.parametrize("first", [False, True], ids=["midway", "first"])
@pytest.mark.parametrize("trouble", ["zeros", "hand", "face", "screen", "speckle", "garbage"])
def test_a_spoilt_view_is_no_knock(trouble, first, calm, monitored):
    random = np.random.default_rng(0)

    def spoilt(depth):
        noise, depth = random.integers(0, 12000, depth.shape, np.uint16), depth.copy()
        if trouble in ("speckle", "garbage"):
            return np.where(random.random(depth.shape) < (0.3 if trouble == "speckle" else 1), noise, depth)
        columns, reading = {"zeros": (640, 0), "hand": (640, 500), "face": (500, 1100), "screen": (640, 1500)}[trouble]
        depth[:, :columns] = reading
        return depth

    mounts = monitored([*([] if first else calm), *map(spoilt, calm), *calm])
    assert still([mount for mount in mounts if mount]) and all(mounts[-12:])
    if (
        trouble != "garbage"
    ):  # With no outline, nothing tells that a first view at arm's length or more is not the room.
        is_blocked = trouble in ("zeros", "hand") or (trouble in ("face", "screen") and not first)
        assert (mounts[-17] is None) == is_blocked


@pytest.mark.parametrize(
    ("shop", "y_m", "size_m"),
    [("structured light", 1.8, (3, 0.5, 2.3)), ("time of flight", 3, (3, 0.5, 2)), ("overhead", 0, (2, 2.5, 0.4))],
)
def test_a_big_rack_that_waits_and_is_rolled_away_is_no_knock(shop, y_m, size_m, cpu, monitored):
    film = Film(shop, 1, cpu, duration_s=10)
    xs_m = [*[0] * 8, *np.arange(0, 4.5, 0.4), *np.arange(-4.5, 1, 0.7)]
    assert still(monitored([film.depth(i, rack(x_m, y_m, size_m)) for i, x_m in enumerate(xs_m)], film), film.pose)


def test_a_swing_leaves_no_error_and_its_undoing_restores_the_first_mount(film, calm, monitored):
    swing = [film.depth(16 + i, tilt=5 + 9 * (-0.6) ** i, pan=-4 + 5 * (-0.5) ** i) for i in range(4)]
    mounts = monitored([*calm, *swing, *[film.depth(20, tilt=5, pan=-4)] * 8, *calm])
    assert error_m(mounts[27], knocked(SLANTED, tilt=5, pan=-4)) < 0.04
    assert mounts[-1] is mounts[0]


def test_knocks_that_add_up_to_a_new_view_are_followed(film, calm, monitored):
    knocks = [{"pan": 15}, {"pan": 28, "tilt": 4}, {"pan": 42, "roll": 5}, {"pan": 55, "tilt": -3}]
    depths = [depth for knock in knocks for depth in 4 * [film.depth(index, **knock) for index in (0, 13, 26, 39)]]
    assert error_m(monitored([*calm, *depths], step_s=1)[-1], knocked(SLANTED, **knocks[-1])) < 0.1


@pytest.mark.parametrize("way", ["tilt", "pan"])
def test_a_slow_sag_is_followed(way, film, calm, monitored):
    angles_deg = np.arange(0, 6, 0.5)
    depths = [depth for index, deg in enumerate(angles_deg) for depth in 40 * [film.depth(index, **{way: deg})]]
    mounts, matrix = monitored([*calm, *depths], step_s=1), knocked(SLANTED, **{way: angles_deg[-1]})
    assert error_m(mounts[-1], matrix) < error_m(mounts[0], matrix) / 2


def test_a_shaking_camera_has_not_moved_until_it_is_knocked(film, calm, monitored):
    shakes = [film.depth(16 + i, tilt=tilt, pan=pan) for i, (tilt, pan) in enumerate([(1.5, 0), (-1, 1.5), (0, -2)])]
    mounts = monitored([*calm, *shakes * 8, film.depth(20, pan=9)])
    assert still(mounts[:-1]) and error_m(mounts[-1], knocked(SLANTED, pan=9)) < 0.04


@pytest.mark.parametrize("pan", [-50, 75, 120, 180])
def test_a_large_pan_is_followed_or_gives_no_mount(pan, film, calm, monitored):
    mount = monitored([*calm, *[film.depth(16, pan=pan)] * 8])[-1]
    assert mount is None or error_m(mount, knocked(SLANTED, pan=pan)) < 0.1


def test_a_sign_is_not_learnt_in_hours(film, calm, monitored):
    sign = np.where(np.arange(640) < 450, 600, calm[0]).astype(np.uint16)
    mounts = monitored([*calm, *[sign] * 200, *calm], step_s=60)
    assert mounts[17:216] == [None] * 199 and all(mount is mounts[0] for mount in mounts[216:])


def test_a_knock_behind_a_hand_is_found_when_the_hand_goes(film, calm, monitored):
    mounts = monitored([*calm, *[np.full_like(calm[0], 500)] * 8, film.depth(24, pan=6)])
    assert error_m(mounts[-1], knocked(SLANTED, pan=6)) < 0.04


@pytest.mark.parametrize("knock", [{"tilt": 55}, {"tilt": -50}, {"pan": -80}])
def test_a_camera_turned_away_gives_no_mount_until_the_view_returns(knock, film, calm, monitored):
    mounts = monitored([*calm, *[film.depth(16, **knock)] * 8, np.zeros_like(calm[0]), *calm])
    assert mounts[16:25] == [None] * 9
    assert all(mount is mounts[0] for mount in mounts[25:])


def test_a_monitor_continues_from_its_state_as_json(film, calm, settings):
    away, aside = film.depth(16, tilt=55), film.depth(17, pan=7, tilt=3)
    adapter, monitor, mounts = TypeAdapter(MonitorState), MotionMonitor(film.lens, SLANTED, settings), set()
    for index, depth in enumerate([*calm[:8], *[away] * 3, *[aside] * 22, *calm[:2]]):
        resumed = MotionMonitor(film.lens, SLANTED, settings, adapter.validate_json(adapter.dump_json(monitor.state)))
        mounts.add(mount := check(monitor, depth, index / 2))
        assert check(resumed, depth, index / 2) == mount
        assert adapter.dump_json(resumed.state) == adapter.dump_json(monitor.state)
    assert None in mounts and len(mounts) >= 3


@pytest.mark.parametrize(("size", "dtype"), [(3, "<u2"), (16, ">u2"), (200, "<u2")])
def test_neither_the_size_of_blocks_nor_their_byte_order_matters(size, dtype, film, calm, settings):
    away, aside, blank = film.depth(16, tilt=55), film.depth(17, pan=7, tilt=3), np.zeros_like(calm[0])
    depth = np.array([*calm, *[calm[-1]] * 60, *[blank] * 20, *[away] * 3, *[aside] * 22, *calm[:2]])
    time_s, adapter = np.arange(len(depth)) / 2, TypeAdapter(MonitorState)
    single, monitor = (MotionMonitor(film.lens, SLANTED, settings) for _ in range(2))
    expected = [single.check(depth[row : row + 1], time_s[row : row + 1])[0] for row in range(len(depth))]
    blocks = [slice(0), *(slice(first, first + size) for first in range(0, len(depth), size))]
    assert [mount for some in blocks for mount in monitor.check(depth[some].astype(dtype), time_s[some])] == expected
    assert adapter.dump_json(monitor.state) == adapter.dump_json(single.state)
    assert {Outage("blocked"), Outage("knocked")} < set(expected) and len(set(expected)) >= 5


def test_only_frames_from_the_first_position_are_kept(film, calm, settings):
    blank, kept = np.zeros_like(calm[0]), [calm[0], film.depth(39)]
    moved = [film.depth(20, **knock) for knock in ({"tilt": 3}, {"tilt": -10}, {"roll": 5}, {"tilt": 45}, {"pan": 70})]
    assert list(map(id, unmoved([blank, *kept, *moved, calm[9]], film.lens, settings))) == list(
        map(id, [*kept, calm[9]])
    )


@pytest.mark.parametrize("clip", CLIPS)
def test_real_clips_are_still_until_they_are_turned(clip, shared, settings):
    recording, pose = open_recording(shared / "data" / "rgbd" / clip), CLIPS[clip]
    depths, lens = [frame.depth for frame in recording], recording.camera.depth
    monitor = MotionMonitor(lens, pose, settings)
    assert still([check(monitor, depth, index / FPS) for index, depth in enumerate(2 * depths)], pose)
    assert len(unmoved(depths[::8], lens, settings)) == len(depths[::8])
    for knock in ({"tilt": 5}, {"tilt": -10, "roll": 4}, {"tilt": 6, "pan": 12}):
        matrix = knocked(pose, **knock)
        depth = turned(depths[len(depths) // 2], lens, (pose.camera_from_world @ matrix)[:3, :3])
        mount = check(MotionMonitor(lens, pose, settings, monitor.state), depth, 2 * len(depths) / FPS)
        assert error_m(mount, matrix) < 0.08


@pytest.mark.parametrize("clip", ["hall", "gym", "cafe"])
def test_real_clips_that_shake_or_see_little_lose_no_time(clip, shared, settings):
    folder = shared / "data" / "rgbd" / clip
    recording, mount = open_recording(folder), read_site(folder / "fitted-site.yaml").mount
    depth, lens = np.array([frame.depth for frame in recording]), recording.camera.depth
    monitor = MotionMonitor(lens, outline_of(depth[::16], lens, mount, settings), settings)
    assert set(monitor.check(depth, np.arange(len(depth)) / recording.fps)) == {mount}

import av
import cv2
import numpy as np
import pandas as pd
import pytest

from rgbdgpu.config import load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.results.render.picture import render_picture
from rgbdgpu.results.render.video import render_video
from rgbdgpu.results.run import TRACKS_SCHEMA, Run, RunInfo

LENS = {"width": 160, "height": 120, "fx": 110, "fy": 110, "cx": 78, "cy": 61}
CAMERA = Camera(fps=10, depth={**LENS, "unit_m": 0.001})
POSE = Pose(height_m=2.6, down_deg=30)
HEAD_M = np.array([0.6, 2.5, 1.6])


@pytest.fixture(scope="module")
def settings():
    return load_settings().render


@pytest.fixture
def make_run(tmp_path_factory):
    def make_run(*rows, camera=CAMERA, pose=POSE, **site):
        folder = tmp_path_factory.mktemp("run")
        site = {"camera": pose, **site}
        info = RunInfo(
            fps=10,
            input="shop",
            fingerprint="",
            config={},
            backend="cpu",
            camera=camera,
            site=site,
            frames=50,
            finished=True,
        )
        (folder / "run.json").write_text(info.model_dump_json())
        pd.DataFrame(rows, columns=TRACKS_SCHEMA.names).to_parquet(folder / "tracks.parquet", schema=TRACKS_SCHEMA)
        return Run(folder)

    return make_run


def person(frame=0, track_id=3, head_m=HEAD_M, observed=True, static=False):
    return frame, frame / 10, track_id, head_m[0], head_m[1], head_m[2] + 0.12, observed, static


def ball(lens, lens_from_world, centre_m):
    """Which pixels see a ball of a head's size, and its depth."""
    centre, rays = transform(lens_from_world, centre_m), lens.rays()
    return np.linalg.norm(np.cross(rays, centre), axis=2) / np.linalg.norm(rays, axis=2) < 0.1, centre[2]


def shot(index=0, camera=CAMERA, pose=POSE, head_m=None, color=False):
    """A floor, and a head as a ball. In colour the head is white and the place of the feet is grey, on black."""
    falls = -camera.depth.rays() @ pose.up
    depth_m, image = np.where(falls > 0.3, pose.height_m / falls, 0), None
    if head_m is not None:
        seen, head_depth_m = ball(camera.depth, pose.camera_from_world, head_m)
        depth_m[seen] = head_depth_m
    if color:
        lens = camera.color_lens
        image = np.zeros((lens.height, lens.width, 3), np.uint8)
        for centre_m, level in ((head_m * (1, 1, 0), 100), (head_m, 255)):
            image[ball(lens, lens.color_from_depth @ pose.camera_from_world, centre_m)[0]] = level
    return Frame(index, index / 10, (1000 * depth_m).astype(np.uint16), lambda: image)


def panels(picture, settings):
    side = settings.height_px
    return picture[-side:, :-side], picture[-side:, -side:]


def vivid(image):
    """Only people are drawn in strong colours."""
    return np.ptp(image, axis=2) > 110


def middle(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def ring_centre(view):
    """The ring encloses the largest hole in what is vivid."""
    _, labels, stats, centres = cv2.connectedComponentsWithStats((~vivid(view)).astype(np.uint8), connectivity=4)
    holes = [label for label in range(1, len(stats)) if label != labels[0, 0]]
    return centres[max(holes, key=lambda label: stats[label, cv2.CC_STAT_AREA])]


SEPARATE_COLOR = {"width": 320, "height": 180, "fx": 170, "fy": 170, "cx": 150, "cy": 95}
MOUNTINGS = {
    "tilted": (CAMERA, POSE),
    "on its left side": (CAMERA, POSE.replace(roll_deg=90)),
    "on its right side": (CAMERA, POSE.replace(roll_deg=-80)),
    "upside down": (CAMERA, POSE.replace(roll_deg=180)),
    "distorted": (CAMERA.replace(depth=CAMERA.depth.replace(distortion=(-0.5, 0.3, 0, 0))), POSE),
    "unregistered": (CAMERA.replace(color={**SEPARATE_COLOR, "translation_from_depth_m": (0.2, 0, 0)}), POSE),
}


@pytest.mark.parametrize(("camera", "pose"), MOUNTINGS.values(), ids=MOUNTINGS)
def test_the_ring_is_round_the_head_and_the_view_is_upright(make_run, settings, camera, pose):
    run = make_run(person(), camera=camera, pose=pose)
    view, _ = panels(render_picture(run, shot(0, camera, pose, HEAD_M, color=True), settings), settings)
    head, feet = (middle((view == level).all(axis=2)) for level in (255, 100))
    assert ring_centre(view) == pytest.approx(head, abs=2.5)
    assert feet[1] - head[1] > 100


@pytest.mark.parametrize(
    ("pose", "head_m"), [(POSE, HEAD_M), (Pose(height_m=3.3, down_deg=90), np.array([0.5, -0.3, 1.6]))]
)
def test_without_colour_the_head_stands_out_in_depth(make_run, settings, pose, head_m):
    run = make_run(person(head_m=head_m), pose=pose)
    view, _ = panels(render_picture(run, shot(pose=pose, head_m=head_m), settings), settings)
    assert ring_centre(view) == pytest.approx(middle((view > 190).all(axis=2)), abs=3)


def test_the_depth_view_shows_no_colour_image(make_run, settings):
    run, depth_only = make_run(person()), settings.replace(view="depth")
    picture = render_picture(run, shot(head_m=HEAD_M, color=True), depth_only)
    assert np.array_equal(picture, render_picture(run, shot(head_m=HEAD_M), settings))


@pytest.mark.parametrize("head_m", [(0, -3, 1.6), (7, 2.5, 1.6)], ids=["behind", "folded back by the lens model"])
def test_a_head_out_of_view_is_only_on_the_plan(make_run, settings, head_m):
    camera = CAMERA.replace(depth=CAMERA.depth.replace(distortion=(-0.12, 0, 0, 0)))
    run = make_run(person(head_m=head_m), camera=camera)
    view, plan = panels(render_picture(run, shot(camera=camera), settings), settings)
    assert vivid(plan).any() and not vivid(view).any()


def test_the_plan_is_to_scale_with_x_right_and_y_up(make_run, settings):
    places = [(0, 2, 1.6), (1, 2, 1.6), (0, 4, 1.6)]
    run = make_run(*[person(10 * step, head_m=place) for step, place in enumerate(places)])
    plans = [
        panels(render_picture(run, shot(frame), settings.replace(trail_s=0)), settings)[1] for frame in (0, 10, 20)
    ]
    start, right, ahead = (middle(vivid(plan)) for plan in plans)
    metre_px = right[0] - start[0]
    assert metre_px > 30
    assert [*(right - start), *(ahead - start)] == pytest.approx([metre_px, 0, 0, -2 * metre_px], abs=1.5)


def test_a_trail_reaches_back_as_far_as_it_is_set_to(make_run, settings):
    run = make_run(*[person(frame, head_m=(frame / 10 - 2, 3, 1.6)) for frame in range(50)])
    plans = [panels(render_picture(run, shot(40), settings.replace(trail_s=s)), settings)[1] for s in (0, 1, 3)]
    tip_px = middle(vivid(plans[0]))[0]
    short_px, long_px = (tip_px - np.argwhere(plan != plans[0])[:, 1].min() for plan in plans[1:])
    assert long_px / short_px == pytest.approx(3, abs=0.15)


def test_predicted_people_are_hollow_and_static_ones_square(make_run, settings):
    seen, predicted, static = (
        vivid(panels(render_picture(make_run(person(**state)), shot(), settings), settings)[1])
        for state in ({}, {"observed": False}, {"static": True})
    )
    assert predicted.sum() < 0.7 * seen.sum()
    reach = [np.ptp(np.argwhere(mask).sum(axis=1)) / np.ptp(np.argwhere(mask)[:, 0]) for mask in (seen, static)]
    assert reach[0] < 1.55 < reach[1], "along the diagonal, a square is longer than a circle"


@pytest.mark.parametrize(
    "part",
    [
        {"area": [(-1, 2), (1, 2), (0, 4)]},
        {"exclusions": [[(-1, 2), (1, 2), (0, 4)]]},
        {"entrances": [[(-1, 2), (1, 2), (0, 4)]]},
        {"zones": {"Kasse Süd": [(-1, 2), (1, 2), (0, 4)]}},
        {"lines": {1: [(-1, 2), (1, 2)]}},
    ],
)
def test_each_part_of_the_site_is_drawn(make_run, settings, part):
    bare, drawn = (render_picture(run, shot(), settings) for run in (make_run(), make_run(**part)))
    assert 100 < (bare != drawn).any(axis=2).sum() < 20_000


def test_what_stands_in_the_room_is_furniture_unless_it_is_a_person(make_run, settings):
    def glow(run):
        empty, full = (panels(render_picture(run, shot(head_m=m), settings), settings)[1] for m in (None, HEAD_M))
        return (full.astype(int) - empty).max()

    site = {"area": [(-7, -1), (7, -1), (0, 9)]}
    assert glow(make_run(**site)) > 20
    assert glow(make_run(person(), **site)) == 0


def test_the_video_keeps_real_time_across_skipped_frames(make_run, settings, tmp_path):
    run, small, indices, counted = make_run(person(6)), settings.replace(height_px=241), [5, 6, 7, 20, 21], []
    path = tmp_path / "new: folder" / "shop.mp4"
    render_video(run, map(shot, indices), path, small, lambda frames: (counted.append(f) or f for f in frames))
    with av.open(path) as video:
        codec, frames = video.streams.video[0].codec_context, list(video.decode(video=0))
        assert (codec.name, codec.pix_fmt, video.duration / 1e6) == ("h264", "yuv420p", pytest.approx(1.7))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.2, 1.5, 1.6])
    assert cv2.absdiff(frames[1].to_ndarray(format="bgr24"), render_picture(run, shot(6), small)).mean() < 4
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat"), "it plays before it has all arrived"
    assert len(counted) == len(indices)


@pytest.mark.parametrize(
    ("name", "frames", "message"),
    [
        ("shop.mp4", [], "no frame to draw"),
        ("shop.mp4", [shot(), Frame(1, 0.1, np.ones((48, 64), np.uint16))], "160x120, .* frame 1 of 64x48"),
        ("shop.mp4", [shot(), shot(50)], "was tracked on 50 frames"),
        ("shop.gif", [shot()], r"end its name with \.mp4"),
        ("shop.mp4/shop.mp4", [shot()], "cannot be written"),
    ],
)
def test_a_failure_is_explained_and_leaves_the_old_video(make_run, settings, tmp_path, name, frames, message):
    (tmp_path / "shop.mp4").write_text("old")
    with pytest.raises(UserError, match=message):
        render_video(make_run(), frames, tmp_path / name, settings)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"shop.mp4": "old"}

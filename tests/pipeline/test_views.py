"""A site remembers its view: cameras that have moved, other shops, and views that are blocked."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from rgbdgpu import Pipeline, Run, UserError, analyze, load_settings
from rgbdgpu.analytics.report import report_page
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import Site, read_site, save_site
from rgbdgpu.simulate import Simulation, write_recording
from rgbdgpu.simulate.scene import random_scene
from rgbdgpu.simulate.view import RigPlacement

POSE = Pose(height_m=2.6, down_deg=30)
DRAWING = "zones: {left: [[-1.5, 2], [0, 2], [0, 5], [-1.5, 5]]}  # by the window\n"
MONDAY, TUESDAY, WEDNESDAY, THURSDAY = (f"2026-03-0{day}_09-00-00" for day in (2, 3, 4, 5))


@pytest.fixture(scope="module")
def days(tmp_path_factory, cpu):
    """The same people each day. Tuesday's camera has moved, Wednesday's shop is refitted, and Thursday's is another."""
    folder = tmp_path_factory.mktemp("days")
    wanted = ("duration_s=5", "fps=4", "people=3", "color=false", "sensor=time_of_flight")
    shop, other = (
        random_scene(load_settings(*(f"simulate.{s}" for s in (*wanted, f"seed={n}"))).simulate) for n in (1, 2)
    )
    setup, fixtures = shop.setup, shop.setup.shop.fixtures
    setups = {
        MONDAY: setup,
        TUESDAY: replace(setup, place=RigPlacement(heading_deg=15), pose=POSE.replace(down_deg=36)),
        WEDNESDAY: replace(setup, shop=replace(setup.shop, fixtures=fixtures[::3] + other.setup.shop.fixtures[:3])),
        THURSDAY: other.setup,
    }
    for number, (name, own) in enumerate(setups.items()):
        scene = replace(other if name == THURSDAY else shop, setup=replace(own, seed=number))
        write_recording(Simulation(scene, cpu), folder / name)
    return folder


@pytest.fixture(scope="module")
def track(days, cpu):
    def run(day, out, site=None, *overrides):
        return Pipeline(days / day, load_settings(*overrides), site, cpu).save(out / day)

    return run


@pytest.fixture(scope="module")
def bare(track, tmp_path_factory):
    """Each day's run, tracked without a site."""
    out = tmp_path_factory.mktemp("bare")
    return {day: track(day, out) for day in (MONDAY, TUESDAY, WEDNESDAY, THURSDAY)}


@pytest.fixture
def file(bare, tmp_path):
    (path := tmp_path / "door.yaml").write_text(DRAWING)
    save_site(path, read_site(path).replace(camera=POSE, outline=bare[MONDAY].info.outline))
    return path


def error_m(tracks, days):
    """The median, from each position to the nearest true one."""
    pairs = tracks.reset_index().merge(pd.read_csv(days / MONDAY / "truth.csv"), on="frame")
    apart_m = np.hypot(pairs["x_m_x"] - pairs["x_m_y"], pairs["y_m_x"] - pairs["y_m_y"])
    return apart_m.groupby(pairs["index"]).min().median()


def test_calibrate_saves_the_view_and_keeps_the_drawing_in_place(cli, days, tmp_path):
    (file := tmp_path / "site.yaml").write_text(DRAWING)
    assert "check    " in cli("calibrate", days / MONDAY, "-o", file).out
    save_site(file, read_site(file).replace(name="door"))
    *by_hand, note, outline = file.read_text().splitlines()
    assert [line.partition(":")[0] for line in by_hand] == ["zones", "camera", "name"] and by_hand[0] + "\n" == DRAWING
    assert note.startswith("# What the camera saw") and outline.startswith("outline: ") and len(outline) < 2500

    assert "has turned by 1" in cli("calibrate", days / TUESDAY, "-o", file).out
    assert read_site(file).camera.down_deg == pytest.approx(36, abs=0.5)
    monday = Pipeline(days / MONDAY, site=file).calibration.mounts[0]
    assert (monday.turn_deg, monday.pose.down_deg) == pytest.approx((0, 30), abs=0.5)

    assert "made for another view" in cli("calibrate", days / THURSDAY, "-o", file).out
    assert read_site(file).mount.turn_deg == 0
    file.write_text(file.read_text()[:-40])
    with pytest.raises(UserError, match="outline: it is damaged"):
        read_site(file)


def test_a_moved_camera_is_tracked_in_the_sites_frame(track, days, file, bare, tmp_path):
    run = track(TUESDAY, tmp_path, file)
    assert error_m(run.tracks(), days) < 0.1 < 0.5 < error_m(bare[TUESDAY].tracks(), days)
    assert (run.info.site.camera, [move.frame for move in run.info.moves], run.info.gaps) == (POSE, [0], ())
    assert (run.info.mount.turn_deg, run.info.pose.down_deg) == pytest.approx((15, 36), abs=0.5)


def test_a_pose_edited_by_hand_may_be_that_of_the_moved_camera(days, file):
    save_site(file, read_site(file).replace(camera=POSE.replace(down_deg=35.5)))
    mount = Pipeline(days / TUESDAY, site=file).calibration.mounts[0]
    assert (mount.pose.down_deg, mount.turn_deg) == (35.5, pytest.approx(15, abs=0.5))


def test_a_refit_is_accepted_and_another_shop_refused(cli, days, file, tmp_path):
    assert Pipeline(days / WEDNESDAY, site=file).calibration.mounts == (read_site(file).mount,)
    outcome = cli("track", days / THURSDAY, "-o", tmp_path / "out", "--site", file)
    assert outcome.code and f"the outline in {file}" in outcome.err and not list(tmp_path.glob("out/*/*.parquet"))


def test_a_series_goes_on_after_a_move_and_refuses_another_shop(days, cpu, tmp_path):
    for day in (MONDAY, TUESDAY):
        shutil.copytree(days / day, tmp_path / "series" / day)
    run = Pipeline(tmp_path / "series", backend=cpu).save(tmp_path / "run")
    assert (run.info.moves[0].frame, run.info.moves[-1].mount.turn_deg) == (20, pytest.approx(15, abs=1))
    shutil.copytree(days / THURSDAY, tmp_path / "series" / THURSDAY)
    with pytest.raises(UserError, match=f"{TUESDAY} and {THURSDAY} show different views.*batch"):
        Pipeline(tmp_path / "series", backend=cpu).info()


def test_a_report_joins_runs_by_their_views(bare, days, file):
    shop, other = analyze(reversed(bare.values())).places[::-1]
    assert ([run.name for run in shop.summaries], shop.key, other.key) == ([*bare][:3], MONDAY, THURSDAY)
    assert error_m(pd.concat(shop.summaries[1].parts()), days) < 0.1

    for named in ([TUESDAY], [MONDAY, WEDNESDAY]):
        (place,) = analyze([bare[day] for day in named], site=file).places
        assert place.key == "door" and error_m(pd.concat(place.summaries[0].parts()), days) < 0.1
    with pytest.raises(UserError, match="drawn for another view"):
        analyze(bare[THURSDAY], site=file)


def test_runs_whose_sites_were_calibrated_apart_are_one_place(bare, tmp_path):
    def with_own_site(day):
        run = Run(bare[day].path)
        save_site(tmp_path / f"{day}.yaml", run.info.site)
        run.info = run.info.replace(site_file=str(tmp_path / f"{day}.yaml"))
        return run

    places = analyze(map(with_own_site, (MONDAY, TUESDAY, WEDNESDAY))).places
    assert [len(place.summaries) for place in places] == [2, 1]


@pytest.mark.parametrize(
    ("days_used", "facts", "keys"),
    [
        ((MONDAY, WEDNESDAY), ({"name": "door"}, {"name": "till"}), ["door", "till"]),
        ((MONDAY, THURSDAY), ({"name": "door"}, {"name": "door"}), ["door"]),
        ((MONDAY, WEDNESDAY), ({"serial": "11"}, {"serial": "12"}), ["11", "12"]),
    ],
)
def test_names_and_serial_numbers_come_before_views(bare, days_used, facts, keys):
    runs = [Run(bare[day].path) for day in days_used]
    for run, own in zip(runs, facts, strict=True):
        run.info = run.info.replace(site=run.info.site.replace(name=own.get("name")), serial=own.get("serial", ""))
    assert analyze(runs).table("runs")["place"].unique().tolist() == keys


@pytest.mark.parametrize(
    ("cover", "frames", "site"),
    [
        ("sign", range(6, 15), None),
        ("bag", range(9), None),
        ("screen", range(9), None),
        ("bag", range(20), Site(camera=POSE)),
    ],
)
def test_a_blocked_view_is_a_gap(cover, frames, site, days, cpu, tmp_path):
    folder = shutil.copytree(days / MONDAY, tmp_path / "shop")
    for index in frames:
        depth = cv2.imread(path := str(folder / "depth" / f"{index:06d}.png"), cv2.IMREAD_UNCHANGED)
        if cover == "bag":
            depth[np.random.default_rng(index).random(depth.shape) > 0.02] = 0
        else:
            depth[:, :400] = 600 if cover == "sign" else 1300
        cv2.imwrite(path, depth)
    run = Pipeline(folder, site=site, backend=cpu).save(tmp_path / "run")
    (gap,) = run.info.gaps
    assert (gap.kind, gap.stream, gap.time_s, gap.duration_s) == ("blocked", "camera", frames[0] / 4, len(frames) / 4)
    analysis = analyze(run)
    assert analysis.places[0].observed.total_s == 5 - len(frames) / 4 and not run.info.moves
    assert not pd.concat(analysis.places[0].summaries[0].parts())["frame"].isin(frames).any()
    assert "view was blocked" in report_page(analysis)
    assert site is None or "calibration is unverified: the camera" in report_page(analysis)

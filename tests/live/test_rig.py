"""Several cameras at once: replayed, by serial number, and with a wrong pose."""

import itertools
import json
import sys
import time
from collections import Counter
from pathlib import Path
from threading import Semaphore
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest

from rgbdgpu import Pipeline, UserError, analyze, load_settings
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.core.frames import Frame
from rgbdgpu.geometry.site import Site
from rgbdgpu.live.clock import Synchroniser
from rgbdgpu.live.device import Capture
from rgbdgpu.live.feed import Arrival, Replay
from rgbdgpu.live.film import RigFile
from rgbdgpu.live.session import Live
from rgbdgpu.simulate.rig import DepthRigSimulation, write_rig
from rgbdgpu.sources import open_source
from rgbdgpu.sources.rig.document import read_rig
from tests.live import stand_in
from tests.live.helpers import QUICK, AtOnce, assert_whole, frames, gaps, until

SCENE = ("rig=depth", "seed=1", "duration_s=12", "fps=3", "people=7", "fixtures=0", "color=false", "sensor=ideal")
PATIENT = (
    "calibrate.refine=false",
    "live.stall_s=60",
    "live.survey_s=0",
    "calibrate.frames=3",
    "detector.points.spacing_mrad=8",
)


def square(x_m, y_m):
    return [[x_m + x, y_m + y] for x, y in ((-0.4, -0.4), (0.4, -0.4), (0.4, 0.4), (-0.4, 0.4))]


@pytest.fixture(scope="module")
def rig(tmp_path_factory, cpu):
    """Its second camera has no images from 4 s to 8 s."""
    simulation = DepthRigSimulation(load_settings(*(f"simulate.{own}" for own in SCENE)).simulate, cpu)
    write_rig(simulation, folder := tmp_path_factory.mktemp("live") / "rig")
    for index in range(12, 24):
        (folder / f"c1/depth/{index:06}.png").unlink()
    return folder


class InStep:
    """Each of a feed's frames waits for the last to be shown, so none is dropped however busy the machine is."""

    def __init__(self, feed, arrivals):
        vars(self).update(
            vars(feed), start=None, trouble=None, turn=Semaphore(), given=arrivals, has_begun=bool(feed.recording)
        )

    def arrivals(self, stop, note):
        for arrival in self.given(SimpleNamespace(wait=lambda _: stop.is_set()), note):
            self.turn.acquire(timeout=60 if self.has_begun else 0.05)
            yield arrival._replace(at_s=time.monotonic())


def tracked(feed, out, cpu, site=None):
    moments, runs = [], []

    def show(moment):
        moments.append(moment)
        feed.has_begun = True
        if moment.health.state != "ended":
            feed.turn.release()

    with Live(feed, out, load_settings(*PATIENT), site, cpu) as live:
        live.run(show, runs.append)
    return moments, runs


def test_a_replayed_rig_stores_what_track_does_and_knows_nothing_of_what_a_missing_camera_sees(rig, tmp_path, cpu):
    x_m = read_yaml(rig / "rig.yaml")["cameras"][1]["pose"]["x_m"]
    lines = {"first": [[-0.6, -1], [-0.6, 1]], "second": [[x_m + 0.6, -1], [x_m + 0.6, 1]]}
    lines |= {"z": [[-1.5, 0.3], [0, 0.3]], "zz": [[-1.5, -0.3], [0, -0.3]]}
    zones = {"first": square(-1, 0), "second": square(x_m + 1, 0)}
    site = Site(lines=lines, zones=zones, queues={"till": {"wait": "first", "service": "second"}})
    replay = Replay(open_source(rig))
    moments, (run,) = tracked(InStep(replay, replay.arrivals), tmp_path, cpu, site)
    assert_whole(run)
    batch = Pipeline(rig, load_settings(*PATIENT), site, cpu).save(tmp_path / "batch")
    pd.testing.assert_frame_equal(run.tracks(), batch.tracks(), check_exact=True)
    assert run.info.gaps == batch.info.gaps

    told = [json.loads(moment.as_json()) for moment in moments]
    at = {line["frame"]: line for line in told}
    unknown = {name: [n for n in range(36) if at[n]["zones"][name] is None] for name in zones}
    assert unknown == {"first": [*range(6)], "second": [*range(6), *range(12, 30)]}
    assert (at[20]["unobserved_lines"], at[20]["queues"]["till"]["in_service"]) == (["second"], None)
    assert "camera c1" in at[20]["trouble"] and at[25]["trouble"] is None
    counts = next(moment.counts for moment in moments if moment.frame and moment.frame.frame == 20)
    assert [counts["people"], *(line["in"] is None for line in counts["lines"])] == [None, False, True, False, False]

    (place,) = analyze(run).places
    assert place.line_counts.groupby("line")["observed_s"].sum().tolist() == pytest.approx([12, 8, 12, 12], abs=0.01)
    events = [crossing for line in told for crossing in line["crossings"]]
    assert len({event["id"] for event in events}) == len(events) > 0
    reported = place.crossings[["line", "direction", "track_id"]].itertuples(index=False, name=None)
    assert Counter((own["line"], own["direction"], own["track_id"]) for own in events) == Counter(reported)


@pytest.mark.parametrize(("off_m", "state"), [(0, "verified"), (1.5, "contradicted")])
def test_people_verify_or_contradict_the_poses_of_live_cameras(rig, tmp_path, cpu, monkeypatch, off_m, state):
    monkeypatch.setattr("rgbdgpu.live.check.ThreadPoolExecutor", AtOnce)
    source, stated = open_source(rig), read_yaml(rig / "rig.yaml")
    stated["cameras"][1]["pose"]["x_m"] += off_m
    write_yaml(file := tmp_path / "shop.rig.yaml", stated)
    cameras = [own.camera.replace(depth=own.camera.depth.shrunk(4), fps=1) for own in source.recordings]
    size = cameras[0].depth.width, cameras[0].depth.height
    whole = [frame.frames for frame in source.frames() if all(frame.frames)]
    depths = [[cv2.resize(own.depth, size, interpolation=cv2.INTER_NEAREST_EXACT) for own in both] for both in whole]

    def arrivals(stop, note):
        empty = itertools.takewhile(lambda _: not paced.has_begun, itertools.repeat(np.max(depths, axis=0)))
        for number, shown in enumerate(itertools.chain(empty, depths, depths[:6])):
            yield Arrival(number, number, tuple(Frame(number, number, depth) for depth in shown), 0)

    feed = SimpleNamespace(path=Path("kinect:1+2"), cameras=cameras, rig=RigFile(*read_rig(file)), recording=None)
    moments, runs = tracked(paced := InStep(feed, arrivals), tmp_path / "out", cpu)
    assert runs[-1].info.verdict.state == state
    if off_m:
        assert "camera c1 disagrees with c0" in next(own.trouble for own in moments if own.health.state == state)
        assert gaps(runs[0], state) and all(run.tracks().empty for run in runs)
    else:
        assert len(runs) == 1 and runs[0].info.moving_tracks


@pytest.fixture
def two(camera, footage, monkeypatch, tmp_path):
    """Two cameras that hang far apart, and their rig file."""
    other = stand_in.Camera(footage, serial="000777")
    monkeypatch.setitem(sys.modules, "pyk4a", stand_in.sdk(other, camera))
    (file := tmp_path / "shop.rig.yaml").write_text(
        "cameras:\n- {name: door, serial: 000123456789, pose: {x_m: 0, y_m: 0, heading_deg: 0}}\n"
        "- {name: till, serial: '000777', pose: {x_m: 20, y_m: 0, heading_deg: 0}}\n"
    )
    return other, file


def test_cameras_by_serial_go_on_while_either_is_out(session, camera, two):
    other, file = two

    def script(live):
        yield from frames(3)
        for name, one in (("door", camera), ("till", other)):
            one.unplug()
            moment = yield from until(lambda moment: moment.frame and "not connected, only" in (moment.trouble or ""))
            assert f"camera {name}: " in moment.trouble
            assert moment.health.cameras == {"door": name != "door", "till": name != "till"}
            one.plugged = True
            yield from until(lambda moment: moment.frame and not moment.trouble)
        camera.plugged = other.plugged = False
        moment = yield from until(lambda moment: not moment.frame and moment.trouble.count("no camera is") == 2)
        other.plugged = True
        yield from frames(3)

    (run,) = session(script, "calibrate.check=false", rig=file)
    assert (run.info.input, other.busy) == ("kinect:000123456789+000777", False)
    assert {gap.view for gap in gaps(run, "outage")} == {0, 1, None}
    assert run.tracks()["x_m"].max() > 15 and run.tracks()["x_m"].min() < 5


def test_a_rig_starts_again_with_one_camera_missing_and_another_knocked(session, camera, two):
    other, file = two

    def script(live):
        yield from frames(1)

    def plug_in(live):
        yield from until(lambda moment: moment.health.cameras == {"door": True, "till": False})
        other.plugged = True
        yield from until(lambda moment: moment.health.cameras["till"])

    (first,) = session(script, "calibrate.check=false", rig=file)
    other.unplug()
    lens, up = first.info.views[0].lens, first.info.placements[0].mount.pose.up
    rays = lens.rays() @ cv2.Rodrigues(np.radians(4) * up)[0].T
    pixels = np.nan_to_num(lens.project(rays), nan=-1).astype(np.float32)
    turned = [cv2.remap(depth, pixels, None, cv2.INTER_NEAREST) / rays[..., 2] for depth in camera.depths]
    camera.depths = np.nan_to_num(turned).astype(np.uint16)
    (second,) = session(plug_in, "calibrate.check=false", rig=file)
    assert (second.info.input, second.info.views[1]) == (first.info.input, first.info.views[1])
    assert second.info.placements[0].mount.turn_deg == pytest.approx(4, abs=0.7)
    camera.depths = camera.depths[:, :, ::-1].copy()
    with pytest.raises(UserError, match="camera door: it does not show the room"):
        session(script, "calibrate.check=false", rig=file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("'000777'", "000888", "camera till: camera 888 is not connected, only 000123456789, 000777"),
        ("'000777'", "123456789", "two cameras have the serial"),
        ("serial: '000777'", "recording: gone.mkv", "camera till has no 'serial'"),
        (", pose: {x_m: 20, y_m: 0, heading_deg: 0}", "", "pose"),
    ],
)
def test_a_faulty_rig_is_refused_and_leaves_no_camera_open(cli, camera, two, tmp_path, old, new, message):
    other, file = two
    file.write_text(file.read_text().replace(old, new))
    assert message in cli("live", "-o", tmp_path / "out", "--rig", file, *QUICK).err
    assert not (camera.busy or other.busy)


def test_cameras_whose_clocks_drift_make_whole_frames_and_either_can_lead():
    random, noted, ticks = np.random.default_rng(0), [], []
    synchroniser = Synchroniser(2, 30, 2, noted.append)
    shots = [(n / 30 + random.uniform(0, 0.01), 0, 7 + n / 30) for n in range(6000) if not 3000 <= n < 4000]
    shots += [(n / 30.03 + 0.02 + random.uniform(0, 0.01), 1, 500 + n / 30) for n in range(6006)]
    for at_s, view, stamp_s in sorted(shots):
        if tick := synchroniser.add(view, Capture(stamp_s, None, None), at_s):
            ticks.append(tick)
            assert tick.time_s == pytest.approx(at_s, abs=0.12)
    assert [(gap.kind, gap.events <= 2) for gap in noted] == [("dropped", True)]
    lacking = [[tick.number for tick in ticks[1:] if not tick.captures[view]] for view in (0, 1)]
    assert (len(lacking[0]), lacking[1]) == (pytest.approx(1000, abs=3), [])

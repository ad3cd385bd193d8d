"""Knocks in simulated shops. `python -m tests.calibrate.test_motion_rates` prints the table in docs/calibration.md."""

import time
from collections import defaultdict

import cv2
import numpy as np
import pytest

from rgbdgpu import load_settings
from rgbdgpu.calibrate.motion import MonitorSettings, MotionMonitor
from rgbdgpu.compute import open_backend
from rgbdgpu.core.files import read_yaml
from rgbdgpu.core.resources import CONF_DIR
from rgbdgpu.geometry.pose import Pose, transform
from rgbdgpu.simulate.body import draw_person
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.raycast import Raycaster
from rgbdgpu.simulate.scene import random_scene
from rgbdgpu.simulate.sensors import Noise
from rgbdgpu.simulate.solids import Pen

FPS = 4
SLANTED, OVERHEAD = Pose(height_m=2.6, down_deg=30), Pose(height_m=3.3, down_deg=90)
SHOPS = {
    "structured light": ("structured_light", SLANTED, 5),
    "time of flight": ("time_of_flight", SLANTED, 5),
    "15 people": ("structured_light", SLANTED, 15),
    "overhead": ("time_of_flight", OVERHEAD, 4),
}


def default_settings():
    path = CONF_DIR / "watch" / "default.yaml"
    return MonitorSettings.parse(read_yaml(path), path)


def check(monitor, depth, time_s):
    (mount,) = monitor.check(depth[None], np.array([time_s]))
    return mount


def knocked(pose, tilt=0, pan=0, roll=0, drop_m=0):
    """World from camera, after a tilt down, a pan to the left and a roll, in degrees."""
    tilted, panned, rolled = (cv2.Rodrigues(v)[0] for v in np.radians([(-tilt, 0, 0), (0, 0, pan), (0, 0, roll)]))
    matrix = pose.world_from_camera
    matrix[:3, :3] = panned @ matrix[:3, :3] @ tilted @ rolled
    matrix[2, 3] -= drop_m
    return matrix


def error_m(mount, world_from_camera):
    """On the floor, of a head 4 m from the lens or, from overhead, near the edge of the view."""
    head_m = np.array([0.8, 0.6, 1.6] if world_from_camera[2, 3] > 2.8 else [0, -1.2, 3.8])
    place_m = mount.to_world(transform(mount.pose.world_from_camera, head_m)[:2])
    return np.linalg.norm(place_m - transform(world_from_camera, head_m)[:2])


class Film:
    """A random shop with shoppers, filmed by a camera that can be knocked."""

    def __init__(self, shop, seed, backend, duration_s=30):
        sensor, self.pose, people = SHOPS[shop]
        chosen = {"seed": seed, "duration_s": duration_s, "people": people, "sensor": sensor, "camera": self.pose}
        self._scene = random_scene(load_settings().simulate.replace(fps=FPS, color=False, **chosen))
        self.lens, self._backend, self._knock = self._scene.setup.camera.depth, backend, None

    def depth(self, index, props=(), **knock):
        setup, time_s, pen = self._scene.setup, index / FPS, Pen()
        if knock != self._knock:
            matrix, self._knock = knocked(self.pose, **knock), knock
            self._caster = Raycaster(self.lens, np.linalg.inv(matrix), matrix[:3, 3], self._backend)
            self._empty = self._caster.cast(setup.shop.solids)
        for actor in self._scene.actors:
            if actor.first_s <= time_s <= actor.last_s:
                draw_person(pen, actor.look, actor.stance(time_s))
        moving = np.concatenate([pen.solids(), *props])
        picture = self._caster.cast(moving, self._empty, len(setup.shop.solids))
        noise = Noise(self.lens, Dice(setup.seed, "depth"), Dice(setup.seed, "depth", index))
        depth_m = setup.sensor.measure(picture, np.concatenate([setup.shop.solids, moving]), noise)
        return np.rint(depth_m / self.lens.unit_m).astype(np.uint16)


def outcomes(film, knocks, calm_frames, frames_after):
    """For each knock after the same calm start: the frames until it was noticed, and the error, or None if lost."""
    settings = default_settings()
    calm = MotionMonitor(film.lens, film.pose, settings)
    (first,) = {check(calm, film.depth(index), index / FPS) for index in range(calm_frames)}
    for knock in knocks:
        monitor = MotionMonitor(film.lens, film.pose, settings, calm.state)
        indices = range(calm_frames, calm_frames + frames_after)
        mounts = [check(monitor, film.depth(index, **knock), index / FPS) for index in indices]
        delay = next((number for number, mount in enumerate(mounts) if mount != first), None)
        yield delay, mounts[-1] and error_m(mounts[-1], knocked(film.pose, **knock))


@pytest.mark.parametrize("shop", SHOPS)
def test_knocks_are_followed_in_the_frame_that_shows_them(shop, cpu):
    knocks = [{"tilt": 3}, {"tilt": -12}, {"pan": -8}, {"pan": 20}, {"roll": 15}, {"drop_m": 0.2, "tilt": 6, "pan": 4}]
    delays, errors_m = zip(*outcomes(Film(shop, 0, cpu, duration_s=5), knocks, 12, 1), strict=True)
    assert set(delays) == {0}
    assert max(errors_m) < 0.06


def main():
    backend, results = open_backend("cpu"), defaultdict(list)
    for number, shop in enumerate(3 * list(SHOPS)):
        sizes = [(deg, {way: deg}) for deg in (1.5, -1.5, 3, -8, 20, -20, 45, -45) for way in ("tilt", "pan", "roll")]
        sizes += [("drop", {"drop_m": 0.1}), ("drop", {"drop_m": 0.3, "tilt": 10})]
        found = outcomes(Film(shop, 100 + number, backend, duration_s=12), [knock for _, knock in sizes], 40, 6)
        for (size, _), outcome in zip(sizes, found, strict=True):
            results[size if size == "drop" else abs(size)].append(outcome)
    print(
        "| knock | count | followed | no positions | missed | noticed at once | error: median, most | most if missed |"
    )
    for size, found in results.items():
        followed = [100 * error for delay, error in found if delay is not None and error is not None]
        missed = [100 * error for delay, error in found if delay is None]
        counts = len(found), len(followed), len(found) - len(followed) - len(missed), len(missed)
        print("", size, *counts, sum(delay == 0 for delay, _ in found), sep=" | ", end=" | ")
        print(f"{np.median(followed):.1f}, {max(followed):.0f} cm | {max(missed, default=0):.0f} cm |")

    film = Film("15 people", 200, backend, duration_s=300)
    monitor, mounts, times_us = MotionMonitor(film.lens, film.pose, default_settings()), set(), []
    for indices in np.arange(300 * FPS).reshape(-1, 16):
        depth, start_s = np.array([film.depth(index) for index in indices.tolist()]), time.thread_time()
        mounts.update(monitor.check(depth, indices / FPS))
        times_us.append(1e6 * (time.thread_time() - start_s) / len(indices))
    print(f"15 people, 5 minutes: {len(mounts) - 1} false alarms; a frame's mean in each minute:", end=" ")
    print(np.reshape(times_us, (5, -1)).mean(axis=1).round(), "us")


if __name__ == "__main__":
    main()

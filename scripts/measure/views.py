"""The tables in docs/view.md, on simulated shops: `python -m scripts.measure.views [sites] [knocks] [crowds]`."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from rgbdgpu import load_settings
from rgbdgpu.calibrate.motion import MotionMonitor, locate, moved, outline_of
from rgbdgpu.compute import Backend, open_backend
from rgbdgpu.geometry.outline import Outline
from rgbdgpu.geometry.pose import Mount, Pose, transform
from rgbdgpu.simulate import layout
from rgbdgpu.simulate.body import draw_person
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.raycast import Raycaster
from rgbdgpu.simulate.scene import random_scene
from rgbdgpu.simulate.sensors import Noise
from rgbdgpu.simulate.solids import Pen
from rgbdgpu.simulate.view import FieldOfView

Knock = dict[str, float]
FPS = 4
SLANTED, OVERHEAD = Pose(height_m=2.6, down_deg=30), Pose(height_m=3.3, down_deg=90)
SHOPS = {
    "structured light": ("structured_light", SLANTED, 5),
    "time of flight": ("time_of_flight", SLANTED, 5),
    "15 people": ("structured_light", SLANTED, 15),
    "overhead": ("time_of_flight", OVERHEAD, 4),
}
_RIGHT_M = 0.15


def check(monitor: MotionMonitor, depth: np.ndarray, time_s: float) -> Mount | None:
    (mount,) = monitor.check(depth[None], np.array([time_s]))
    return mount if isinstance(mount, Mount) else None


def knocked(pose: Pose, tilt: float = 0, pan: float = 0, roll: float = 0, drop_m: float = 0) -> np.ndarray:
    """World from camera, after a tilt down, a pan to the left and a roll, in degrees."""
    tilted, panned, rolled = (cv2.Rodrigues(v)[0] for v in np.radians([(-tilt, 0, 0), (0, 0, pan), (0, 0, roll)]))
    matrix = pose.world_from_camera
    matrix[:3, :3] = panned @ matrix[:3, :3] @ tilted @ rolled
    matrix[2, 3] -= drop_m
    return matrix


def error_m(mount: Mount, world_from_camera: np.ndarray) -> float:
    """On the floor, of a head 4 m from the lens or, from overhead, near the edge of the view."""
    head_m = np.array([0.8, 0.6, 1.6] if world_from_camera[2, 3] > 2.8 else [0, -1.2, 3.8])
    place_m = mount.to_world(transform(mount.pose.world_from_camera, head_m)[:2])
    return float(np.linalg.norm(place_m - transform(world_from_camera, head_m)[:2]))


class Film:
    """A random shop with shoppers, filmed by a camera that can be knocked."""

    def __init__(self, shop: str, seed: int, backend: Backend, duration_s: float = 30) -> None:
        sensor, self.pose, people = SHOPS[shop]
        settings = load_settings()
        chosen = {"seed": seed, "duration_s": duration_s, "people": people, "sensor": sensor, "camera": self.pose}
        self._scene, self.settings = (
            random_scene(settings.simulate.replace(fps=FPS, color=False, **chosen)),
            settings.watch,
        )
        self.lens, self._backend, self._shop = self._scene.setup.camera.depth, backend, self._scene.setup.shop
        self._knock: Knock | None = None

    def refit(self, share: float) -> None:
        """Replace none, half or all of the furniture with other things in other places."""
        shop, dice = self._scene.setup.shop, Dice(self._scene.setup.seed, "refit")
        designs = [dice.pick(layout.STORE) for _ in shop.fixtures]
        new = layout.furnish(dice, shop.room, FieldOfView(self.lens, self.pose), designs, 0.95, []).fixtures
        fixtures = {0: shop.fixtures, 0.5: shop.fixtures[::2] + new[::2], 1: new}[share]
        self._shop, self._knock = replace(shop, fixtures=fixtures), None

    def depth(self, index: int, props: Sequence[np.ndarray] = (), **knock: float) -> np.ndarray:
        setup, time_s, pen, fixed = self._scene.setup, index / FPS, Pen(), self._shop.solids
        if knock != self._knock:
            matrix, self._knock = knocked(self.pose, **knock), knock
            self._caster = Raycaster(self.lens, np.linalg.inv(matrix), matrix[:3, 3], self._backend)
            self._empty = self._caster.cast(fixed)
        for actor in self._scene.actors:
            if actor.first_s <= time_s <= actor.last_s:
                draw_person(pen, actor.look, actor.stance(time_s))
        moving = np.concatenate([pen.solids(), *props])
        picture = self._caster.cast(moving, self._empty, len(fixed))
        noise = Noise(self.lens, Dice(setup.seed, "depth"), Dice(setup.seed, "depth", index))
        depth_m = setup.sensor.measure(picture, np.concatenate([fixed, moving]), noise)
        return np.rint(depth_m / self.lens.unit_m).astype(np.uint16)

    def outline(self, from_s: int, knock: Knock) -> Outline:
        """Of five frames in 20 s."""
        depths = [self.depth(FPS * (from_s + 4 * step), (), **knock) for step in range(5)]
        return outline_of(depths, self.lens, Mount(pose=self.pose), self.settings)


def outcomes(
    film: Film, knocks: Sequence[Knock], calm_frames: int, frames_after: int
) -> Iterator[tuple[int | None, float | None]]:
    """For each knock after the same calm start: the frames until it was noticed, and the error, or None in a gap."""
    depths = [film.depth(index) for index in range(calm_frames)]
    calm = MotionMonitor(
        film.lens, outline_of(depths[::2], film.lens, Mount(pose=film.pose), film.settings), film.settings
    )
    (first,) = {check(calm, depth, index / FPS) for index, depth in enumerate(depths)}
    for knock in knocks:
        monitor = MotionMonitor(film.lens, film.pose, film.settings, calm.state)
        indices = range(calm_frames, calm_frames + frames_after)
        mounts = [check(monitor, film.depth(index, (), **knock), index / FPS) for index in indices]
        delay = next((number for number, mount in enumerate(mounts) if mount != first), None)
        yield delay, error_m(mounts[-1], knocked(film.pose, **knock)) if mounts[-1] else None


def _films(count: int, first_seed: int, duration_s: float) -> Iterator[Film]:
    backend = open_backend("cpu", 1)
    return (Film(list(SHOPS)[number % 4], first_seed + number, backend, duration_s) for number in range(count))


def _table(errors_m: dict[str, list[float | None]]) -> None:
    """None stands for a refusal or a gap."""
    print("| case | count | right | no number | wrong | error if right: median, most |")
    for case, errors in errors_m.items():
        right = [100 * error for error in errors if error is not None and error < _RIGHT_M]
        counts = len(errors), len(right), errors.count(None), len(errors) - len(right) - errors.count(None)
        print("", case, *counts, f"{np.median(right):.1f}, {max(right):.0f} cm |" if right else "|", sep=" | ")


def sites() -> None:
    cases: dict[str, tuple[float, Knock]] = {
        "nothing": (0, {}),
        "a pan of 15°": (0, {"pan": 15}),
        "a pan of 45°": (0, {"pan": -45}),
        "a pan of 90°": (0, {"pan": 90}),
        "a tilt, pan, roll and drop": (0, {"tilt": 8, "pan": -6, "roll": 4, "drop_m": 0.1}),
        "half of the furniture": (0.5, {}),
        "all of the furniture": (1, {}),
        "half of it, and a pan of 15°": (0.5, {"pan": 15}),
    }
    errors_m: dict[bool, dict[str, list[float | None]]] = {False: defaultdict(list), True: defaultdict(list)}
    others: dict[Pose, list[Outline]] = defaultdict(list)
    for film in _films(40, 600, 40):
        known, table = film.outline(0, {}), errors_m[film.pose == OVERHEAD]
        for case, (share, knock) in cases.items():
            film.refit(share)
            motion = locate(known, film.outline(20, knock), film.settings)
            mount = None if motion is None else moved(known.mount, motion)
            table[case].append(error_m(mount, knocked(film.pose, **knock)) if mount else None)
        for other in [own for own in others[film.pose] if own.pitch == known.pitch][-4:]:
            table["another shop, same pose"].append(None if locate(other, known, film.settings) is None else np.inf)
        others[film.pose].append(known)
    for is_overhead, table in errors_m.items():
        print("overhead" if is_overhead else "30° down")
        _table(table)


def knocks() -> None:
    cases: list[tuple[str, Knock]] = [
        (f"{abs(deg)}°", {way: deg}) for deg in (3, -8, 20, 45, -45) for way in ("tilt", "pan", "roll")
    ]
    cases += [("a pan of 70° to 180°", {"pan": deg}) for deg in (70, -90, 180)]
    cases += [("a drop", {"drop_m": 0.1}), ("a drop", {"drop_m": 0.3, "tilt": 10})]
    errors_m = defaultdict(list)
    for film in _films(8, 400, 8):
        for (case, _), (_, error) in zip(cases, outcomes(film, [knock for _, knock in cases], 20, 9), strict=True):
            errors_m[case].append(error)
    _table(errors_m)


def crowds() -> None:
    """Shops in which nothing happens but shopping."""
    counts, spent_s, frames = Counter[str](), 0.0, 80 * FPS
    for film in _films(4, 500, 80):
        known = film.outline(0, {})
        monitor = MotionMonitor(film.lens, known, film.settings)
        for indices in np.arange(frames).reshape(-1, 16):
            depth, start_s = np.array([film.depth(index) for index in indices.tolist()]), time.thread_time()
            mounts = monitor.check(depth, indices / FPS)
            spent_s += time.thread_time() - start_s
            counts.update(
                "still" if own == known.mount else "moved" if isinstance(own, Mount) else "gap" for own in mounts
            )
    print(f"frames: {dict(counts)}; {1000 * spent_s / counts.total():.2f} ms each")


if __name__ == "__main__":
    for measure in (sites, knocks, crowds):
        if measure.__name__ in sys.argv or len(sys.argv) == 1:
            measure()

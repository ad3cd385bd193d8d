"""Measure which faults of a rig are refused, and that no right rig is, and write the table of docs/rig-check.md."""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from rgbdgpu import Pipeline, load_settings
from rgbdgpu.calibrate.rig.check import RigCheck
from rgbdgpu.compute import open_backend
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.simulate.rig import ColorRigSimulation, DepthRigSimulation, write_rig
from scripts.measure.footage import REAL
from scripts.measure.page import ROOT, Row, write_table

PAGE = ROOT / "docs" / "rig-check.md"
SEEDS, SPOILT = range(100, 140), 12  # No rule was chosen on these seeds. The first few get the faults.

Fault = Callable[[RigCheck, int], RigCheck]
"""Spoils the camera of that number."""


def changed(change: Callable[[Viewpoint], Viewpoint]) -> Fault:
    return lambda rig, camera: replace(rig, views=[change(v) if n == camera else v for n, v in enumerate(rig.views)])


def moved(x_m: float = 0, y_m: float = 0, turn_deg: float = 0, down_deg: float = 0) -> Fault:
    def change(view: Viewpoint) -> Viewpoint:
        own = Mount.from_matrix(view.world_from_camera)
        pose, shift_m = own.pose.replace(down_deg=own.pose.down_deg + down_deg), np.add(own.shift_m, (x_m, y_m))
        mount = Mount(pose=pose, turn_deg=own.turn_deg + turn_deg, shift_m=shift_m.tolist())
        return Viewpoint.at(view.name, view.lens, np.linalg.inv(mount.world_from_camera))

    return changed(change)


def clocked(lag_s: float = 0, rate: float = 1) -> Fault:
    def fault(rig: RigCheck, camera: int) -> RigCheck:
        def film(own: int, times_s: Sequence[float]) -> Any:
            return rig.film(own, [rate * time_s + lag_s for time_s in times_s] if own == camera else times_s)

        clips = [film(camera, rig.times_s) if own == camera else clip for own, clip in enumerate(rig.clips)]
        return replace(rig, clips=clips, film=film)

    return fault


def dealt(rig: RigCheck, order: Iterable[int]) -> RigCheck:
    views = [rig.views[own].replace(name=view.name) for view, own in zip(rig.views, order, strict=True)]
    return replace(rig, views=views)


def swapped(rig: RigCheck, camera: int) -> RigCheck:
    other = (camera + 1) % len(rig.views)
    return dealt(rig, ({camera: other, other: camera}.get(own, own) for own in range(len(rig.views))))


def zoomed(factor: float) -> Fault:
    return changed(lambda v: v.replace(lens=v.lens.replace(fx=v.lens.fx * factor, fy=v.lens.fy * factor)))


def in_other_unit(rig: RigCheck, camera: int) -> RigCheck:
    return replace(rig, views=[v.replace(translation_m=[10 * at for at in v.translation_m]) for v in rig.views])


FAULTS: dict[str, Fault] = {
    "none": lambda rig, _: rig,
    "15 cm and 2° off": moved(0.11, 0.11, 2),
    "60 cm off": moved(0.42, 0.42),
    "1.5 m off": moved(1.06, -1.06),
    "turned by 15°": moved(turn_deg=15),
    "turned by 180°": moved(turn_deg=180),
    "two swapped": swapped,
    "all shifted by one": lambda rig, _: dealt(rig, np.roll(range(len(rig.views)), 1).tolist()),
    "clock 2 s off": clocked(lag_s=2),
    "fps a fifth off": clocked(rate=0.8),
}
# A depth camera's own check finds these.
COLOR_FAULTS = {"tipped by 10°": moved(down_deg=10), "focal length x0.62": zoomed(0.62), "unit x10": in_other_unit}


def filmed(folder: Path, kind: str, seed: int) -> Path:
    dice = random.Random(seed)
    settings = load_settings().simulate.replace(
        rig=kind,
        seed=seed,
        fps=1,
        duration_s=40,
        color=False,
        cameras=dice.choice((2, 3, 3, 4)),
        people=dice.choice((2, 4, 8, 8, 20)),
        fixtures=dice.choice((0, 10, 30)),
        sensor=dice.choice(("structured_light", "time_of_flight")),
        camera=Pose(height_m=dice.uniform(2.2, 3.2), down_deg=dice.uniform(20, 45)),
    )
    if not (folder / "rig.yaml").exists():
        write_rig(
            (DepthRigSimulation if kind == "depth" else ColorRigSimulation)(settings, open_backend("auto")), folder
        )
    return folder


def opened(path: Path) -> RigCheck:
    pipeline = Pipeline(path, load_settings("calibrate.check=false", "calibrate.refine=false"))
    return cast(RigCheck, cast(Any, pipeline.front_end).check(pipeline.calibration.views))


def parts(rig: RigCheck) -> Iterator[RigCheck]:
    """Every choice of two or more of its cameras."""

    def part(chosen: Sequence[int]) -> RigCheck:
        views, clips = [rig.views[own] for own in chosen], [rig.clips[own] for own in chosen]
        return replace(rig, views=views, clips=clips, film=lambda own, times_s: rig.film(chosen[own], times_s))

    cameras = range(len(rig.views))
    return (part(chosen) for count in range(2, len(cameras) + 1) for chosen in combinations(cameras, count))


def outcomes(rigs: Iterable[RigCheck], faults: dict[str, Fault]) -> dict[str, str]:
    states: dict[str, Counter[str]] = defaultdict(Counter)
    for number, rig in enumerate(rigs):
        for name, fault in faults.items() if number < SPOILT else [("none", faults["none"])]:
            states[name][fault(rig, number % len(rig.views)).verdict().state] += 1
    return {name: f"{n['contradicted']} / {n['unverified']} / {n['verified']}" for name, n in states.items()}


def rows(work: Path) -> list[Row]:
    def simulated(kind: str) -> Iterator[RigCheck]:
        return (opened(filmed(work / f"{kind}-{seed}", kind, seed)) for seed in SEEDS)

    columns = {
        "RGB-D, simulated": outcomes(simulated("depth"), FAULTS),
        "two-kinects": outcomes([opened(REAL / "two-kinects")] * 2, FAULTS),
        "colour, simulated": outcomes(simulated("color"), FAULTS | COLOR_FAULTS),
        "terrace": outcomes(parts(opened(REAL.parent / "multiview" / "terrace")), FAULTS | COLOR_FAULTS),
    }
    return [
        {"fault": name} | {key: own.get(name, "") for key, own in columns.items()} for name in FAULTS | COLOR_FAULTS
    ]


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with TemporaryDirectory() as folder:
        write_table(PAGE, "faults", rows(Path(folder)))

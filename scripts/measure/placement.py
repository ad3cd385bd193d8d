"""Measure how well RGB-D cameras place themselves, and write the tables of docs/placement.md."""

import random
from pathlib import Path

from rgbdgpu import load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.simulate.rig import DepthRigSimulation, write_rig

_FPS, _MOST_APART_S = 5, 5.0


def filmed(work: Path, seed: int) -> Path:
    """A minute of one shop. Its rig.yaml has the true poses and clocks."""
    dice, cameras = random.Random(seed), 2 + seed % 5
    settings = load_settings().simulate.replace(
        rig="depth",
        seed=seed,
        fps=_FPS,
        duration_s=60,
        color=False,
        cameras=cameras,
        people=dice.randint(cameras + 2, 2 * cameras + 4),
        fixtures=dice.choice((10, 30)),
        sensor=dice.choice(("structured_light", "time_of_flight")),
        camera=Pose(height_m=dice.uniform(2.3, 3.0), down_deg=dice.uniform(25, 40)),
    )
    starts_s = [dice.uniform(0, _MOST_APART_S) for _ in range(cameras)]
    if not ((folder := work / f"shop-{seed}") / "rig.yaml").exists():
        starts_s = [round(start_s - min(starts_s), 3) for start_s in starts_s]
        write_rig(DepthRigSimulation(settings, open_backend("auto"), starts_s), folder)
    return folder

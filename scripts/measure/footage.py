"""The recordings that are measured: other people's real clips, read where they lie, and simulated shops."""

from pathlib import Path

import pandas as pd

from rgbdgpu import load_settings, open_recording
from rgbdgpu.compute import open_backend
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.site import save_pose
from rgbdgpu.results.truth import read_truth
from rgbdgpu.simulate import Simulation, write_recording
from scripts.measure.loop import looped
from scripts.measure.page import ROOT

REAL = ROOT.parent / "shared" / "data" / "rgbd"
CLIPS = ("lab-queue", "lab-seated", "overhead")
LOW_CLIPS = ("two-kinects/c0", "two-kinects/c1", "gym", "hall", "cafe")
"""Their cameras see little floor, so each has its pose in a fitted-site.yaml."""
# No setting was chosen on these seeds.
SHOPS = {
    "30 s, 8 people": ("seed=1001", "duration_s=30", "fps=6", "people=8", "sensor=time_of_flight"),
    "10 min, 15 people": ("seed=1000", "duration_s=600", "fps=10", "people=15"),
}


def simulated(folder: Path, *overrides: str) -> Path:
    """Filmed only if it is not there yet."""
    if not folder.exists():
        settings = load_settings(*(f"simulate.{override}" for override in overrides))
        write_recording(Simulation(settings.simulate, open_backend("auto")), folder)
    return folder


def looped_truth(source: Path, path: Path, frames: int) -> Path:
    """In each round the people are new ones."""
    truth = read_truth(source / "truth.csv")
    length, most_id = len(open_recording(source)), truth["track_id"].max()
    rounds = (
        truth.assign(frame=truth["frame"] + k * length, track_id=truth["track_id"] + k * most_id)
        for k in range(-(-frames // length))
    )
    pd.concat(rounds).query(f"frame < {frames}").to_csv(path, index=False)
    return path


def held(source: Path, folder: Path, pose: Pose | None = None) -> Path:
    """A single frame, repeated for two seconds."""
    looped(source, folder, round(2 * open_recording(source).camera.fps))
    if pose:
        save_pose(folder / "site.yaml", pose)
    return folder


def furniture_views(work: Path) -> list[Path]:
    """Those whose floor is known."""
    floors = pd.read_csv(REAL / "furniture-shop" / "floors.csv", dtype={"view": str}, index_col="view").dropna()
    poses = {view: Pose.parse(row.drop("floor_share").to_dict(), view) for view, row in floors.iterrows()}
    return [held(REAL / "furniture-shop" / str(view), work / f"furniture-{view}", pose) for view, pose in poses.items()]

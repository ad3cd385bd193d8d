"""Measure how well RGB-D cameras place themselves, and what that costs, and write the tables of docs/placement.md."""

import argparse
import math
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from rgbdgpu import Pipeline, UserError, evaluate, load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.core.placement import Placement
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.pipeline.front_end import Calibration
from rgbdgpu.results.evaluation import TrackScores
from rgbdgpu.simulate.actor import Actor
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.looks import random_look
from rgbdgpu.simulate.rig import DepthRigSimulation, write_rig
from rgbdgpu.simulate.settings import SimulateSettings
from scripts.measure.footage import REAL
from scripts.measure.page import ROOT, Row, write_table

PAGE = ROOT / "docs" / "placement.md"
SEEDS = range(100, 120)  # The rules were chosen on the seeds 0 to 9.
_FPS, _MOST_APART_S, _SHORT_S, _PATHS = 5, 5.0, 12, 6
_WRONG_M, _WRONG_DEG = 0.3, 4.0
Camera = dict[str, Any]


class Error(NamedTuple):
    position_m: float
    heading_deg: float
    offset_s: float


def shop(seed: int) -> tuple[SimulateSettings, list[float]]:
    """And when each of its cameras starts."""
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
    return settings, [round(start_s - min(starts_s), 3) for start_s in starts_s]


def filmed(
    folder: Path, settings: SimulateSettings, starts_s: Sequence[float] = (), actors: Sequence[Actor] | None = None
) -> list[Camera]:
    """Its cameras, with their true poses and clocks."""
    if not (folder / "rig.yaml").exists():
        write_rig(DepthRigSimulation(settings, open_backend("auto"), starts_s, actors), folder)
    return [own | {"recording": str(folder / own["recording"])} for own in read_yaml(folder / "rig.yaml")["cameras"]]


def unposed(work: Path, cameras: Sequence[Camera], *overrides: str) -> Pipeline:
    """Only the first camera's place and heading are stated, so that the result is in the frame of the truth."""
    listed: list[Camera] = [{"recording": own["recording"]} for own in cameras]
    listed[0]["pose"] = {key: cameras[0]["pose"][key] for key in ("x_m", "y_m", "heading_deg")}
    write_yaml(work / "unposed.rig.yaml", {"cameras": listed})
    return Pipeline(work / "unposed.rig.yaml", load_settings(*overrides))


def as_filmed(folder: Path, cameras: Sequence[Camera]) -> Pipeline:
    """With the true poses and clocks, which are neither checked nor refined."""
    pipeline = Pipeline(folder)
    mounts = [
        Mount(
            pose=Pose(**{key: pose[key] for key in Pose.model_fields}),
            turn_deg=pose["heading_deg"],
            shift_m=(pose["x_m"], pose["y_m"]),
        )
        for pose in (own["pose"] for own in cameras)
    ]
    pipeline.calibration = Calibration(mounts=tuple(mounts))
    return pipeline


def errors(found: Sequence[Placement], cameras: Sequence[Camera]) -> list[Error]:
    """Of each camera but the first."""
    return [
        Error(
            math.dist(own.mount.shift_m, (true["pose"]["x_m"], true["pose"]["y_m"])),
            abs(math.remainder(own.mount.turn_deg - true["pose"]["heading_deg"], 360)),
            abs(own.offset_s - true.get("offset_s", 0) + cameras[0].get("offset_s", 0)),
        )
        for own, true in zip(found[1:], cameras[1:], strict=True)
    ]


def scored(pipeline: Pipeline, work: Path, truth: Path) -> TrackScores:
    return evaluate(pipeline.save(work / "run", overwrite=True), truth).tracks


def shop_rows(work: Path) -> list[Row]:
    shops: list[dict[str, Any]] = []
    for seed in SEEDS:
        cameras, truth = filmed(folder := work / f"shop-{seed}", *shop(seed)), folder / "truth.csv"
        own: dict[str, Any] = {"cameras": len(cameras), "true": scored(as_filmed(folder, cameras), work, truth)}
        placed = unposed(work, cameras)
        try:
            own["placed"], found = scored(placed, work, truth), placed.calibration.placements
            own["errors"], own["doubts"] = errors(found, cameras), [each.uncertainty for each in found[1:]]
            print(
                seed,
                np.max(own["errors"], axis=0).round(3),
                *(f"{own[k].mota:.3f} {own[k].idf1:.3f}" for k in ("true", "placed")),
                flush=True,
            )
        except UserError as refusal:
            print(seed, refusal, flush=True)
        shops.append(own)
    counts = sorted({own["cameras"] for own in shops})
    return [*(_shops_row(n, [own for own in shops if own["cameras"] == n]) for n in counts), _shops_row("all", shops)]


def _shops_row(cameras: object, shops: list[dict[str, Any]]) -> Row:
    placed = [own for own in shops if "placed" in own]
    found = np.array([error for own in placed for error in own["errors"]])
    doubts = np.array([(each.position_m, each.heading_deg) for own in placed for each in own["doubts"]])
    row = {
        "cameras": cameras,
        "shops placed": f"{len(placed)} of {len(shops)}",
        "position: median, most": f"{100 * np.median(found[:, 0]):.1f}, {100 * found[:, 0].max():.1f} cm",
        "heading, most": f"{found[:, 1].max():.2f}°",
        "clock, most": f"{found[:, 2].max() * _FPS:.2f} frames",
        "within uncertainty": f"{(found[:, :2] <= doubts).all(axis=1).sum()} of {len(found)}",
    }
    for name in ("mota", "idf1"):
        true, own = (np.array([getattr(each[key], name) for each in placed]) for key in ("true", "placed"))
        row[f"{name.upper()}: true, placed, worst loss"] = (
            f"{true.mean():.3f}, {own.mean():.3f}, {max((true - own).max(), 0):.3f}"
        )
    return row


def pacing(seed: int, duration_s: float) -> list[Actor]:
    """One, two or three people go up and down one straight line through both views."""
    dice, actors = Dice(seed, "path"), []
    ends_m = (-3.0, dice.within(0.7)), (5.0, dice.within(0.7))
    for number in range(1 + seed % 3):
        script, speed_m_s = Script(random_look(dice), ends_m[0], 2.5 * number), dice(0.9, 1.3)
        while script.now_s < duration_s:
            script.walk(*ends_m[::-1], speed_m_s=speed_m_s)
        actors.append(script.actor())
    return actors


def _beginning(work: Path, camera: Camera) -> Camera:
    whole = Path(camera["recording"])
    if not (folder := work / "short" / whole.parent.name / whole.name).exists():
        (folder / "depth").mkdir(parents=True)
        for file in (whole / "camera.yaml", *sorted((whole / "depth").iterdir())[: _SHORT_S * _FPS]):
            (folder / file.relative_to(whole)).hardlink_to(file)
    return camera | {"recording": str(folder)}


def hard_cases(work: Path) -> Iterator[tuple[str, list[Camera], bool]]:
    """Each has two cameras, and tells whether their true poses are in one frame."""
    shops = [filmed(work / f"shop-{seed}", *shop(seed)) for seed in SEEDS]
    for cameras, other in zip(shops, shops[1:] + shops[:1], strict=True):
        yield f"only {_SHORT_S} s of footage", [_beginning(work, own) for own in cameras[:2]], True
        yield "cameras of two different shops", [cameras[-1], other[0]], False
        if len(cameras) > 4:
            yield "the two ends of a shop, with no overlap", [cameras[0], cameras[-1]], True
    for seed in SEEDS[:_PATHS]:
        settings = shop(seed)[0].replace(cameras=2, duration_s=30, fixtures=0)
        yield "one straight path", filmed(work / f"path-{seed}", settings, (0, 1.3), pacing(seed, 30)), True


def refusal_rows(work: Path) -> list[Row]:
    counts: dict[str, Counter[str]] = {}
    for name, cameras, is_one_shop in hard_cases(work):
        try:
            (error,) = errors(unposed(work, cameras).calibration.placements, cameras)
            is_right = is_one_shop and error.position_m < _WRONG_M and error.heading_deg < _WRONG_DEG
            outcome = "right" if is_right and error.offset_s < 1 / _FPS else "wrong"
            print(name, cameras[0]["recording"], error, flush=True)
        except UserError:
            outcome = "refused"
        counts.setdefault(name, Counter())[outcome] += 1
    return [
        {"footage": name} | {key: own[key] for key in ("refused", "right", "wrong")} for name, own in counts.items()
    ]


def real_rows(work: Path) -> list[Row]:
    folder, rows = REAL / "two-kinects", list[Row]()
    cameras = [own | {"recording": str(folder / own["recording"])} for own in read_yaml(folder / "rig.yaml")["cameras"]]
    ways = {"as published": Pipeline(folder, load_settings("calibrate.refine=false")), "placed": unposed(work, cameras)}
    for name, pipeline in ways.items():
        scores, second = scored(pipeline, work, folder / "truth.csv"), pipeline.calibration.placements[1]
        (x_m, y_m), doubt = second.mount.shift_m, second.uncertainty
        rows.append(
            {
                "second camera": name,
                "x, y, heading": f"{x_m:.2f} m, {y_m:.2f} m, {second.mount.turn_deg:.1f}°",
                "uncertainty": f"{doubt.position_m:.2f} m, {doubt.heading_deg:.1f}°" if doubt else "",
                "MOTA": scores.mota,
                "IDF1": scores.idf1,
                "id switches": scores.switches,
            }
        )
    return rows


def wandering(settings: SimulateSettings) -> list[Actor]:
    """Two people at each overlap."""
    dice, actors = Dice(settings.seed, "wandering"), []
    for one, other in pairwise(DepthRigSimulation(settings, open_backend("auto")).views):
        middle_m = float(one.position_m[0] + other.position_m[0]) / 2
        for _ in range(2):
            script = Script(random_look(dice), (middle_m + dice.within(1.5), dice.within(1.5)))
            while script.now_s < settings.duration_s:
                script.walk((middle_m + dice.within(1.5), dice.within(1.5)), speed_m_s=dice(0.7, 1.3))
            actors.append(script.actor())
    return actors


def cost_rows(work: Path) -> list[Row]:
    settings = shop(SEEDS[0])[0].replace(duration_s=30, people=0, fixtures=0, sensor="time_of_flight")
    settings = settings.model_copy(update={"cameras": 16})  # More than the command films.
    cameras, rows = filmed(work / "long", settings, (), wandering(settings)), list[Row]()
    unposed(work, cameras[:2]).save(work / "run", overwrite=True)  # Loads the code.
    for count in (2, 4, 8, 16):
        pipeline, times_s = unposed(work, cameras[:count], "threads=1"), [time.process_time()]
        found = pipeline.calibration.placements
        times_s.append(time.process_time())
        frames = pipeline.save(work / "run", overwrite=True).info.frames_read
        placing_s, tracking_s = np.diff([*times_s, time.process_time()]) / count
        rows.append(
            {
                "cameras": count,
                "floors, placing and checks, for each camera": f"{placing_s:.1f} s",
                "tracking, for each frame of each camera": f"{1000 * tracking_s / frames:.1f} ms",
                "largest error": f"{100 * max(own.position_m for own in errors(found, cameras[:count])):.0f} cm",
            }
        )
    return rows


def main() -> None:
    tables = {"shops": shop_rows, "refusals": refusal_rows, "real": real_rows, "cost": cost_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables), help="the tables to write")
    parser.add_argument("--footage", type=Path, help="a folder in which to keep the simulated footage between runs")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for name in arguments.only:
            write_table(PAGE, name, tables[name]((arguments.footage or Path(scratch)).absolute()))


if __name__ == "__main__":
    main()

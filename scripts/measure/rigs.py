"""Measure what a mesh gains the RGB-D tracker and what rough poses cost a rig, and write those tables."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rgbdgpu import Pipeline, evaluate, load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.geometry.site import read_site
from rgbdgpu.results.evaluation import TrackScores
from rgbdgpu.simulate import Simulation, write_recording
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.rig import DepthRigSimulation, write_rig
from rgbdgpu.simulate.scene import Scene
from rgbdgpu.simulate.settings import SimulateSettings
from scripts.measure.page import ROOT, Row, write_table

DOCS = ROOT / "docs"
# No setting was chosen on these seeds.
SHELF_SEEDS, RIG_SEEDS = range(1000, 1010), range(1000, 1002)
_SHOPPERS, _AISLE_M, _RACKS_M, _BEHIND_M = 6, 2.9, 3.8, 4.8
_RACK_X_M, _RACK_WIDTH_M, _ENDS_M = 0.9, 0.9, (0.0, 1.85)
_LOOKS = {"colour": (), "depth alone": ("tracker.appearance_weight=0",)}


def shelves(settings: SimulateSettings, seed: int) -> Scene:
    """Shoppers go round either end of one of two tall racks, stay behind it, and come out at either end."""
    stage = Stage(settings.replace(fps=6, seed=seed), Dice(seed, "shelves"))
    dice, actors = stage.dice, []
    for number in range(_SHOPPERS):
        side, doors = dice.choice((-1, 1)), (stage.left(_AISLE_M), stage.right(_AISLE_M))
        in_m, out_m = (side * dice.choice(_ENDS_M) for _ in range(2))
        script = Script(stage.adult(), dice.choice(doors), 3.0 * number)
        script.walk((in_m, _AISLE_M), (in_m * 1.15, _BEHIND_M), (side * (_RACK_X_M + 0.2), _BEHIND_M)).wait(dice(2, 20))
        actors.append(script.walk((out_m * 1.15, _BEHIND_M), (out_m, _AISLE_M), dice.choice(doors)).actor())
    return stage.scene(actors, [stage.rack(side * _RACK_X_M, _RACKS_M, _RACK_WIDTH_M, 2.2) for side in (-1, 1)])


def mesh_rows(work: Path, seeds: range) -> list[Row]:
    looks = {look: load_settings(*overrides) for look, overrides in _LOOKS.items()}
    scores: dict[tuple[str, str], list[TrackScores]] = {}
    for seed in seeds:
        if not (folder := work / f"shelves-{seed}").exists():
            write_recording(
                Simulation(shelves(looks["colour"].simulate, seed), open_backend("auto")), folder, mesh=True
            )
        site = read_site(folder / "true-site.yaml")
        for look, settings in looks.items():
            for name, own in (("no", site.replace(mesh=None)), ("yes", site)):
                pipeline = Pipeline(folder, settings, own, cache=work / "detections")
                run = pipeline.save(work / "run", overwrite=True)
                scores.setdefault((look, name), []).append(evaluate(run, folder / "truth.csv").tracks)
    return [{"tracked with": look, "mesh": name} | _summed(own) for (look, name), own in scores.items()]


def rig_rows(work: Path, seeds: range) -> list[Row]:
    errors = {"true": (0, 0), "15 cm, 2° off": (0.15, 2), "50 cm, 10° off": (0.5, 10)}
    ways = {"corrected": load_settings(), "as stated": load_settings("calibrate.check=false", "calibrate.refine=false")}
    scores: dict[tuple[str, str], list[TrackScores]] = {}
    for seed in seeds:
        if not (folder := work / f"rig-{seed}").exists():
            chosen = load_settings().simulate.replace(rig="depth", cameras=3, fps=6, duration_s=30, people=8, seed=seed)
            write_rig(DepthRigSimulation(chosen, open_backend("auto")), folder)
        for name, (off_m, off_deg) in errors.items():
            document = read_yaml(folder / "rig.yaml")
            document["cameras"][1]["pose"]["x_m"] += off_m
            document["cameras"][1]["pose"]["heading_deg"] -= off_deg
            write_yaml(folder / "other.rig.yaml", document)
            for way, settings in ways.items():
                run = Pipeline(folder / "other.rig.yaml", settings).save(work / "run", overwrite=True)
                scores.setdefault((name, way), []).append(evaluate(run, folder / "truth.csv").tracks)
    return [{"stated pose": name, "tracked": way} | _summed(own) for (name, way), own in scores.items()]


def _summed(scores: list[TrackScores]) -> dict[str, object]:
    return {
        "MOTA": float(np.mean([own.mota or 0 for own in scores])),
        "IDF1": float(np.mean([own.idf1 or 0 for own in scores])),
        "id switches": sum(own.switches for own in scores),
        "tracks": sum(own.found_tracks for own in scores),
        "people": sum(own.truth_tracks for own in scores),
    }


def main() -> None:
    tables = {"mesh": ("visibility.md", mesh_rows, SHELF_SEEDS), "rough": ("placement.md", rig_rows, RIG_SEEDS)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables), help="the tables to write")
    for name in parser.parse_args().only:
        page, rows, seeds = tables[name]
        with TemporaryDirectory() as work:
            write_table(DOCS / page, name, rows(Path(work), seeds))


if __name__ == "__main__":
    main()

"""How near the report on six consecutive runs comes to that on the uncut minute."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rgbdgpu import Pipeline, Run, analyze, load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.geometry.site import Line, Site
from rgbdgpu.simulate import Scene, Simulation, write_recording
from rgbdgpu.simulate.cases.script import Script
from rgbdgpu.simulate.cases.stage import Stage
from rgbdgpu.simulate.dice import Dice
from rgbdgpu.simulate.scene import random_scene
from scripts.measure.page import Row

_FILMS = (("shop", 10, 15, (15, 5)), ("shop", 11, 10, (10,)), ("shop", 12, 10, (10,)), ("till", 10, 10, (10, 5)))
"""The scene, its seed, the rate at which it is filmed, and those at which it is tracked."""
_PARTS, _PART_S = 6, 10
_QUEUE_M, _SERVICE_S = ((-0.6, 3.4), (0.2, 3.2), (1.0, 3.0)), 7.3
_ZONES_M = {"shop": ((-4, 1), (4, 1), (4, 7), (-4, 7)), "till": ((-1.2, 2), (1.5, 2), (1.5, 4.1), (-1.2, 4.1))}
_LINES_M: dict[str | int, Line] = {"across": ((-3, 3.6), (3, 3.6)), "along": ((0.6, 1), (0.6, 6))}


def rows(work: Path) -> list[Row]:
    return [row for film in _FILMS for row in _rows(work / "film", *film)]


def _rows(work: Path, kind: str, seed: int, filmed_fps: int, rates: tuple[int, ...]) -> Iterator[Row]:
    write_recording(Simulation(_scene(kind, seed, filmed_fps), open_backend("cpu")), work / "filmed")
    site = Site(zones={kind: _ZONES_M[kind]}, lines=_LINES_M)

    def tracked(name: str, fps: int, from_s: int, until_s: int) -> Run:
        folder, frames = work / str(fps) / name, slice(from_s * filmed_fps, until_s * filmed_fps, filmed_fps // fps)
        for images in ("depth", "color"):
            (folder / images).mkdir(parents=True)
            for file in sorted((work / "filmed" / images).iterdir())[frames]:
                (folder / images / file.name).hardlink_to(file)
        write_yaml(folder / "camera.yaml", dict(read_yaml(work / "filmed" / "camera.yaml")) | {"fps": fps})
        return Pipeline(folder, site=site).save(work / f"runs-{fps}" / name)

    for fps in rates:
        parts = [tracked(f"part{k}", fps, k * _PART_S, (k + 1) * _PART_S) for k in range(_PARTS)]
        groups = [[tracked("whole", fps, 0, _PARTS * _PART_S)]], [parts], [[part] for part in parts]
        uncut, joined, apart = map(_figures, groups)
        cells = {name: f"{uncut[name]}, {joined[name]} ({apart[name]})" for name in uncut}
        yield {"scene": f"{kind} {seed}", "fps": fps, **cells}
    shutil.rmtree(work)


def _figures(reports: list[list[Run]]) -> dict[str, object]:
    places = [place for runs in reports for place in analyze(runs).places]
    dwells_s = [dwell_s for place in places for dwell_s in place.visits["dwell_s"]]
    counts = {name: sum(len(getattr(place, name)) for place in places) for name in ("people", "crossings")}
    return counts | {"dwell, s": f"{sum(dwells_s) / len(dwells_s):.1f}"}


def _scene(kind: str, seed: int, fps: int) -> Scene:
    chosen = (f"seed={seed}", f"fps={fps}", f"duration_s={_PARTS * _PART_S}")
    settings = load_settings(*(f"simulate.{setting}" for setting in chosen)).simulate
    if kind == "shop":
        return random_scene(settings)
    stage, customers = Stage(settings, Dice(seed, "till")), []
    for number in range(6):
        script = Script(stage.adult(), stage.left(4.2), number * _SERVICE_S)
        for place, place_m in enumerate(_QUEUE_M):
            script.walk(place_m).wait((number + place + 1) * _SERVICE_S + 1 - place / 2 - script.now_s)
        customers.append(script.walk(stage.right(2.6)).actor())
    return replace(stage.scene(customers), duration_s=settings.duration_s)

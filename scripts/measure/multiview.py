"""Measure the tracker for colour rigs, and rewrite the tables of docs/multiview.md."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

from rgbdgpu import Pipeline, Run, evaluate, load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.core.files import read_yaml, write_yaml
from rgbdgpu.geometry.site import Site
from rgbdgpu.multiview.detector import Images, MultiviewDetector, initial_state
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.results.truth import read_truth
from rgbdgpu.simulate.rig import ColorRigSimulation, write_rig
from rgbdgpu.sources import shrink_image
from rgbdgpu.sources.rig import ColorRig
from scripts.measure.footage import REAL
from scripts.measure.page import ROOT, Row, write_tables

PAGE = ROOT / "docs" / "multiview.md"
TERRACE = REAL.parent / "multiview" / "terrace"
SEEDS = range(100, 105)  # No setting was chosen on these.
SITES = {"with the mesh": "true-site.yaml", "without": "site.yaml"}
_ROUTE = ("largest, cm", "mean lead, cm")


def terrace(work: Path) -> list[Row]:
    def row(label: str, rig: Path, site: Path | Site, seeds: int) -> Row:
        runs = [_tracked(rig, work, site, f"multiview.seed={seed}") for seed in range(seeds)]
        scores = [evaluate(run, TERRACE / "truth.csv").tracks for run in runs]
        figures = {"MOTA": [s.mota or 0 for s in scores], "IDF1": [s.idf1 or 0 for s in scores]}
        cells = {
            name: f"{v[0]:.3f}" + (f" ({min(v):.3f} to {max(v):.3f})" if seeds > 1 else "")
            for name, v in figures.items()
        }
        return {"cameras": label, **cells, "id switches": scores[0].switches, "tracks": scores[0].found_tracks}

    rows = [row("all four", TERRACE, TERRACE / "site.yaml", 5), row("all four, no site file", TERRACE, Site(), 1)]
    document = read_yaml(TERRACE / "rig.yaml")
    for label, chosen in {"0, 1 and 2": (0, 1, 2), "0 and 1": (0, 1), "0 and 2, which face each other": (0, 2)}.items():
        cameras = [{key: str(TERRACE / name) for key, name in document["cameras"][i].items()} for i in chosen]
        write_yaml(work / "some" / "rig.yaml", {"times": str(TERRACE / document["times"]), "cameras": cameras})
        rows.append(row(label, work / "some", TERRACE / "site.yaml", 1))
    return rows


def paper(work: Path) -> list[Row]:
    rows: list[Row] = []
    for label, overrides in {
        "three people": ("scene=osawa_three",),
        "a set route": ("scene=osawa_route",),
        "a shop: 4 cameras, 8 people, 60 s": ("rig=color", "cameras=4", "people=8", "duration_s=60", "fps=7"),
    }.items():
        seeds = SEEDS[:2] if "rig=color" in overrides else SEEDS
        rigs = [_filmed(work / f"{len(rows)}-{seed}", f"seed={seed}", *overrides) for seed in seeds]
        for how, site in SITES.items():
            runs = [_tracked(rig, work, rig / site) for rig in rigs]
            scores = [evaluate(run, rig / "truth.csv").tracks for run, rig in zip(runs, rigs, strict=True)]
            row: dict[str, object] = {"scene": f"{label}, {how}", "runs": len(runs)}
            row |= {name: float(np.mean([getattr(s, name.lower()) for s in scores])) for name in ("MOTA", "IDF1")}
            row["id switches"] = sum(s.switches for s in scores)
            row["mean error, cm"] = f"{100 * np.mean([s.mean_error_m for s in scores]):.2f}"
            row |= _route_errors_cm(runs, rigs) if "scene=osawa_route" in overrides else dict.fromkeys(_ROUTE, "")
            rows.append(row)
    return rows


def speed(work: Path) -> list[Row]:
    rig = _filmed(work / "three", "scene=osawa_three", "fps=30")
    rows: list[Row] = []
    frames = len(ColorRig(rig))

    def rate(task: Callable[[], object]) -> int:
        def once() -> float:
            started_s = perf_counter()
            task()
            return perf_counter() - started_s

        return round(frames / median(once() for _ in range(5)))

    for how, site in SITES.items():
        fps = rate(partial(_tracked, rig, work, rig / site, "backend=cpu"))
        rows.append({"work": f"tracking, {how}", "frames a second": fps})
    return [*rows, {"work": "only decoding, at full size", "frames a second": rate(lambda: all(ColorRig(rig)))}]


def cost(work: Path) -> list[Row]:
    return [{"people": people} | _frame_ms(people) for people in (3, 10, 20, 30)]


def _frame_ms(people: int) -> dict[str, str]:
    settings = load_settings(
        "simulate.rig=color", "simulate.cameras=8", f"simulate.people={people}", "simulate.duration_s=120"
    )
    backend, cells = open_backend("cpu", 1), {}
    film = ColorRigSimulation(settings.simulate, backend)
    samples = [film.shot(index).images for index in range(0, len(film), len(film) // 24)]
    frames = [film.shot(index).images for index in range(45)]
    for cameras in (2, 4, 8):
        layout = Layout(film.views[:cameras], film.site, None, settings.multiview.person_px)
        small: list[list[Images]] = [
            [list(map(shrink_image, images, layout.shrinks)) for images in shots] for shots in (samples, frames)
        ]
        detector = MultiviewDetector(layout, settings.multiview, backend.lane(), initial_state(layout, small[0]))
        ends_s = [(detector.detect(i, i / film.fps, images), perf_counter())[1] for i, images in enumerate(small[1])]
        cells[f"{cameras} cameras"] = f"{1000 * np.median(np.diff(ends_s[15:])):.1f}"
    return cells


def _filmed(folder: Path, *overrides: str) -> Path:
    settings = load_settings(*(f"simulate.{override}" for override in overrides))
    write_rig(ColorRigSimulation(settings.simulate, open_backend("auto")), folder)
    return folder


def _tracked(rig: Path, work: Path, site: Path | Site, *overrides: str) -> Run:
    folder = work / "runs" / str(len(list(work.glob("runs/*"))))
    return Pipeline(rig, load_settings(*overrides), site).save(folder)


def _route_errors_cm(runs: list[Run], rigs: list[Path]) -> dict[str, str]:
    """Of any track from the one person, however far: the largest, and the mean along the way."""
    errors_m = []
    for run, rig in zip(runs, rigs, strict=True):
        truth = read_truth(rig / "truth.csv").query("scored > 0")
        place = truth["x_m"].to_numpy() + 1j * truth["y_m"].to_numpy()
        both = run.tracks().merge(truth[["frame"]].assign(place=place, way=np.angle(np.gradient(place))), on="frame")
        errors_m += ((both["x_m"] + 1j * both["y_m"] - both["place"]) * np.exp(-1j * both["way"])).tolist()
    figures_m = np.abs(errors_m).max(), np.real(errors_m).mean()
    return {name: f"{100 * figure_m:.1f}" for name, figure_m in zip(_ROUTE, figures_m, strict=True)}


if __name__ == "__main__":
    write_tables(PAGE, {"terrace": terrace, "paper": paper, "speed": speed, "cost": cost}, __doc__)

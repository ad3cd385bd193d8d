"""Measure accuracy, and write the tables and the picture of docs/accuracy.md. It needs the real clips."""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from matplotlib.figure import Figure

from rgbdgpu import Pipeline, Run, evaluate, load_settings
from rgbdgpu.compute import open_backend
from rgbdgpu.results.evaluation import score_detections, score_tracks
from rgbdgpu.results.truth import read_truth
from scripts.measure.comparisons import hog_detections, losses_and_switches
from scripts.measure.footage import CLIPS, LOW_CLIPS, REAL, SHOPS, furniture_views, held, simulated
from scripts.measure.hard_cases import HARD, hard_case
from scripts.measure.page import ROOT, Row, write_table

PAGE = ROOT / "docs" / "accuracy.md"
METHODS = {"default": (), "paper": ("detector=paper", "tracker=paper")}
_TRACKERS = {
    "paper, JHCH": ("tracker=paper",),
    "paper, colour alone": ("tracker=paper", "tracker.histogram=color"),
    "paper, height alone": ("tracker=paper", "tracker.histogram=height"),
    "default": (),
    "default, no colour": ("tracker.appearance_weight=0",),
}
_MOST_HOG_FRAMES = 200
_LONG = "simulated, 10 min"


def track(recording: Path, work: Path, *overrides: str) -> Run:
    site = next(recording.glob("fitted-site.yaml"), None)
    pipeline = Pipeline(recording, load_settings(*overrides), site, cache=work / "detections")
    return pipeline.save(work / "runs" / " ".join((recording.name, *overrides)), overwrite=True)


def scores(name: str, recording: Path, method: str, work: Path) -> Row:
    run = track(recording, work, *METHODS[method])
    result = evaluate(run, recording / "truth.csv")
    tracks = result.tracks
    return {
        "recording": name,
        "method": method,
        "break-even": result.detections.break_even,
        "recall": 1 - tracks.misses / tracks.people,
        "MOTA": tracks.mota,
        "IDF1": tracks.idf1,
        "HOTA": tracks.hota,
        "error, cm": f"{100 * (tracks.mean_error_m or 0):.1f}",
        "moving + static tracks": f"{run.info.moving_tracks} + {run.info.static_tracks}",
        "true tracks": tracks.truth_tracks,
    }


def stills(method: str, work: Path) -> Row:
    with TemporaryDirectory(dir=work) as scratch:
        return _stills(method, Path(scratch))


def _stills(method: str, work: Path) -> Row:
    views = {
        "five-people (5)": [held(REAL / "five-people", work / "five-people")],
        "empty-room (0)": [held(REAL / "empty-room", work / "empty-room")],
        "furniture-shop, 12 views (0)": furniture_views(work),
    }
    runs = {name: [track(view, work, *METHODS[method]).info for view in group] for name, group in views.items()}
    return {"method": method} | {
        name: sum(i.moving_tracks + i.static_tracks for i in infos) for name, infos in runs.items()
    }


def against_hog(name: str, recording: Path, work: Path, picture: Path | None) -> Row:
    truth = read_truth(recording / "truth.csv")
    frames = truth["frame"].unique()
    truth = truth[truth["frame"].isin(frames[:: -(-len(frames) // _MOST_HOG_FRAMES)])]
    found = {method: track(recording, work, *overrides).detections() for method, overrides in METHODS.items()}
    found["HOG + depth"] = hog_detections(Pipeline(recording), truth["frame"])
    results = {method: score_detections(truth, detections) for method, detections in found.items()}
    if picture:
        figure = Figure(figsize=(4.6, 4), dpi=130, layout="constrained")
        axes = figure.add_subplot(
            xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title="A simulated shop"
        )
        for method, result in results.items():
            axes.plot(result.curve["recall"], result.curve["precision"], label=method)
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left")
        figure.savefig(picture)
    return {"recording": name} | {m: f"{r.break_even:.3f} / {r.average_precision:.3f}" for m, r in results.items()}


def by_appearance(tracker: str, recordings: dict[str, Path], work: Path) -> Row:
    def cell(truth: pd.DataFrame, tracks: pd.DataFrame) -> str:
        return "{} / {} / {:.3f}".format(*losses_and_switches(truth, tracks), score_tracks(truth, tracks).idf1)

    return {"tracker": tracker} | {
        name: cell(read_truth(path / "truth.csv"), track(path, work, *_TRACKERS[tracker]).tracks())
        for name, path in recordings.items()
    }


def tables(work: Path) -> dict[str, Callable[[], list[Row]]]:
    def shop(name: str) -> Path:
        return simulated(work / f"shop-{SHOPS[name][0].removeprefix('seed=')}", *SHOPS[name])

    def hog() -> list[Row]:
        rows = [against_hog(name, REAL / name, work, None) for name in ("lab-queue", "lab-seated")]
        return [*rows, against_hog(_LONG, shop("10 min, 15 people"), work, PAGE.with_name("precision-recall.png"))]

    def jhch() -> list[Row]:
        recordings = {"lab-queue": REAL / "lab-queue", _LONG: shop("10 min, 15 people")}
        return [by_appearance(tracker, recordings, work) for tracker in _TRACKERS]

    return {
        "real": lambda: [scores(name, REAL / name, method, work) for name in CLIPS + LOW_CLIPS for method in METHODS],
        "stills": lambda: [stills(method, work) for method in METHODS],
        "simulated": lambda: [scores(name, shop(name), method, work) for name in SHOPS for method in METHODS],
        "hard": lambda: [hard_case(name, open_backend("auto")) for name in HARD],
        "hog": hog,
        "jhch": jhch,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(tables(Path()))} (default: all)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the shops and detections there, for next time")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(tables(Path())):
        parser.error(f"there is no table {min(unknown)}")
    if not REAL.is_dir():
        parser.error(f"the real clips are not in {REAL}")
    with TemporaryDirectory() as scratch:
        for name, measure in tables(arguments.keep or Path(scratch)).items():
            if name in arguments.names or not arguments.names:
                write_table(PAGE, name, measure())


if __name__ == "__main__":
    main()

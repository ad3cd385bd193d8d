"""Measure accuracy, and write the tables and the picture of docs/accuracy.md. It needs the real clips."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from matplotlib.figure import Figure

from rgbdgpu import Pipeline, Run, evaluate, load_settings
from rgbdgpu.results.evaluation import score_detections, score_tracks
from rgbdgpu.results.truth import read_truth
from scripts.measure.comparisons import hog_detections, losses_and_switches
from scripts.measure.footage import CLIPS, REAL, SHOPS, furniture_views, held, simulated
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


def track(recording: Path, work: Path, *overrides: str) -> Run:
    pipeline = Pipeline(recording, load_settings(*overrides), cache=work / "detections")
    return pipeline.save(work / "runs" / " ".join((recording.name, *overrides)))


def scores(name: str, recording: Path, method: str, work: Path) -> Row:
    run = track(recording, work, *METHODS[method])
    result = evaluate(run, recording / "truth.csv")
    tracks = result.tracks
    return {
        "recording": name,
        "method": method,
        "break-even": result.detections.break_even,
        "MOTA": tracks.mota,
        "IDF1": tracks.idf1,
        "HOTA": tracks.hota,
        "error, cm": f"{100 * (tracks.mean_error_m or 0):.1f}",
        "moving + static tracks": f"{run.info.moving_tracks} + {run.info.static_tracks}",
        "true tracks": tracks.truth_tracks,
    }


def stills(method: str, work: Path) -> Row:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the simulated shops there, for the next time")
    keep = parser.parse_args().keep
    if not REAL.is_dir():
        parser.error(f"the real clips are not in {REAL}")
    with TemporaryDirectory() as scratch:
        work, real = Path(scratch), {name: REAL / name for name in CLIPS}
        write_table(PAGE, "real", [scores(*item, method, work) for item in real.items() for method in METHODS])
        write_table(PAGE, "stills", [stills(method, work) for method in METHODS])
        shops = {name: simulated((keep or work) / f"shop-{how[0][5:]}", *how) for name, how in SHOPS.items()}
        write_table(PAGE, "simulated", [scores(*item, method, work) for item in shops.items() for method in METHODS])
        long_shop = {"simulated, 10 min": shops["10 min, 15 people"]}
        rows = [against_hog(name, real[name], work, None) for name in ("lab-queue", "lab-seated")]
        rows += [against_hog(*item, work, PAGE.with_name("precision-recall.png")) for item in long_shop.items()]
        write_table(PAGE, "hog", rows)
        write_table(
            PAGE, "jhch", [by_appearance(t, {"lab-queue": real["lab-queue"], **long_shop}, work) for t in _TRACKERS]
        )


if __name__ == "__main__":
    main()

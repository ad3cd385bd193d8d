"""A run measured against the truth."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import replacing
from rgbdgpu.results.metrics.detections import DetectionScores, score_detections
from rgbdgpu.results.metrics.tracks import TrackScores, score_tracks
from rgbdgpu.results.run import Run
from rgbdgpu.results.truth import read_truth

__all__ = ["DetectionScores", "Evaluation", "TrackScores", "evaluate", "score_detections", "score_tracks"]


@dataclass(frozen=True)
class Evaluation:
    frames: int
    """That the truth lists. No others are scored."""
    detections: DetectionScores
    tracks: TrackScores

    def summary(self) -> str:
        detections, tracks = self.detections, self.tracks
        if not tracks.people:
            return f"truth       frames {self.frames}, nobody scored\nerrors      false alarms {tracks.false_alarms}"
        error = "none (nothing matches)" if tracks.mean_error_m is None else f"{100 * tracks.mean_error_m:.1f} cm"
        return (
            f"truth       frames {self.frames}, scored positions {tracks.people}, tracks {tracks.truth_tracks}\n"
            f"detections  break-even {detections.break_even:.3f}, "
            f"average precision {detections.average_precision:.3f}, top recall {detections.top_recall:.3f}\n"
            f"tracks      found {tracks.found_tracks}, MOTA {tracks.mota:.3f}, IDF1 {tracks.idf1:.3f}, "
            f"HOTA {tracks.hota:.3f} (DetA {tracks.det_a:.3f}, AssA {tracks.ass_a:.3f})\n"
            f"errors      misses {tracks.misses}, false alarms {tracks.false_alarms}, switches {tracks.switches}, "
            f"mean position error {error}"
        )

    def as_dict(self) -> dict[str, Any]:
        """All but the curve, ready for JSON."""
        detections = {name: value for name, value in vars(self.detections).items() if name != "curve"}
        return {"frames": self.frames, "detections": detections, "tracks": asdict(self.tracks)}

    def save_curve(self, path: str | Path) -> None:
        """Write the precision-recall curve as a table (.csv) or as a picture (.png)."""
        path = Path(path)
        suffix = path.suffix.lower()
        if suffix not in (".csv", ".png"):
            raise UserError(f"{path}: unknown kind of file for the curve; end its name with .csv or .png")
        try:
            with replacing(path) as draft:
                if suffix == ".csv":
                    self.detections.curve.to_csv(draft, index=False)
                else:
                    _plot_curve(self.detections, draft)
        except OSError as error:
            raise UserError(f"{path}: cannot be written ({error.strerror}); choose another place") from None


def evaluate(run: Run, truth_path: str | Path) -> Evaluation:
    run.require_whole()
    truth = read_truth(truth_path, run.info.frames)
    detections, tracks = run.detections(), run.tracks()
    try:
        return Evaluation(truth["frame"].nunique(), score_detections(truth, detections), score_tracks(truth, tracks))
    except UserError as error:
        raise UserError(f"{run.path}: {error}") from None


def _plot_curve(scores: DetectionScores, path: Path) -> None:
    from matplotlib.figure import Figure  # Slow to import, and seldom needed.

    figure = Figure(figsize=(5, 5), dpi=150, layout="constrained")
    axes = figure.add_subplot(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02), aspect="equal")
    axes.grid(alpha=0.3)
    axes.plot([0, 1], [0, 1], color="0.7", linestyle=":")
    if scores.break_even is not None:
        label = f"average precision {scores.average_precision:.3f}"
        axes.plot(scores.curve["recall"], scores.curve["precision"], linewidth=2, label=label)
        axes.plot(scores.break_even, scores.break_even, "o", label=f"break-even {scores.break_even:.3f}")
        axes.legend(loc="lower right")
    figure.savefig(path, format="png")

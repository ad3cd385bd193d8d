"""Measure what training gives on the real clips, and write the tables of docs/training.md."""

from pathlib import Path

from rgbdgpu import Pipeline, evaluate, load_settings
from rgbdgpu.cli import main as rgbdgpu
from scripts.measure.footage import REAL
from scripts.measure.page import ROOT, Row, write_tables

_QUEUE, _SEATED = REAL / "lab-queue", REAL / "lab-seated"
_DEFAULT, _PAPER = (), ("+experiment=paper",)
_CHOICES = {
    "plain shares": ("detector.features.rooted=false",),
    "the first bin of hue starts at red": ("detector.features.head_jhch.hue_offset_deg=0",),
}


def trained(work: Path, *words: object) -> Path:
    model = work / "model.json"
    if rgbdgpu(["train", *map(str, words), "-o", str(model), "--overwrite"]):
        raise SystemExit(1)
    return model


def scores(clip: Path, model: Path, *overrides: str) -> str:
    pipeline = Pipeline(clip, load_settings(*overrides, f"detector.model={model}"))
    result = evaluate(pipeline.save(model.with_name(clip.name), overwrite=True), clip / "truth.csv")
    return f"{result.detections.break_even:.2f} / {result.tracks.mota:.2f}"


def both_ways(work: Path, with_truth: bool, *overrides: str) -> Row:
    def cell(source: Path, target: Path) -> str:
        truth = ("--truth", source / "truth.csv") if with_truth else ()
        return scores(target, trained(work, source, *truth, *overrides, "train.shots=0"), *overrides)

    return {f"from {a.name}, on {b.name}": cell(a, b) for a, b in ((_QUEUE, _SEATED), (_SEATED, _QUEUE))}


def recorded(work: Path) -> list[Row]:
    return [
        {"method": method, "labels": labels, **both_ways(work, labels == "truth", *overrides)}
        for method, overrides in (("default", _DEFAULT), ("paper", _PAPER))
        for labels in ("truth", "its own")
    ]


def choices(work: Path) -> list[Row]:
    return [{"change": name, **both_ways(work, True, *_PAPER, *changes)} for name, changes in _CHOICES.items()]


if __name__ == "__main__":
    write_tables(ROOT / "docs" / "training.md", {"recorded": recorded, "choices": choices}, __doc__)

"""The `train` command."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from rgbdgpu.api import Pipeline
from rgbdgpu.cli.outputs import check_output
from rgbdgpu.cli.tracking import announced_backend, progress_bar
from rgbdgpu.config import Settings, load_settings
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import replacing
from rgbdgpu.core.timeline import Step
from rgbdgpu.detect import DetectorSettings
from rgbdgpu.detect.model import Model, load_model
from rgbdgpu.results.truth import read_truth
from rgbdgpu.train.marks import marks_from_tracks, marks_from_truth, spread
from rgbdgpu.train.recorded import judge, recorded_samples
from rgbdgpu.train.samples import Recorded, Samples
from rgbdgpu.train.training import train


def train_model(arguments: Namespace, settings: Settings) -> None:
    path, recordings = arguments.output, arguments.paths
    truths = arguments.truth or [None] * len(recordings)
    check_output(path, arguments.overwrite, inputs=recordings)
    if len(truths) != len(recordings):
        raise UserError("give --truth once for each recording, in their order, or not at all")
    backend = announced_backend(settings)
    with replacing(path) as draft:
        draft.touch()  # A place that cannot be written fails now, not after the training.
        labelling = _with_default_method(settings)
        own = [
            _own_samples(Pipeline(recording, labelling, arguments.site, backend), settings.detector, truth, len(truths))
            for recording, truth in zip(recordings, truths, strict=True)
        ]
        recorded = Recorded(*map(Samples.join, zip(*own, strict=True))) if own else None
        del own
        with progress_bar("train", settings.train.shots, "shots") as bar:
            trial, model = train(settings.detector, settings.train, backend, recorded, bar.update, bar.write)
        model.save(draft)
    print("trained by {solver} on {people} people and {others} others ({data})".format(**model.training))
    if recorded:
        labels = "the truth" if arguments.truth else "model-labelled, so people whom it never tracked do not count"
        _compare(load_model(settings.detector.replace(features={})), trial, recorded.last, labels)
    print(f"model: {path}; give it to 'rgbdgpu track' with --model")


def _with_default_method(settings: Settings) -> Settings:
    """The best method finds the floor and the labels, whichever is being trained."""
    default = load_settings()
    return settings.replace(detector=default.detector, tracker=default.tracker)


def _own_samples(pipeline: Pipeline, detector: DetectorSettings, truth_path: Path | None, recordings: int) -> Recorded:
    recording = pipeline.recording
    most_frames = max(pipeline.settings.train.recorded_frames // recordings, 20)
    if truth_path:
        marks = marks_from_truth(read_truth(truth_path, len(recording)), most_frames)
    else:
        with progress_bar("label", len(recording)) as bar:
            steps = _counted(pipeline.steps(), bar)
            marks = marks_from_tracks(steps, spread(np.arange(len(recording)), most_frames))
    (mount,) = pipeline.calibration.mounts
    return recorded_samples(recording, mount, pipeline.site, marks, detector, pipeline.backend)


def _counted(steps: Iterable[Step], bar: tqdm) -> Iterator[Step]:
    for step in steps:
        bar.update(len(step.found))
        yield step


def _compare(before: Model, after: Model, held_out: Samples, labels: str) -> None:
    print(f"on the last part of each recording, before it trained on that too (labels: {labels}):")
    for name, model in (("before", before), ("after", after)):
        if model.features != after.features:
            print(f"  {name:6}  not measured: that model has other features")
            continue
        verdict = judge(model, held_out)
        print(
            f"  {name:6}  break-even {verdict.break_even:.3f}, misses {verdict.misses} of {verdict.people}, "
            f"false alarms {verdict.false_alarms}"
        )

"""Liu's detector on one lane: a batch of frames in, their detections out."""

from collections.abc import Sequence

import numpy as np

from rgbdgpu.compute import Lane
from rgbdgpu.detect.candidates import Candidates
from rgbdgpu.detect.classifier import ClassifierName, make_classifier
from rgbdgpu.detect.colors import Colors
from rgbdgpu.detect.detections import Detections
from rgbdgpu.detect.ensemble import Ensemble
from rgbdgpu.detect.model import Model
from rgbdgpu.detect.room import Room
from rgbdgpu.detect.selection import Selection
from rgbdgpu.detect.settings import DetectorSettings
from rgbdgpu.detect.view import View
from rgbdgpu.sources.frame import Frame

FIRST_CROWN_CAPACITY = 256
FIRST_DETECTION_CAPACITY = 32


class Worker:
    """Call `load`, `compare` and `detect` in turn for each batch."""

    def __init__(
        self, lane: Lane, view: View, settings: DetectorSettings, model: Model, classifier: ClassifierName, frames: int
    ) -> None:
        self._lane, self._settings, self._model, self._classifier_name = lane, settings, model, classifier
        self.ensemble = Ensemble(lane, view, settings.points, frames)
        self._colors = Colors(self.ensemble)
        self._voting = lane.mirror((frames,), np.uint8)
        self._make_room_for(FIRST_CROWN_CAPACITY, FIRST_DETECTION_CAPACITY)

    def load(self, frames: Sequence[Frame]) -> None:
        self._frames = frames
        self.ensemble.upload(frames)

    def compare(self, room: Room) -> None:
        self.ensemble.sample()
        room.update(self.ensemble, self._frames, self._voting)

    def detect(self) -> list[Detections]:
        frames, color_first = self._frames, self._settings.features.head_jhch is not None
        self.ensemble.index()
        colored = color_first and self._colors.upload(frames, [True] * len(frames))
        self._score_all()
        if not color_first:
            colored = self._colors.upload(frames, self._selection.worth_color())
        if colored:
            self._selection.describe(self._colors)
        self._lane.wait()
        return self._selection.read(frames, colored)

    def _score_all(self) -> None:
        """A buffer that overflows grows, and the batch is scored again: nobody is dropped."""
        rows = slice(self.ensemble.frames)
        while True:
            candidates, selection = self._candidates, self._selection
            candidates.find()
            candidates.describe(self._colors)
            selection.select(self._classifier.score())
            self._lane.download(candidates.crown_count, rows)
            self._lane.wait()
            crowns, detections = int(candidates.crown_count.host[rows].max()), int(selection.count.host[rows].max())
            if crowns <= candidates.capacity and detections <= selection.capacity:
                return
            self._make_room_for(_grown(candidates.capacity, crowns), _grown(selection.capacity, detections))

    def _make_room_for(self, crowns: int, detections: int) -> None:
        self._candidates = Candidates(self.ensemble, self._settings.crowns, self._settings.features, crowns)
        self._classifier = make_classifier(self._classifier_name, self._candidates, self._model)
        self._selection = Selection(self._candidates, self._settings, detections)


def _grown(capacity: int, needed: int) -> int:
    return capacity if needed <= capacity else needed * 3 // 2

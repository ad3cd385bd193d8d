"""From scored candidates to detections with appearance: all that is read back from the device."""

from collections.abc import Sequence

import numpy as np

from rgbdgpu.compute import DeviceArray
from rgbdgpu.compute.kernel import struct_dtype
from rgbdgpu.detect.candidates import Candidates
from rgbdgpu.detect.colors import Colors
from rgbdgpu.detect.detections import Detections
from rgbdgpu.detect.settings import BODY_SHADES, DetectorSettings, mm
from rgbdgpu.sources.frame import Frame

DETECTION = struct_dtype("ensemble.cuh", "Detection")
_TOP_WEIGHT = 1024


class Selection:
    """Room for `capacity` detections a frame. `count` tells when that was too little."""

    def __init__(self, candidates: Candidates, settings: DetectorSettings, capacity: int) -> None:
        self._candidates, self._settings, self.capacity = candidates, settings, capacity
        self._ensemble = candidates.ensemble
        lane, frames, body = self._ensemble.lane, self._ensemble.batch_frames, settings.appearance
        self._kept = lane.empty((frames, candidates.capacity), np.uint8)
        self._detections = lane.mirror((frames, capacity), DETECTION)
        self.count = lane.mirror((frames,), np.int32)
        self._appearances = lane.mirror((frames, capacity, body.layers, BODY_SHADES), np.float32)
        below_top_m = np.arange(mm(body.max_height_m) - mm(body.min_height_m))[::-1] / 1000
        self._weights = lane.array(np.rint(_TOP_WEIGHT * np.exp(-body.alpha_per_m * below_top_m)).astype(np.int32))

    def select(self, scores: DeviceArray) -> None:
        ensemble, candidates = self._ensemble, self._candidates
        ensemble.launch(
            "select_detections",
            blocks=1,
            heads=candidates.heads.device,
            head_count=candidates.head_count.device,
            scores=scores,
            head_capacity=candidates.capacity,
            capacity=self.capacity,
            moved_bonus=self._settings.room.bonus,
            min_score=self._settings.min_score,
            radius_mm=mm(self._settings.min_separation_m),
            kept=self._kept,
            detections=self._detections.device,
            detection_count=self.count.device,
        )
        for mirror in (self._detections, self.count):
            ensemble.lane.download(mirror, slice(ensemble.frames))

    def worth_color(self) -> list[bool]:
        """Which frames hold somebody."""
        frames = self._ensemble.frames
        best = self._detections.host["score"][:frames, 0]
        return list((self.count.host[:frames] > 0) & (best >= self._settings.appearance.min_score))

    def describe(self, colors: Colors) -> None:
        ensemble, body = self._ensemble, self._settings.appearance
        ensemble.launch(
            "body_jhch",
            blocks=16,
            detections=self._detections.device,
            detection_count=self.count.device,
            **ensemble.arguments,
            **colors.arguments,
            weights=self._weights,
            capacity=self.capacity,
            min_score=body.min_score,
            radius_mm=mm(body.radius_m),
            low_mm=mm(body.min_height_m),
            high_mm=mm(body.max_height_m),
            layers=body.layers,
            black_value=body.black_value,
            grey_saturation=body.grey_saturation,
            appearances=self._appearances.device,
        )
        ensemble.lane.download(self._appearances, slice(ensemble.frames))

    def read(self, frames: Sequence[Frame], described: bool) -> list[Detections]:
        counts = self.count.host[: len(frames)].tolist()
        found = self._detections.host[: len(frames), : max(counts)]
        places_m = np.stack([found["head"][name] for name in ("x_mm", "y_mm", "top_mm")], axis=-1) / 1000
        results = []
        for row, (frame, count) in enumerate(zip(frames, counts, strict=True)):
            looks = self._appearances.host[row, :count]
            results.append(
                Detections(
                    frame=frame.index,
                    time_s=frame.time_s,
                    xy_m=places_m[row, :count, :2],
                    height_m=places_m[row, :count, 2],
                    score=found["score"][row, :count].astype(float),
                    appearance=looks.copy() if described and looks.any() else None,
                )
            )
        return results

"""Liu's detector, step by step, on a batch of frames. `kernels/ensemble.cuh` describes what the steps pass on."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rgbdgpu.compute import DeviceArray, Lane
from rgbdgpu.compute.cuml_svm import CumlScorer
from rgbdgpu.compute.kernel import struct_dtype
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.schema import Schema
from rgbdgpu.detect.model import Model
from rgbdgpu.detect.network import Network
from rgbdgpu.detect.settings import BODY_SHADES, ClassifierName, DetectorSettings, mm
from rgbdgpu.detect.view import View

POINT, RANK, LAYERING = (struct_dtype("ensemble.cuh", name) for name in ("PackedPoint", "Rank", "Layering"))
CROWN, HEAD, DETECTION = (struct_dtype("ensemble.cuh", name) for name in ("Crown", "Head", "Detection"))
LAYERS = 32  # as in kernels/ensemble.cuh
BLOCKS = 64
"""How many blocks a GPU gives one frame's samples, rows or candidates."""
_TOP_WEIGHT = 1024

Arguments = dict[str, Any]
"""Of a kernel, by name."""


class Setup(NamedTuple):
    """All that is fixed for one camera in one pose."""

    view: View
    settings: DetectorSettings
    model: Model
    classifier: ClassifierName


class Batch(NamedTuple):
    """Frames whose depth has been sampled and compared with the background model."""

    frames: int
    samples_mm: DeviceArray
    moved: DeviceArray
    color: Callable[[int], np.ndarray | None]
    """Decodes the colour of the frame in that row."""
    color_due: list[bool]
    """The frames in which people's appearance is wanted."""


class Heads(NamedTuple):
    """One frame's, best first."""

    records: bytes
    """Of the type `DETECTION`."""
    appearance: np.ndarray | None


class Capacity(NamedTuple):
    """How many a frame's buffers hold."""

    crowns: int
    heads: int


class Overflow(Exception):
    """A batch holds more than the buffers do. It must be detected again with `needed`, so that nobody is dropped."""

    def __init__(self, needed: Capacity) -> None:
        self.needed = needed


class Workspace:
    """One lane's buffers, for batches of up to `frames`. Each step gives what later kernels need to read its result."""

    def __init__(self, lane: Lane, setup: Setup, frames: int, capacity: Capacity) -> None:
        view, settings, model, classifier = setup
        self._lane, self._view, self._settings, self._bias = lane, view, settings, model.bias
        self.capacity, self._features, weights = capacity, model.features, np.array(model.weights, np.float32)
        each_sample, each_crown, body = (frames, view.samples), (frames, capacity.crowns), settings.appearance
        self._points, self._ranks = lane.empty(each_sample, POINT), lane.empty(each_sample, RANK)
        self._counts, self.cell_start = (lane.empty((frames, view.cell_count + 1), np.int32) for _ in range(2))
        self.sorted = lane.empty(each_sample, POINT)
        self.tops, self.occupied = (lane.empty((frames, view.cell_count), np.int32) for _ in range(2))
        low_mm = mm(settings.crowns.min_height_m)
        span_mm = max(mm(settings.points.max_height_m) - low_mm, 100) + 1
        self._layering = lane.array(np.array([(low_mm, (LAYERS << 16) // span_mm)], LAYERING))
        self._headroom = min(max(round(LAYERS * mm(settings.crowns.headroom_m) / span_mm), 1), LAYERS)
        self._crowns, self._crown_count = lane.empty(each_crown, CROWN), lane.mirror((frames,), np.int32)
        self.candidates, self.candidate_count = lane.mirror(each_crown, HEAD), lane.mirror((frames,), np.int32)
        self._histograms = lane.empty((*each_crown, model.features.length), np.float32)
        self._scores, self._kept = lane.empty(each_crown, np.float32), lane.empty(each_crown, np.uint8)
        self._heads, self._head_count = (
            lane.mirror((frames, capacity.heads), DETECTION),
            lane.mirror((frames,), np.int32),
        )
        self._bgr, self._image = lane.mirror((frames, *view.color_shape), np.uint8), lane.mirror((frames,), np.int32)
        self._appearances = lane.mirror((frames, capacity.heads, body.layers, BODY_SHADES), np.float32)
        below_top_m = np.arange(mm(body.max_height_m) - mm(body.min_height_m))[::-1] / 1000
        self._by_height = lane.array(np.rint(_TOP_WEIGHT * np.exp(-body.alpha_per_m * below_top_m)).astype(np.int32))
        self._weights = lane.array(weights)
        self._feature_shape = (*each_crown, len(model.weights))
        self._cuml = CumlScorer(lane, weights, model.bias) if classifier == "cuml" else None
        self._mapped = lane.empty(self._feature_shape, np.float32) if self._cuml else None
        self._network = model.network and _on_device(model.network, lane)

    def detect_heads(self, batch: Batch) -> list[Heads]:
        pei = self.point_ensemble_image(batch)
        crowns = self.find_crowns(pei)
        histograms = self.describe(pei, crowns)
        scores = self.rescore(histograms, self.classify(histograms))
        heads = self.suppress_non_maxima(crowns, scores)
        return self.add_appearance(pei, heads)

    def point_ensemble_image(self, batch: Batch) -> Arguments:
        """The batch's points, sorted by the floor cell below them. The steps that follow work on this batch."""
        self._batch, view, band = batch, self._view, self._settings.points
        cloud = {"points": self._points, "ranks": self._ranks, "samples": view.samples}
        self._launch("clear", words=view.cell_count + 1, counters=self._counts)
        self._launch("clear", words=view.cell_count, counters=self.tops)
        self._launch("clear", words=view.cell_count, counters=self.occupied)
        self._launch(
            "backproject",
            samples_mm=batch.samples_mm,
            moved=batch.moved,
            rays=view.rays,
            floor_grid=view.grid,
            height_layers=self._layering,
            camera_height_mm=view.camera_height_mm,
            low_mm=mm(band.min_height_m),
            high_mm=mm(band.max_height_m),
            **cloud,
            counts=self._counts,
            tops=self.tops,
            occupied=self.occupied,
        )
        self._launch(
            "scan_cells", blocks=16, counts=self._counts, length=view.cell_count + 1, cell_start=self.cell_start
        )
        self._launch("sort_points", **cloud, cell_count=view.cell_count, cell_start=self.cell_start, sorted=self.sorted)
        return {"sorted": self.sorted, "cell_start": self.cell_start, "floor_grid": view.grid, "samples": view.samples}

    def find_crowns(self, pei: Arguments) -> Arguments:
        """The locally highest points, each with the middle of the head that it may belong to."""
        settings, head, capacity = self._settings.crowns, self._features.head, self.capacity.crowns
        crowns = {"crowns": self._crowns, "crown_count": self._crown_count.device}
        candidates = {"heads": self.candidates.device, "head_count": self.candidate_count.device, "capacity": capacity}
        self._launch("clear", blocks=1, words=1, counters=self._crown_count.device)
        self._launch("clear", blocks=1, words=1, counters=self.candidate_count.device)
        self._launch(
            "find_crowns",
            tops=self.tops,
            occupied=self.occupied,
            **pei,
            height_layers=self._layering,
            radius_mm=mm(settings.radius_m),
            radius_per_mm=settings.radius_per_m,
            headroom=self._headroom,
            high_mm=mm(settings.max_height_m),
            capacity=capacity,
            **crowns,
        )
        self._launch(
            "locate_heads",
            **crowns,
            **pei,
            camera_height_mm=self._view.camera_height_mm,
            radius_mm=mm(head.radius_m),
            drop_mm=mm(head.drop_m),
            min_area_mm2=100 * settings.min_area_cm2,
            centred=head.centred,
            hidden_mm=mm(head.hidden_m),
            **candidates,
        )
        return candidates

    def describe(self, pei: Arguments, crowns: Arguments) -> Arguments:
        """The histograms round each crown, end to end."""
        features, view, offset = self._features, self._view, 0
        target = {**crowns, "histograms": self._histograms, "length": self._histograms.shape[-1]}

        def append(kernel: str, length: int, /, **arguments: Any) -> None:
            nonlocal offset
            self._launch(kernel, **target, offset=offset, **arguments)
            offset += length

        if hohd := features.hohd:
            append("hohd", hohd.length, tops=self.tops, floor_grid=view.grid, **_in_mm(hohd))
        if jhch := features.head_jhch:
            append("head_jhch", jhch.length, **pei, **self._colors([True] * self._batch.frames), **_in_mm(jhch))
        if shape := features.shape:
            append("shape_histogram", shape.length, **pei, **_in_mm(shape))
        if outline := features.outline:
            depth = {"samples_mm": self._batch.samples_mm, "to_samples": view.to_samples}
            append("outline_histogram", outline.length, **depth, **_in_mm(outline))
        if place := features.place:
            append("place_histogram", place.length, camera_height_mm=view.camera_height_mm, **_in_mm(place))
        self._described = {**target, "views": features.views, "rooted": features.rooted}
        return self._described

    def classify(self, histograms: Arguments) -> DeviceArray:
        """The linear SVM's decision value for each crown."""
        if self._cuml and self._mapped is not None:
            self._launch("feature_map", **histograms, features=self._mapped)
            return self._cuml.decision_function(self._mapped[: self._batch.frames].reshape(-1, self._feature_shape[-1]))
        self._launch("svm_score", **histograms, weights=self._weights, bias=self._bias, scores=self._scores)
        return self._scores

    def rescore(self, histograms: Arguments, scores: DeviceArray) -> DeviceArray:
        """If the model has a network, that looks again at the crowns that the SVM nearly takes, or better."""
        if self._network:
            self._launch("network_score", **histograms, **self._network, scores=scores)
        return scores

    def suppress_non_maxima(self, crowns: Arguments, scores: DeviceArray) -> list[np.ndarray]:
        """Each frame's heads, on the host: the crowns that score well enough, and best among their neighbours."""
        settings, rows = self._settings, slice(self._batch.frames)
        self._launch(
            "select_detections",
            blocks=1,
            heads=crowns["heads"],
            head_count=crowns["head_count"],
            scores=scores,
            head_capacity=self.capacity.crowns,
            capacity=self.capacity.heads,
            moved_bonus=settings.room.bonus,
            min_score=settings.min_score,
            radius_mm=mm(settings.min_separation_m),
            kept=self._kept,
            detections=self._heads.device,
            detection_count=self._head_count.device,
        )
        for mirror in (self._crown_count, self._head_count, self._heads):
            self._lane.download(mirror, rows)
        self._lane.wait()
        counts = self._head_count.host[rows].tolist()
        needed = Capacity(max(self._crown_count.host[rows].tolist()), max(counts))
        if needed.crowns > self.capacity.crowns or needed.heads > self.capacity.heads:
            raise Overflow(needed)
        return [self._heads.host[row, :count] for row, count in enumerate(counts)]

    def add_appearance(self, pei: Arguments, heads: list[np.ndarray]) -> list[Heads]:
        """Each body's colours, in the frames where they are due and somebody is there."""
        body = self._settings.appearance
        wanted = [
            due and len(own) > 0 and own["score"][0] >= body.min_score
            for due, own in zip(self._batch.color_due, heads, strict=True)
        ]
        if any(wanted):
            self._launch(
                "body_jhch",
                blocks=16,
                detections=self._heads.device,
                detection_count=self._head_count.device,
                **pei,
                **(self._color_arguments if self._features.head_jhch else self._colors(wanted)),
                weights=self._by_height,
                capacity=self.capacity.heads,
                min_score=body.min_score,
                radius_mm=mm(body.radius_m),
                low_mm=mm(body.min_height_m),
                high_mm=mm(body.max_height_m),
                layers=body.layers,
                taper_per_mm=1 / mm(body.half_width_m) if body.half_width_m else 0.0,
                opponent=body.shades == "opponent",
                black_value=body.black_value,
                grey_saturation=body.grey_saturation,
                appearances=self._appearances.device,
            )
            self._lane.download(self._appearances, slice(len(heads)))
            self._lane.wait()
        return [
            Heads(own.tobytes(), self._appearances.host[row, : len(own)].copy() if wanted[row] else None)
            for row, own in enumerate(heads)
        ]

    def read_candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """After `detect_heads` on one frame: every crown's `HEAD`, and the features that the SVM was given for it."""
        features = self._lane.mirror(self._feature_shape, np.float32)
        self._launch("feature_map", **self._described, features=features.device)
        for mirror in (self.candidates, self.candidate_count, features):
            self._lane.download(mirror, slice(1))
        self._lane.wait()
        order = np.argsort(self.candidates.host["crown"][0, : self.candidate_count.host[0]])
        return self.candidates.host[0, order], features.host[0, order]

    def _colors(self, wanted: list[bool]) -> Arguments:
        """Decode these frames' colour, and copy it to the device in one piece."""
        images, count = self._bgr.host, 0
        self._image.host[:] = -1
        for row in (row for row, is_wanted in enumerate(wanted) if is_wanted):
            if (image := self._batch.color(row)) is None:
                continue
            if image.shape != images.shape[1:] or image.dtype != np.uint8:
                raise UserError(
                    f"a frame's colour is {image.dtype} {image.shape}, "
                    f"but load_color({self._view.color_shrink}) must give uint8 {self._view.color_shape}"
                )
            images[count], self._image.host[row], count = image, count, count + 1
        if count:
            self._lane.upload(self._bgr, slice(count))
        self._lane.upload(self._image, slice(len(wanted)))
        return self._color_arguments

    @property
    def _color_arguments(self) -> Arguments:
        return {"bgr": self._bgr.device, "image": self._image.device, "to_color": self._view.to_color}

    def _launch(self, kernel: str, blocks: int = BLOCKS, **arguments: Any) -> None:
        self._lane.launch(kernel, self._batch.frames, blocks, **arguments)


def _on_device(network: Network, lane: Lane) -> Arguments:
    sizes = {"first_units": len(network.first_scales), "second_units": len(network.second_biases)}
    return {**dict(network), **sizes, **{name: lane.array(values) for name, values in network.arrays().items()}}


@lru_cache(maxsize=32)
def _in_mm(histogram: Schema) -> Arguments:
    """A histogram's settings as its kernel takes them."""
    return dict((f"{name}m", mm(value)) if name.endswith("_m") else (name, value) for name, value in histogram)

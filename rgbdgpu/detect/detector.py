"""The scheduler beside Liu's detector: it deals blocks of frames to the backend's lanes, and grows their buffers."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from queue import Empty, SimpleQueue
from threading import Event

import numpy as np

from rgbdgpu.compute import Backend
from rgbdgpu.core.blocks import DetectionBlock, FrameBlock, starts
from rgbdgpu.core.frames import Detections, Frame
from rgbdgpu.core.parallel import Pending, Pool, chunks
from rgbdgpu.detect.background import BackgroundModel, BackgroundState
from rgbdgpu.detect.liu import BLOCKS, DETECTION, Batch, Capacity, Heads, Overflow, Setup, Workspace
from rgbdgpu.detect.model import Model, load_model
from rgbdgpu.detect.settings import BODY_SHADES, ClassifierName, DetectorSettings, mm
from rgbdgpu.detect.view import make_view
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap

FIRST_CAPACITY = Capacity(crowns=256, heads=32)
_MOST_SAMPLES_A_BATCH = 4_000_000  # With this, a lane's buffers take about 250 MB.


@dataclass(frozen=True)
class DetectorState:
    background: BackgroundState
    color_s: float | None
    """The time of the last frame in which colour was due."""


class Detector:
    """For one camera's frames, in order of time. Heads are placed on the floor below the camera.

    Results depend on neither the backend, nor the number of lanes, nor how the frames are cut into blocks.
    """

    def __init__(
        self,
        camera: Camera,
        pose: Pose,
        settings: DetectorSettings,
        backend: Backend,
        classifier: ClassifierName = "kernel",
        state: DetectorState | None = None,
        model: Model | None = None,
        pool: Pool | None = None,
    ) -> None:
        """`model` takes the place of the one that the settings name. Several detectors may share one `pool`."""
        self._camera, self._pose, self._settings, self._backend = camera, pose, settings, backend
        self._pool, model, lane = pool or Pool(backend.lanes), model or load_model(settings), backend.lane()
        view = make_view(camera, pose, settings.points, model.features.cell_m, lane)
        self._background = BackgroundModel(lane, view.samples, settings.room, state.background if state else None)
        self._new_worker = partial(_Worker, backend, Setup(view, settings, model, classifier))
        self._color_s = state.color_s if state else None
        self._turn = Event()
        self._turn.set()
        self._idle: SimpleQueue[_Worker] = SimpleQueue()

    def detect(self, frames: Iterable[Frame]) -> Iterator[Detections]:
        """Frame by frame. Each result knows where the camera can see heads, which tells a tracker who has left."""
        camera, backend = self._camera, self._backend
        view = Viewpoint.at("", camera.depth, self._pose.camera_from_world)
        visibility = VisibilityMap(views=(view,), max_depth_m=self._settings.points.max_depth_m)
        blocks = (
            FrameBlock.of(some, camera.depth.shape, 1 / camera.fps, backend.host_array)
            for some in chunks(frames, backend.block_frames)
        )
        found = self._pool.results(map(self.submit, blocks))
        return chain.from_iterable(replace(block, visibility=visibility) for block in found)

    def submit(self, frames: FrameBlock) -> Pending[DetectionBlock]:
        """Start on the next block, which is not empty."""
        own_turn, self._turn = self._turn, Event()
        return self._pool.submit(self._detect_block, frames, self._color_due(frames), own_turn, self._turn)

    def state(self) -> DetectorState:
        """With no block under way: all that a new detector needs to carry on exactly as this one would."""
        return DetectorState(self._background.state(), self._color_s)

    def candidates(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """For training: each crown's x, y and top in metres (n, 3), and its features (n, m), in a fixed order."""
        block = FrameBlock.of([frame], self._camera.depth.shape, 1 / self._camera.fps, self._backend.host_array)
        worker = self._worker()
        worker.sample(block)
        worker.compare(block, self._background)
        worker.detect(block, [False])
        heads, features = worker.workspace.read_candidates()
        self._idle.put(worker)
        return _places_m(heads), features

    def _worker(self) -> "_Worker":
        try:
            return self._idle.get_nowait()
        except Empty:
            return self._new_worker()

    def _color_due(self, frames: FrameBlock) -> list[bool]:
        """In the frame nearest to one interval after the last. A live camera's time starts anew with each run."""
        wait_s, due = self._settings.appearance.interval_s - frames.period_s / 2, []
        for time_s in frames.time_s.tolist():
            due.append(self._color_s is None or abs(time_s - self._color_s) > wait_s)
            self._color_s = time_s if due[-1] else self._color_s
        return due

    def _detect_block(self, frames: FrameBlock, due: list[bool], own_turn: Event, next_turn: Event) -> DetectionBlock:
        """The turns pass the background model from the block before to the block after."""
        try:
            worker = self._worker()
            worker.sample(frames)
            own_turn.wait()
            worker.compare(frames, self._background)
        finally:
            next_turn.set()
        heads = worker.detect(frames, due)
        self._idle.put(worker)
        return self._as_block(frames, heads)

    def _as_block(self, frames: FrameBlock, heads: list[Heads]) -> DetectionBlock:
        records = np.frombuffer(b"".join(own.records for own in heads), DETECTION)
        counts = [len(own.records) // DETECTION.itemsize for own in heads]
        no_looks = np.zeros((0, self._settings.appearance.layers, BODY_SHADES), np.float32)
        looks = np.concatenate([no_looks, *(own.appearance for own in heads if own.appearance is not None)])
        seen = looks.any(axis=(1, 2))
        described = np.flatnonzero(np.repeat([own.appearance is not None for own in heads], counts))[seen]
        appearance_row = np.full(len(records), -1)
        appearance_row[described] = np.arange(len(described))
        places_m = _places_m(records["head"])
        return DetectionBlock(
            frame=frames.frame,
            time_s=frames.time_s,
            start=starts(counts),
            xy_m=places_m[:, :2].copy(),
            height_m=places_m[:, 2].copy(),
            score=records["score"].astype(float),
            appearance_row=appearance_row,
            appearance=looks[seen],
        )


class _Worker:
    """One lane. It samples a whole block at once, and detects in batches that suit the processor's caches."""

    def __init__(self, backend: Backend, setup: Setup) -> None:
        self._lane, self._setup, self._capacity, self._most_frames = backend.lane(), setup, FIRST_CAPACITY, 0
        self._largest_batch = min(backend.batch_frames, _MOST_SAMPLES_A_BATCH // setup.view.samples)

    def _make_room_for(self, count: int) -> None:
        lane, size = self._lane, min(self._largest_batch, count)
        self._batch_frames, self.workspace = size, Workspace(lane, self._setup, size, self._capacity)
        self._most_frames = size * math.ceil(count / size)
        shape = (self._most_frames, self._setup.view.samples)
        self._samples_mm, self._moved = lane.empty(shape, np.uint16), lane.empty(shape, np.uint8)
        self._voting = lane.mirror(shape[:1], np.uint8)
        batches = (slice(first, first + size) for first in range(0, self._most_frames, size))
        self._batches = [(self._samples_mm[rows], self._moved[rows]) for rows in batches]

    def sample(self, frames: FrameBlock) -> None:
        view, points = self._setup.view, self._setup.settings.points
        if len(frames) > self._most_frames:
            self._make_room_for(len(frames))
        self._lane.launch(
            "sample_depth",
            len(frames),
            BLOCKS,
            depth=self._lane.send(frames.depth.view(np.uint16)),
            swapped=not frames.depth.dtype.isnative,
            width=view.camera.depth.width,
            height=view.camera.depth.height,
            stride=view.stride,
            columns=view.sample_columns,
            rows=view.sample_rows,
            mm_per_unit=1000 * view.camera.depth.unit_m,
            max_depth_mm=mm(points.max_depth_m),
            max_step=points.max_step,
            samples_mm=self._samples_mm,
        )

    def compare(self, frames: FrameBlock, background: BackgroundModel) -> None:
        background.update(self._lane, frames.time_s, self._samples_mm, self._voting, self._moved)

    def detect(self, frames: FrameBlock, color_due: list[bool]) -> list[Heads]:
        heads: list[Heads] = []
        size, shrink = self._batch_frames, self._setup.view.color_shrink
        while (first := len(heads)) < len(frames):
            due = color_due[first : first + size]
            batch = Batch(len(due), *self._batches[first // size], lambda row: frames.color(first + row, shrink), due)
            try:
                heads += self.workspace.detect_heads(batch)
            except Overflow as overflow:
                self._capacity = Capacity(*map(_grown, self._capacity, overflow.needed))
                self.workspace = Workspace(self._lane, self._setup, size, self._capacity)
        return heads


def _grown(capacity: int, needed: int) -> int:
    return capacity if needed <= capacity else needed * 3 // 2


def _places_m(heads: np.ndarray) -> np.ndarray:
    return np.column_stack([heads["x_mm"], heads["y_mm"], heads["top_mm"]]) / 1000

"""The detector: it deals batches of frames to the backend's lanes and gives their detections in order."""

from collections.abc import Iterable, Iterator
from itertools import chain
from queue import Empty, SimpleQueue
from threading import Event

from rgbdgpu.compute import Backend
from rgbdgpu.detect.classifier import ClassifierName
from rgbdgpu.detect.detections import Detections
from rgbdgpu.detect.model import load_model
from rgbdgpu.detect.room import Room, RoomMemory
from rgbdgpu.detect.settings import DetectorSettings
from rgbdgpu.detect.view import make_view
from rgbdgpu.detect.worker import Worker
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.pose import Pose
from rgbdgpu.parallel import chunks, ordered_map
from rgbdgpu.sources.frame import Frame

_Batch = tuple[list[Frame], Event, Event]


class Detector:
    """For one camera's frames, in order of time: it remembers the room from one call to the next.

    Results depend on neither the backend, nor the number of lanes, nor how the frames are batched.
    """

    def __init__(
        self,
        camera: Camera,
        pose: Pose,
        settings: DetectorSettings,
        backend: Backend,
        classifier: ClassifierName = "kernel",
        room: RoomMemory | None = None,
    ) -> None:
        self._model = load_model(settings)
        self._backend, self._settings, self._classifier = backend, settings, classifier
        lane = backend.lane()
        self._view = make_view(camera, pose, settings, lane)
        self._room = Room(lane, self._view, settings.room, room)
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        self._idle.put(self._new_worker())

    def detect(self, frames: Iterable[Frame]) -> Iterator[Detections]:
        return chain.from_iterable(ordered_map(self._detect_batch, self._batches(frames), self._backend.lanes))

    def room(self) -> RoomMemory:
        """Between calls of `detect`: all that a new detector needs to carry on exactly as this one would."""
        return self._room.memory()

    def _batches(self, frames: Iterable[Frame]) -> Iterator[_Batch]:
        """Each with the events that pass the room from the batch before it to the batch after."""
        turn = Event()
        turn.set()
        for batch in chunks(frames, self._backend.batch_frames):
            yield batch, turn, (turn := Event())

    def _detect_batch(self, batch: _Batch) -> list[Detections]:
        frames, own_turn, next_turn = batch
        try:
            worker = self._take_worker()
            worker.load(frames)
            own_turn.wait()
            worker.compare(self._room)
        finally:
            next_turn.set()
        detections = worker.detect()
        self._idle.put(worker)
        return detections

    def _take_worker(self) -> Worker:
        try:
            return self._idle.get_nowait()
        except Empty:
            return self._new_worker()

    def _new_worker(self) -> Worker:
        backend = self._backend
        return Worker(backend.lane(), self._view, self._settings, self._model, self._classifier, backend.batch_frames)

"""A station's events in, tracked frames out."""

from rgbdgpu.detect import Detections
from rgbdgpu.pipeline.checkpoint import Checkpoint
from rgbdgpu.pipeline.observer import Event, Station
from rgbdgpu.results.run import Move
from rgbdgpu.track import TrackedFrame, TrackerSettings, make_tracker


class Tracking:
    """A tracker that knows what the cameras see, as they move."""

    def __init__(self, station: Station, settings: TrackerSettings, start: Checkpoint) -> None:
        self._station, self._moves = station, start.pause.moves
        self._sight = station.sight(self._moves)
        settings = settings.for_silhouettes() if station.coarse and settings.method == "default" else settings
        self.tracker = make_tracker(settings, lambda xy_m, height_m: self._sight(xy_m, height_m), start.tracker)

    def take(self, event: Event) -> list[TrackedFrame]:
        """The frames that are now final."""
        if isinstance(event, Detections):
            return self.tracker.update(event)
        if isinstance(event, Move):
            self._moves = (*self._moves, event)
            self._sight = self._station.sight(self._moves)
            return []
        return self.tracker.finish() if event.final else []

"""One camera or a rig's, any of which may stall or be unplugged, as one unbroken feed."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Frame, no_color
from rgbdgpu.core.gaps import Gap, GapKind
from rgbdgpu.live.clock import Synchroniser, Tick
from rgbdgpu.live.connection import Connection
from rgbdgpu.live.device import Capture, Device, is_wanted
from rgbdgpu.live.feed import Arrival, Note, noting_damage
from rgbdgpu.live.film import RigFile
from rgbdgpu.live.k4a import K4aDevice
from rgbdgpu.live.realsense import RealSenseDevice
from rgbdgpu.live.rig_start import RigStart
from rgbdgpu.live.settings import LiveSettings
from rgbdgpu.sources import SourceSettings, open_recording
from rgbdgpu.sources.rig.document import DepthDocument, Place, read_rig

_KINDS: dict[str, type[Device]] = {"kinect": K4aDevice, "realsense": RealSenseDevice}
_HANG_S = 30.0

News = tuple[int, Capture | str | Exception | None, float]
"""From which camera, what, and when. A text says why nothing comes, and None is its thread's last word."""


class Cameras:
    recording = None

    def __init__(
        self, settings: LiveSettings, source: SourceSettings, rig: Path | None = None, out: Path | None = None
    ) -> None:
        """The cameras that the file `rig` lists, or else the one of `settings.serial`.

        What is wrong now is an error, and what goes wrong later is an outage. But a rig that has started with `out`
        before goes on as long as one of its cameras opens.
        """
        self._settings, self.rig, held = settings, _read(rig, settings) if rig else None, set[str]()
        serials = _serials(self.rig, source) if self.rig else [settings.serial]
        self._prefixes = [f"camera {name}: " for name in self.rig.document.names] if self.rig else [""]
        self._connections = [Connection(_KINDS[settings.device], settings, held) for _ in serials]
        self._troubles: list[str | None] = [None] * len(serials)
        self.start = RigStart(out, _facts(self.rig, serials, settings, source)) if self.rig and out else None
        last = self.start.last if self.start else None
        for view, (connection, serial) in enumerate(zip(self._connections, serials, strict=True)):
            try:
                connection.open(serial, source)
            except UserError as error:
                self._troubles[view] = trouble = f"{self._prefixes[view]}{error}"
                if not last or self.trouble:
                    for opened in self._connections:
                        opened.close()
                    raise UserError(self.trouble or trouble) from None
                connection.serial, connection.camera = last.serials[view], last.cameras[view]
        self.cameras = [connection.camera for connection in self._connections]
        self.path = Path(f"{settings.device}:{'+'.join(connection.serial for connection in self._connections)}")
        if self.start:
            self.start.serials = [connection.serial for connection in self._connections]

    @property
    def trouble(self) -> str | None:
        troubles = list(self._troubles)
        return "; ".join(filter(None, troubles)) if all(troubles) else None

    def arrivals(self, stop: Event, note: Note) -> Iterator[Arrival]:
        news, reading, failure = SimpleQueue[News](), len(self.cameras), None
        synchroniser = Synchroniser(reading, self._settings.fps, self._settings.stall_s, note)
        for view in range(reading):
            Thread(target=self._read, args=(view, stop, news), name="camera", daemon=True).start()
        while reading:
            view, item, at_s = _next(news, _HANG_S + self._settings.max_retry_s + 3 * self._settings.stall_s)
            if isinstance(item, Capture):
                self._troubles[view] = None
                if tick := synchroniser.add(view, item, at_s):
                    views = tuple(self._frame(view, tick, note) for view in range(len(self.cameras)))
                    yield Arrival(tick.number, tick.time_s, views, at_s, tick.skew_s)
            elif isinstance(item, str):
                self._troubles[view] = trouble = self._prefixes[view] + item
                synchroniser.lose(view, trouble)
            elif item:
                failure = item
                stop.set()
            else:
                reading -= 1
        if failure:
            raise failure

    def _read(self, view: int, stop: Event, news: SimpleQueue[News]) -> None:
        try:
            for item in self._connections[view].captures(stop):
                news.put((view, item, time.monotonic()))
        except Exception as error:  # For whoever takes the frames.
            news.put((view, error, 0))
        finally:
            news.put((view, None, 0))

    def _frame(self, view: int, tick: Tick, note: Note) -> Frame | None:
        capture, prefix, camera = tick.captures[view], self._prefixes[view], self.cameras[view]

        def lose(kind: GapKind, reason: str, **where: object) -> None:
            span = {"frame": tick.number, "time_s": tick.time_s, "duration_s": 1 / camera.fps}
            note(Gap.model_validate({**span, "stream": "color", "kind": kind, "reason": reason, **where}))

        if capture is None:
            trouble = self._troubles[view]
            lose("outage" if trouble else "missing", trouble or f"{prefix}no frames come", stream="view", view=view)
            return None
        if capture.color is None:
            if self._settings.color != "none":
                lose("missing", f"{prefix}the camera sent depth without colour")
            return Frame(tick.number, tick.time_s, capture.depth, no_color)
        load = partial(capture.color, camera.color_lens)
        damaged = partial(lose, "unreadable", f"{prefix}the colour image is damaged")
        return Frame(tick.number, tick.time_s, capture.depth, noting_damage(load, damaged))


def _read(path: Path, settings: LiveSettings) -> RigFile:
    file, document = read_rig(path)
    if not isinstance(document, DepthDocument):
        raise UserError(f"{file}: live takes RGB-D cameras; give each its 'serial'")
    if settings.serial:
        raise UserError(f"leave out live.serial: {file} says which cameras to use")
    first, *others = document.cameras
    for name, camera in zip(document.names[1:], others, strict=True):
        if camera.pose is None and camera.rotation is None:
            raise UserError(
                f"{file}: camera {name} has no pose. Record all cameras at once for a minute while people walk about, "
                "and give live the file that 'rgbdgpu calibrate RIG -o FILE' writes"
            )
    if first.pose is None and first.rotation is None:
        first = first.replace(pose=Place(x_m=0, y_m=0, heading_deg=0))
    return RigFile(file, document.replace(cameras=(first, *others)))


def _serials(rig: RigFile, source: SourceSettings) -> list[str | None]:
    """As stated, or else as each camera's recording tells."""
    serials: list[str | None] = []
    for name, camera in zip(rig.document.names, rig.document.cameras, strict=True):
        recording = rig.file.parent / camera.recording
        if not (serial := camera.serial or (recording.exists() and open_recording(recording, source).serial)):
            raise UserError(f"{rig.file}: camera {name} has no 'serial', and no recording that tells it; add it")
        if any(is_wanted(serial, other) for other in serials):
            raise UserError(f"{rig.file}: two cameras have the serial {serial}; give each its own")
        serials.append(serial)
    return serials


def _facts(rig: RigFile, serials: list[str | None], settings: LiveSettings, source: SourceSettings) -> str:
    """All that decides the cameras' lenses and stated poses."""
    poses = [own.model_dump(include={"name", "pose", "rotation", "translation_m"}) for own in rig.document.cameras]
    modes = settings.model_dump(include={"device", "depth_mode", "realsense_size", "color", "fps"})
    return json.dumps([serials, poses, modes, str(source.camera)])


def _next(news: SimpleQueue[News], patience_s: float) -> News:
    """A camera's thread always has something to tell. This waits twice, in case the whole process was held up."""
    for _ in range(2):
        with suppress(Empty):
            return news.get(timeout=patience_s)
    raise UserError("the cameras' SDK hangs, so they cannot be opened again; start live again")

"""The images of a rig of colour cameras, frame by frame. It needs no calibration."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from rgbdgpu.core.blocks import SourceBlock
from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Bookmark
from rgbdgpu.core.gaps import Gap, GapKind, GapLog, lost_views
from rgbdgpu.core.parallel import core_count, ordered_map
from rgbdgpu.geometry.camera import MAX_SIDE_PX
from rgbdgpu.sources.images import SHRINKS, TOO_LARGE
from rgbdgpu.sources.numbering import ABSENT
from rgbdgpu.sources.rig.calibration import Calibration, read_calibration
from rgbdgpu.sources.rig.document import ColorDocument, read_rig, rig_path
from rgbdgpu.sources.rig.pictures import Load, Pictures
from rgbdgpu.sources.rig.timeline import timeline
from rgbdgpu.sources.rig.video import Video
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.sources.sidecars import digest_of
from rgbdgpu.sources.source import Source, in_blocks

_MOST_FRAMES_A_CHUNK, _PIXELS_A_CHUNK = 4, 4_000_000
_MOST_THREADS = 8
_TRIES_A_SAMPLE = 8

Images = list[np.ndarray | Unreadable | None]


@dataclass(frozen=True)
class RigFrame:
    index: int
    time_s: float
    bookmark: Bookmark
    images: tuple[np.ndarray | None, ...]
    """uint8 BGR, one for each camera; None where it has none that can be read."""


@dataclass(frozen=True, kw_only=True)
class ColorRigBlock(SourceBlock):
    images: list[tuple[np.ndarray | None, ...]]
    """Each frame's, as in `RigFrame`."""


class Footage(Source):
    """`shrinks` holds 1, 2, 4 or 8 for each camera, and gives images of the size of `Lens.shrunk`."""

    def __init__(self, path: str | Path, settings: SourceSettings | None = None) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        self._settings, self._log = settings or SourceSettings(), GapLog()
        self.file, document = read_rig(Path(path))
        if not isinstance(document, ColorDocument):
            raise UserError(
                f"{self.file}: this is a rig of RGB-D cameras, but one of colour cameras is needed. RGB-D cameras need "
                "no scan: 'rgbdgpu track' and 'rgbdgpu calibrate' place them by the people whom they share"
            )
        self.document, self.path, self.names = document, rig_path(self.file), document.names
        self._reels = [_open_reel(self.file.parent / camera.frames, self.file) for camera in document.cameras]
        if len({reel.path.resolve() for reel in self._reels}) < len(self._reels):
            raise UserError(f"{self.file}: two cameras have the same 'frames'; give each its own")
        self._timeline = timeline(self._reels, document, self._settings.fps, self.file)
        self.start_time = self._settings.start_time or self._timeline.start_time
        self._least_views = min(2, len(self._reels))

    def __len__(self) -> int:
        return int(self._timeline.indices[-1]) + 1

    def __iter__(self) -> Iterator[RigFrame]:
        return self.frames()

    @property
    def fps(self) -> float:
        return self._timeline.fps

    def calibrations(self) -> list[Calibration]:
        """What is known of each camera, be it nothing, only its lens, or its pose too."""
        cameras = zip(self.document.cameras, self.names, self._reels, strict=True)
        return [read_calibration(camera, name, reel.size, self.file) for camera, name, reel in cameras]

    def take_gaps(self, last_frame: float = math.inf) -> list[Gap]:
        return self._log.take(last_frame)

    def fingerprint(self) -> str:
        facts = self._settings.model_dump_json() + self.document.model_dump_json()
        facts += "".join(digest_of("", reel.path, reel.names()) for reel in self._reels)
        return digest_of(facts, self.file.parent, [str(self.document.times)] if self.document.times else [])

    def bookmark_before(self, time_s: float) -> Bookmark | None:
        indices, times_s, row = (
            self._timeline.indices,
            self._timeline.times_s,
            self._timeline.times_s.searchsorted(time_s) - 2,
        )
        return Bookmark(index=int(indices[row]), time_s=float(times_s[row])) if row >= 0 else None

    def frames(
        self, after: Bookmark | None = None, threads: int | None = None, shrinks: Sequence[int] | None = None
    ) -> Iterator[RigFrame]:
        """The frames from the start, or those that follow a frame's bookmark."""
        self._log = GapLog()
        rows = np.arange(np.searchsorted(self._timeline.indices, after.index, "right") if after else 0, self._rows)
        return self._frames(rows, threads, shrinks, self._log.add)

    def blocks(
        self, size: int, after: Bookmark | None = None, threads: int | None = None, shrinks: Sequence[int] | None = None
    ) -> Iterator[ColorRigBlock]:
        for frames, span in in_blocks(self.frames(after, threads, shrinks), size, self.take_gaps):
            yield ColorRigBlock(**span, images=[frame.images for frame in frames])

    def sample(self, count: int, shrinks: Sequence[int] | None = None) -> list[RigFrame]:
        """Up to `count` frames, spread evenly over the recording."""
        rows = np.flatnonzero((self._timeline.places != ABSENT).sum(axis=0) >= self._least_views)
        edges = np.linspace(0, len(rows), min(count, len(rows)) + 1).astype(int)
        parts = [np.roll(rows[first:end], -((end - first) // 2)) for first, end in pairwise(edges)]
        found: list[RigFrame] = []
        for attempt in range(_TRIES_A_SAMPLE):
            tries = np.array([part[attempt * len(part) // _TRIES_A_SAMPLE] for part in parts], int)
            found += self._frames(tries, None, shrinks, lambda gap: None)
            failed = ~np.isin(self._timeline.indices[tries], [frame.index for frame in found])
            parts = [part for part, again in zip(parts, failed, strict=True) if again]
        return sorted(found, key=lambda frame: frame.index)

    def images_at(self, camera: int, times_s: Sequence[float], shrink: int) -> Iterator[np.ndarray | None]:
        """One camera's nearest image at each of these rising times."""
        rows = np.rint(np.interp(times_s, self._timeline.times_s, np.arange(self._rows))).astype(int)
        places = self._timeline.places[camera, rows]
        loads = self._reels[camera].loads(map(int, places[places != ABSENT]), shrink, False)
        images = (None if place == ABSENT else next(loads)() for place in places)
        return (image if isinstance(image, np.ndarray) else None for image in images)

    @property
    def _rows(self) -> int:
        return len(self._timeline.indices)

    def _frames(
        self, rows: np.ndarray, threads: int | None, shrinks: Sequence[int] | None, record: Callable[[Gap], None]
    ) -> Iterator[RigFrame]:
        shrinks, threads = shrinks or [1] * len(self._reels), min(threads or core_count(), _MOST_THREADS)
        if len(shrinks) != len(self._reels) or not set(shrinks) <= set(SHRINKS):
            raise ValueError(f"shrinks must hold one of {SHRINKS} for each camera, not {shrinks}")
        pixels = sum(math.prod(reel.size) // shrink**2 for reel, shrink in zip(self._reels, shrinks, strict=True))
        places, chunk = self._timeline.places[:, rows], min(_PIXELS_A_CHUNK // (pixels + 1) + 1, _MOST_FRAMES_A_CHUNK)
        loads = [
            reel.loads(map(int, own[own != ABSENT]), shrink, threads > 1)
            for reel, own, shrink in zip(self._reels, places, shrinks, strict=True)
        ]
        steps = (
            [None if at == ABSENT else next(own) for own, at in zip(loads, step, strict=True)] for step in places.T
        )
        for row, loaded in zip(map(int, rows), ordered_map(_loaded, steps, threads, chunk), strict=True):
            for gap in self._gaps(row, loaded):
                record(gap)
            images = tuple(image if isinstance(image, np.ndarray) else None for image in loaded)
            if sum(image is not None for image in images) >= self._least_views:
                index, time_s = int(self._timeline.indices[row]), float(self._timeline.times_s[row])
                bookmark = Bookmark(index=index, time_s=time_s, origin_s=0, position=(), position_index=index)
                yield RigFrame(index, time_s, bookmark, images)

    def _gaps(self, row: int, images: Images) -> Iterator[Gap]:
        indices, times_s, _, fps, jump_s, _ = self._timeline
        index, time_s, last_s = int(indices[row]), float(times_s[row]), float(times_s[max(row - 1, 0)])
        if time_s - last_s > jump_s:
            lost_s = time_s - last_s - 1 / fps
            reason = f"no image for {lost_s:.3f} s: frames are missing, or the clock jumped ahead"
            yield Gap(
                frame=index, time_s=last_s + 1 / fps, duration_s=lost_s, stream="camera", kind="dropped", reason=reason
            )
        lost = {view: image for view, image in enumerate(images) if not isinstance(image, np.ndarray)}
        if lost:
            step_s = float(times_s[min(row + 1, self._rows - 1)]) - time_s
            span = {"frame": index, "time_s": time_s, "duration_s": step_s if 0 < step_s <= jump_s else 1 / fps}
            causes: dict[int, tuple[GapKind, str]] = {
                view: (
                    "unreadable" if fault else "missing",
                    f"camera {self.names[view]}: {fault or 'there is no image'}",
                )
                for view, fault in lost.items()
            }
            yield from lost_views(span, causes, len(images) - len(lost) >= self._least_views)


def _loaded(loads: list[Load | None]) -> Images:
    return [load() if load else None for load in loads]


def _open_reel(path: Path, rig: Path) -> Pictures | Video:
    if not (path.is_dir() or path.is_file()):
        raise UserError(f"{path}: no such folder or video; correct 'frames' in {rig}")
    reel = Pictures(path) if path.is_dir() else Video(path)
    if max(reel.size) > MAX_SIDE_PX:
        raise UserError(f"{path}: its frames are {reel.size.width}x{reel.size.height}, {TOO_LARGE}")
    return reel

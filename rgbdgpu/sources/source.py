"""What a run needs of its input, be it one camera, several or a live one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rgbdgpu.core.blocks import Allocate, FrameBlock
from rgbdgpu.core.contents import Contents
from rgbdgpu.core.frames import Bookmark, Frame
from rgbdgpu.core.gaps import Gap
from rgbdgpu.core.parallel import chunks
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.sources.sidecars import site_beside


class Source(ABC):
    path: Path
    start_time: datetime | None
    """On the wall clock, at `time_s` = 0, if it is known."""
    zone_is_assumed = False
    """`start_time` comes from a name, which was read in this computer's time zone for want of the site's."""
    notes: Sequence[str] = ()
    """What the user should know of how it was put together."""
    assumptions: Sequence[str] = ()
    """What it does not state, and was taken to be so."""
    is_resumable = True
    """Whether its blocks have cursors."""
    contents: Contents | None = None
    """What its footage is known by, from the images that opening it has decoded. A live camera has none."""

    @property
    @abstractmethod
    def fps(self) -> float: ...

    @abstractmethod
    def __len__(self) -> int:
        """The frames, readable or not: exact for a folder of images, an estimate otherwise."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes with all that decides its frames."""

    def bookmark_before(self, time_s: float) -> Bookmark | None:
        """From which to read the frames from that time on, if its clock never jumped back. None is the start.

        The frames' indices may then be estimates.
        """
        return None

    def extent(self) -> tuple[int, ...]:
        """How much there is of a source that may grow, in its own terms."""
        return ()

    def fingerprint_up_to(self, extent: tuple[int, ...]) -> str:
        """It stays the same while the source only grows, and a run can then carry on."""
        return self.fingerprint()

    def set_offsets(self, offsets_s: Sequence[float]) -> None:  # noqa: B027
        """An RGB-D rig takes these in place of its cameras' `offset_s`. With none, it goes by its file again."""

    def is_being_written(self) -> bool:
        """Asked when its last frame has been tracked."""
        return False

    @property
    def origin(self) -> str:
        """What a run records as its input."""
        return str(self.path.resolve())

    @property
    def site_file(self) -> Path | None:
        return site_beside(self.path)


class DepthSource(Source):
    """One depth camera."""

    camera: Camera

    @property
    def fps(self) -> float:
        return self.camera.fps

    @abstractmethod
    def blocks(
        self, size: int, after: Bookmark | None = None, threads: int | None = None, allocate: Allocate = np.empty
    ) -> Iterator[FrameBlock]:
        """Of up to `size` frames each: from the start, or those that follow a block's cursor."""

    @abstractmethod
    def sample(self, count: int) -> list[Frame]:
        """Up to `count` frames to find the floor in."""

    @abstractmethod
    def burst(self, index: int, offsets: Sequence[int]) -> list[Frame]:
        """The readable frames that come so many after the one near `index`. Only their times' differences count."""

    def changed_views(self) -> Iterator[tuple["DepthSource", str]]:
        """The parts of a series that begin with another view, each with what to say if that is another room's."""
        return iter(())


def in_blocks(
    frames: Iterable[Any], size: int, take_gaps: Callable[[float], list[Gap]]
) -> Iterator[tuple[list[Any], dict[str, Any]]]:
    """For a rig, which matches its cameras frame by frame: each block's frames, and the fields of its `SourceBlock`."""
    for some in chain(chunks(frames, size), [[]]):
        span = {
            "frame": np.array([frame.index for frame in some], np.int64),
            "time_s": np.array([frame.time_s for frame in some], float),
        }
        if some:
            yield some, {**span, "gaps": take_gaps(some[-1].index), "cursor": some[-1].bookmark}
        elif ending := take_gaps(math.inf):
            yield some, {**span, "open_gaps": ending}

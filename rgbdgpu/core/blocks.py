"""The unit of work from the file to the disk: a block of consecutive frames, held as arrays.

Iterating over a block gives its frames one at a time. A block may hold no frame at all.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from rgbdgpu.core.errors import Unreadable, UserError
from rgbdgpu.core.frames import Bookmark, Detections, Frame, LoadColor, Person, TrackedFrame, no_color
from rgbdgpu.core.gaps import Gap, GapKind, Stream
from rgbdgpu.core.moves import Move

PERSON = np.dtype(
    list(zip(Person._fields, (np.int64, np.float64, np.float64, np.float64, np.bool_, np.bool_), strict=True)),
    align=True,
)
"""A row of a `TrackBlock`."""
Allocate = Callable[[tuple[int, ...], Any], np.ndarray]
"""Makes an empty array of a shape and a dtype, as `np.empty` does."""


@dataclass(frozen=True, kw_only=True)
class Block:
    frame: np.ndarray
    """(frames,) int64, rising. A frame that could not be used is left out, and a gap says why."""
    time_s: np.ndarray
    """(frames,) float64, rising."""

    def __len__(self) -> int:
        return len(self.frame)


@dataclass(frozen=True, kw_only=True)
class SourceBlock(Block):
    """A block with what its source knows of the time that it spans."""

    gaps: list[Gap] = field(default_factory=list)
    """Since the block before."""
    open_gaps: Sequence[Gap] = ()
    """After the last frame, as far as is known now. The next block, if one comes, tells of that time again."""
    cursor: Bookmark | None = None
    """The source goes on after this block when it is given this. None if it cannot."""


@dataclass(frozen=True, kw_only=True)
class FrameBlock(SourceBlock):
    """One depth camera's images."""

    depth: np.ndarray
    """(frames, height, width), 16-bit in the file's byte order, in the camera's `unit_m`; 0 where there is none."""
    color_loaders: Sequence[LoadColor]
    """One for each frame. They may raise `Unreadable`."""
    period_s: float

    @classmethod
    def of(
        cls, frames: Sequence[Frame], shape: tuple[int, int], period_s: float, allocate: Allocate = np.empty
    ) -> Self:
        """`shape` is that of the camera's depth images."""
        depth = allocate((len(frames), *shape), np.uint16)
        for row, frame in zip(depth, frames, strict=True):
            if not isinstance(frame, Frame):
                raise UserError(
                    f"this takes frames, not {type(frame).__name__}; give each as Frame(index, time_s, depth)"
                )
            if frame.depth.shape != shape or frame.depth.dtype != np.uint16:
                raise UserError(
                    f"frame {frame.index}: depth is {frame.depth.dtype} {frame.depth.shape}, "
                    f"but the camera gives uint16 {shape}"
                )
            row[...] = frame.depth
        return cls(
            frame=np.array([frame.index for frame in frames], np.int64),
            time_s=np.array([frame.time_s for frame in frames], float),
            depth=depth,
            color_loaders=[frame.load_color for frame in frames],
            period_s=period_s,
        )

    def color(self, row: int, shrink: int = 1) -> np.ndarray | None:
        """Decode a frame's colour, as `Frame.load_color` does. An image that turns out to be damaged joins `gaps`."""
        try:
            return self.color_loaders[row](shrink)
        except Unreadable as fault:
            if (gap := self.gap_at(row, "color", "unreadable", str(fault))) not in self.gaps:
                self.gaps.append(gap)
            return None

    def gap_at(self, row: int, stream: Stream, kind: GapKind, reason: str) -> Gap:
        """One that covers a frame."""
        frame, time_s = int(self.frame[row]), float(self.time_s[row])
        return Gap(frame=frame, time_s=time_s, duration_s=self.period_s, stream=stream, kind=kind, reason=reason)

    def __iter__(self) -> Iterator[Frame]:
        for row, (index, time_s) in enumerate(zip(self.frame.tolist(), self.time_s.tolist(), strict=True)):
            load_color = no_color if self.color_loaders[row] is no_color else partial(self.color, row)
            yield Frame(index, time_s, self.depth[row].astype(np.uint16, copy=False), load_color)

    def part(self, first: int, end: int) -> Self:
        """The frames from place `first` in the block up to `end`. It shares this block's `gaps`."""
        if end - first == len(self):
            return self
        columns = {name: getattr(self, name)[first:end] for name in ("frame", "time_s", "depth", "color_loaders")}
        return replace(self, **columns)


@dataclass(frozen=True, kw_only=True)
class DetectionBlock(SourceBlock):
    """Heads on the floor plan. The rows `start[i]:start[i + 1]` are those of the block's frame i, best first."""

    start: np.ndarray
    """(frames + 1,) int64."""
    xy_m: np.ndarray
    """(rows, 2) float64: the middle of each head."""
    height_m: np.ndarray
    """(rows,) float64: the top of each head."""
    score: np.ndarray
    """(rows,) float64. Above 0 says person; those below are near misses."""
    appearance_row: np.ndarray
    """(rows,) int64: which row of `appearance` describes each head, or -1 where no colour was looked at or seen."""
    appearance: np.ndarray
    """(described, layers, shades) float32: bodies' colour histograms, each of which sums to 1."""
    moves: Sequence[Move] = ()
    visibility: Any = None
    """The `geometry.visibility.VisibilityMap` that holds for all these frames. None if heads can be seen anywhere."""

    @classmethod
    def of(cls, frames: Sequence[Detections]) -> Self:
        """They share the first one's `visibility`."""
        described: list[Any] = [
            np.zeros(len(found), bool) if found.appearance is None else found.appearance.any(axis=(1, 2))
            for found in frames
        ]
        looks = [f.appearance[own] for f, own in zip(frames, described, strict=True) if f.appearance is not None]
        has_look = _joined(described, bool)
        return cls(
            frame=np.array([found.frame for found in frames], np.int64),
            time_s=np.array([found.time_s for found in frames], float),
            start=starts([len(found) for found in frames]),
            xy_m=_joined([np.ravel(found.xy_m) for found in frames], float).reshape(-1, 2),
            height_m=_joined([found.height_m for found in frames], float),
            score=_joined([found.score for found in frames], float),
            appearance_row=np.where(has_look, np.cumsum(has_look) - 1, -1),
            appearance=np.concatenate(looks, dtype=np.float32) if looks else _NO_APPEARANCE,
            visibility=frames[0].visibility if frames else None,
        )

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        """Of consecutive blocks. The last one's cursor, open gaps and visibility hold."""
        if len(blocks) < 2:
            return blocks[0] if blocks else cls.of([])
        first_looks = starts([len(block.appearance) for block in blocks])
        looks = [block.appearance for block in blocks if len(block.appearance)]
        names = ("frame", "time_s", "xy_m", "height_m", "score")
        columns: dict[str, Any] = {name: np.concatenate([getattr(block, name) for block in blocks]) for name in names}
        return replace(
            blocks[-1],
            **columns,
            start=starts(np.concatenate([block.counts for block in blocks])),
            appearance_row=np.concatenate(
                [
                    np.where(block.appearance_row < 0, -1, block.appearance_row + first)
                    for block, first in zip(blocks, first_looks, strict=False)
                ]
            ),
            appearance=np.concatenate(looks) if looks else _NO_APPEARANCE,
            gaps=[gap for block in blocks for gap in block.gaps],
            moves=[move for block in blocks for move in block.moves],
        )

    @property
    def counts(self) -> np.ndarray:
        """How many rows each frame has."""
        return self.start[1:] - self.start[:-1]

    def __iter__(self) -> Iterator[Detections]:
        spans = pairwise(self.start.tolist())
        for frame, time_s, (first, end) in zip(self.frame.tolist(), self.time_s.tolist(), spans, strict=True):
            rows, looks = slice(first, end), self.appearance_row[first:end]
            appearance = self.appearance[looks] * (looks >= 0)[:, None, None] if (looks >= 0).any() else None
            yield Detections(
                frame, time_s, self.xy_m[rows], self.height_m[rows], self.score[rows], appearance, self.visibility
            )

    def where(self, chosen: np.ndarray) -> Self:
        """All the frames, with the rows for which `chosen` is true."""
        return replace(self, start=starts(chosen)[self.start], **self._rows(chosen))

    def part(self, first: int, end: int) -> Self:
        """The frames from place `first` in the block up to `end`, with all else as it is."""
        start = self.start[first : end + 1]
        frames = {"frame": self.frame[first:end], "time_s": self.time_s[first:end], "start": start - start[0]}
        return replace(self, **frames, **self._rows(slice(start[0], start[-1])))

    def without_appearance(self) -> Self:
        return replace(self, appearance_row=np.full(len(self.score), -1), appearance=_NO_APPEARANCE)

    def _rows(self, rows: slice | np.ndarray) -> dict[str, Any]:
        return {name: getattr(self, name)[rows] for name in ("xy_m", "height_m", "score", "appearance_row")}


@dataclass(frozen=True, kw_only=True)
class TrackBlock(Block):
    """People with ids. The rows `start[i]:start[i + 1]` are those of the block's frame i, in the order of their ids."""

    start: np.ndarray
    """(frames + 1,) int64."""
    people: np.ndarray
    """(rows,) records with the fields of `Person`, so `people["x_m"]` is a column."""

    @classmethod
    def of(cls, frames: Sequence[TrackedFrame]) -> Self:
        return cls(
            frame=np.array([frame.frame for frame in frames], np.int64),
            time_s=np.array([frame.time_s for frame in frames], float),
            start=starts([len(frame.people) for frame in frames]),
            people=np.fromiter((person for frame in frames for person in frame.people), PERSON),
        )

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        blocks = blocks or [cls.of([])]
        columns = {
            name: np.concatenate([getattr(block, name) for block in blocks]) for name in ("frame", "time_s", "people")
        }
        return cls(**columns, start=starts(np.concatenate([block.counts for block in blocks])))

    @property
    def counts(self) -> np.ndarray:
        """How many rows each frame has."""
        return self.start[1:] - self.start[:-1]

    def __iter__(self) -> Iterator[TrackedFrame]:
        people, spans = list(map(Person._make, self.people.tolist())), pairwise(self.start.tolist())
        for frame, time_s, (first, end) in zip(self.frame.tolist(), self.time_s.tolist(), spans, strict=True):
            yield TrackedFrame(frame, time_s, people[first:end])


_NO_APPEARANCE = np.zeros((0, 0, 0), np.float32)


def starts(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of consecutive runs of these lengths starts, and where the last ends."""
    start = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=start[1:], dtype=np.int64)
    return start


def _joined(parts: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.zeros(0, dtype), *parts], dtype=dtype)

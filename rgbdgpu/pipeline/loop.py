"""The one loop: blocks of frames are detected and tracked. `track`, `live`, `site`, sweeps and `bench` all use it."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from pydantic import Field

from rgbdgpu.core.blocks import DetectionBlock, SourceBlock, TrackBlock
from rgbdgpu.core.frames import Bookmark
from rgbdgpu.core.moves import Move
from rgbdgpu.core.parallel import Pool
from rgbdgpu.core.schema import Schema
from rgbdgpu.core.timeline import SavePoint, Step, Timeline
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.pipeline.front_end import BlockDetector, Calibration, FrontEndState
from rgbdgpu.track import TrackerSettings, TrackerState, make_tracker

_MOST_FRAMES_A_SEGMENT = 10_000


class Checkpoint(Schema):
    """Where a run stands. Going on from it gives exactly what an unbroken run gives."""

    calibration: Calibration
    front_end: FrontEndState = FrontEndState()
    timeline: Timeline = Field(default_factory=Timeline)
    tracker: TrackerState | None = None


Detected = DetectionBlock | FrontEndState
"""Detections come in segments of a few seconds' work, and the front end's state follows each."""


def detect(
    blocks: Iterator[SourceBlock], detector: BlockDetector, pool: Pool, cursor: Bookmark | None, segment_s: float
) -> Iterator[Detected]:
    def segment(first: SourceBlock) -> Iterator[SourceBlock]:
        until_s, frames = time.monotonic() + segment_s, 0
        for block in chain([first], blocks):
            yield block
            frames += len(block)
            if time.monotonic() >= until_s or frames >= _MOST_FRAMES_A_SEGMENT:
                return

    for first in blocks:
        for found in pool.results(map(detector.submit, segment(first))):
            cursor = found.cursor or cursor
            yield found
        yield detector.state(cursor)


def track(
    detected: Iterable[Detected],
    start: Checkpoint,
    settings: TrackerSettings,
    visibility_after: Callable[[Sequence[Move]], VisibilityMap | None],
    period_s: float,
) -> Iterator[Step]:
    tracker, timeline = make_tracker(settings, start.tracker), start.timeline.snapshot()
    visibility, nothing = visibility_after(timeline.moves), (DetectionBlock.of([]), TrackBlock.of([]))

    def save_point(front_end: FrontEndState) -> SavePoint:
        so_far, state = timeline.snapshot(), tracker.state()
        checkpoint = Checkpoint(calibration=start.calibration, front_end=front_end, timeline=so_far, tracker=state)
        return SavePoint(so_far, make_tracker(settings, state).finish(), checkpoint)

    save = None
    for item in detected:
        if isinstance(item, FrontEndState):
            yield Step(*nothing, timeline.moves, tracker.present, save := save_point(item))
            continue
        for found in _cut_at_moves(item):
            if found.moves:
                visibility = visibility_after([*timeline.moves, *found.moves])
            tracked = tracker.update(replace(found, visibility=visibility))
            timeline.add(found, tracked, period_s)
            yield Step(found, tracked, timeline.moves, tracker.present)
    yield Step(*nothing, timeline.moves, tracker.present, save or save_point(start.front_end), is_last=True)


def _cut_at_moves(found: DetectionBlock) -> Iterator[DetectionBlock]:
    """Into blocks whose moves are all at their first frame. The first has all the gaps."""
    if not found.moves:
        yield found
        return
    places = found.frame.searchsorted([move.frame for move in found.moves]).tolist()
    for first, end in pairwise([*sorted({0, *places}), len(found)]):
        moves = [move for move, place in zip(found.moves, places, strict=True) if place == first]
        yield replace(found.part(first, end), moves=moves, gaps=[] if first else found.gaps)

"""What the loop gives its sinks, and its one account of a run's time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from rgbdgpu.core.blocks import DetectionBlock, TrackBlock
from rgbdgpu.core.frames import Person
from rgbdgpu.core.gaps import Gap, merged
from rgbdgpu.core.moves import Move
from rgbdgpu.core.schema import Schema


@dataclass
class Timeline:
    """What has been observed so far, what has not, and how much of it is final."""

    frames: int = 0
    """Up to the last one that was given, whether or not people could be looked for in it."""
    frames_read: int = 0
    end_s: float = 0.0
    gaps: list[Gap] = field(default_factory=list)
    open_gaps: list[Gap] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    final_frames: int = 0
    """The tracks of the frames before this one will not change."""
    detection_rows: int = 0
    track_rows: int = 0

    def add(self, found: DetectionBlock, tracked: TrackBlock, period_s: float) -> None:
        self.gaps += found.gaps
        self.moves += found.moves
        self.open_gaps = list(found.open_gaps)
        self.frames_read += len(found)
        self.detection_rows += len(found.score)
        self.track_rows += len(tracked.people)
        if len(tracked):
            self.final_frames = int(tracked.frame[-1]) + 1
        ends = [(gap.frame, gap.time_s) for gap in found.gaps if gap.kind in ("knocked", "blocked", "contradicted")]
        if len(found):
            ends.append((int(found.frame[-1]), float(found.time_s[-1])))
        for frame, time_s in ends:
            self.frames, self.end_s = max(self.frames, frame + 1), max(self.end_s, time_s + period_s)

    def snapshot(self) -> Self:
        self.gaps = merged(self.gaps)
        return replace(self, gaps=list(self.gaps), moves=list(self.moves))

    @property
    def all_gaps(self) -> list[Gap]:
        return sorted(merged([*self.gaps, *self.open_gaps]), key=lambda gap: gap.time_s)

    @property
    def duration_s(self) -> float:
        """A camera that is out is still waited for, so an outage counts. What a cut-off file lacks does not."""
        outages = (gap for gap in (*self.gaps, *self.open_gaps) if gap.kind == "outage")
        return max([self.end_s, *(gap.end_s or gap.time_s + gap.duration_s for gap in outages)])


class SavePoint(NamedTuple):
    """The run as it would be if it ended now."""

    timeline: Timeline
    provisional: TrackBlock
    """The frames that the tracker still holds back."""
    checkpoint: Schema
    """All that is needed to go on from here."""


class Step(NamedTuple):
    found: DetectionBlock
    tracked: TrackBlock
    """The frames that have just become final, which are some seconds older than `found`."""
    moves: Sequence[Move]
    """All so far."""
    present: Callable[[], list[Person]]
    """The people of the latest frame, as far as they are known. Ask before the next step."""
    save: SavePoint | None = None
    is_last: bool = False
    """The source has ended, so the provisional frames of `save` are final too."""

    @property
    def final(self) -> list[TrackBlock]:
        return [self.tracked, self.save.provisional] if self.is_last and self.save else [self.tracked]

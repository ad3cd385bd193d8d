"""A place's runs on one timeline, in chains of those that continue each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from rgbdgpu.analytics.cameras import hang_alike, may_be_one, shift_m
from rgbdgpu.analytics.census import census, static_radius_m
from rgbdgpu.analytics.coverage import Coverage, Shape
from rgbdgpu.analytics.floor import CroppedTracks
from rgbdgpu.analytics.observed import LONGEST_BREAK_S, Observed
from rgbdgpu.analytics.sites import AppliedSite
from rgbdgpu.core.naming import named_time, serial_numbers
from rgbdgpu.geometry.pose import SAME_MOUNT_M
from rgbdgpu.geometry.site import Site
from rgbdgpu.results.run import TRACKS_FILE, Run, RunInfo

DRIFT = 1e-4
"""A camera's clock may gain or lose this share on the computer's, which is 9 s in a day."""
_WHOLE_SECOND_S, _SAME_RATE = 0.999, 0.1


@dataclass(frozen=True, eq=False)
class CountedRun:
    name: str
    run: Run
    applied: AppliedSite
    start_time: datetime | None
    view: int | None = None
    """Runs whose outlines show one camera in one frame share it."""

    def shares_camera(self, other: "CountedRun") -> bool:
        if self.view is None or other.view is None:
            return may_be_one(self.info, other.info) and hang_alike(self.info, other.info)
        alike = shift_m(self.info.site.camera, other.info.site.camera) <= SAME_MOUNT_M
        return self.view == other.view and alike and may_be_one(self.info, other.info)

    @property
    def site(self) -> Site:
        return self.applied.site

    @property
    def info(self) -> RunInfo:
        return self.run.info

    @cached_property
    def observed(self) -> Observed:
        return Observed.of(self.info)

    def observed_at(self, shape: Shape) -> Observed:
        """A zone or a line is not observed on floor that was not tracked, nor while the cameras that see it are out."""
        if shape in self.applied.untracked:
            return self.observed.never()
        if self._coverage is None:
            return self.observed
        return self.observed.less(self.observed_by_view, partial(self._coverage.lost, shape))

    @cached_property
    def observed_by_view(self) -> list[Observed]:
        return [Observed.of(self.info, view) for view in range(len(self.info.views))]

    @cached_property
    def _coverage(self) -> Coverage | None:
        visibility = any(gap.view is not None for gap in self.info.gaps) and self.info.visibility
        return Coverage(visibility, self.site) if visibility else None

    def parts(self) -> Iterator[pd.DataFrame]:
        """Its tracks, on the floor that the site now covers. A camera's outage begins a moment before it is noticed."""
        parts = self._cropped.parts() if self._cropped else self.run.parts(TRACKS_FILE)
        outages = [gap for gap in self.info.gaps if gap.stream == "camera"]
        if not outages:
            return parts
        edges_s = np.sort([(gap.time_s, gap.end_s or gap.time_s + gap.duration_s) for gap in outages], axis=None)
        return (part[edges_s.searchsorted(part["time_s"] + 0.5 / self.info.fps) % 2 == 0] for part in parts)

    @cached_property
    def census(self) -> pd.DataFrame:
        return census(self.parts(), static_radius_m(self.info) if self._cropped else 0)

    @cached_property
    def _cropped(self) -> CroppedTracks | None:
        return CroppedTracks(self.run, self.site) if self.applied.crops else None


@dataclass(frozen=True)
class Chain:
    runs: list[CountedRun]
    starts_s: list[float]
    """Of each run, from the start of the place's first."""
    offsets_s: list[float]
    """From the start of this chain's first, by the camera's clock."""

    @cached_property
    def observed(self) -> Observed:
        return Observed.joined(zip((run.observed for run in self.runs), self.offsets_s, strict=True))

    def observed_at(self, shape: Shape) -> Observed:
        return Observed.joined(zip((run.observed_at(shape) for run in self.runs), self.offsets_s, strict=True))


def start_time(info: RunInfo, site: Site) -> datetime | None:
    """A recording's name gives it where the run has none, or where the name's time zone was not known then."""
    if info.start_time and info.zone_is_assumed and site.time_zone:
        return info.start_time.replace(tzinfo=site.time_zone)
    if info.start_time or info.views or not (named := named_time(Path(info.input))):
        return info.start_time
    return named.instant(site.time_zone)


def with_numbered_starts(runs: Sequence[CountedRun]) -> list[CountedRun]:
    """Recordings that are named by one time and then numbered follow each other from that time."""
    groups, starts = defaultdict(list), dict[CountedRun, datetime]()
    for run in runs:
        if (named := named_time(Path(run.info.input))) and run.start_time == named.instant(run.site.time_zone):
            groups[run.start_time].append(run)
    for group in groups.values():
        numbers = _numbers(group)
        for before, run in pairwise(sorted(numbers, key=numbers.__getitem__)):
            if start := starts.get(before, before.start_time):
                starts[run] = start + (numbers[run] - numbers[before]) * timedelta(seconds=before.observed.end_s)
    return [replace(run, start_time=starts[run]) if run in starts else run for run in runs]


def chains(runs: list[CountedRun]) -> list[Chain]:
    """Runs with a wall clock lie where it puts them. Others are laid end to end, by their numbers if they can."""
    origin = runs[0].start_time
    numbers = {} if origin else _numbers(runs)
    runs = sorted(runs, key=lambda run: numbers.get(run, 0))
    found = [Chain([runs[0]], [0.0], [0.0])]
    for before, run in pairwise(runs):
        chain, length_s = found[-1], before.observed.end_s
        start_s, pause_s = chain.starts_s[-1] + length_s, 0.0
        follows = bool(numbers) and numbers[run] == numbers[before] + 1
        if origin and before.start_time and run.start_time:
            late_s = run.start_time.timestamp() - origin.timestamp() - start_s
            pause_s, drift_s = run.start_time.timestamp() - before.start_time.timestamp() - length_s, DRIFT * length_s
            follows = -LONGEST_BREAK_S - drift_s < pause_s <= LONGEST_BREAK_S + drift_s
            # A start with whole seconds may lie up to one before or after the true one.
            rounding_s = 0 if run.start_time.microsecond or before.start_time.microsecond else _WHOLE_SECOND_S
            late_s = 0 if follows and -LONGEST_BREAK_S < late_s < rounding_s else late_s
            start_s, pause_s = start_s + late_s, min(max(late_s - drift_s, 0), LONGEST_BREAK_S)
        if follows and abs(run.info.fps / before.info.fps - 1) < _SAME_RATE:
            chain.runs.append(run)
            chain.starts_s.append(start_s)
            chain.offsets_s.append(chain.offsets_s[-1] + length_s + pause_s)
        else:
            found.append(Chain([run], [start_s], [0.0]))
    return found


def _numbers(runs: Sequence[CountedRun]) -> dict[CountedRun, int]:
    """If their recordings lie in one folder, and are numbered."""
    paths = [Path(run.info.input) for run in runs]
    numbers = serial_numbers(paths) if len({path.parent for path in paths}) == 1 else None
    return dict(zip(runs, numbers or (), strict=False))

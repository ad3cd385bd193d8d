"""Footage counts once, however often it was tracked."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path

import pandas as pd

from rgbdgpu.analytics.cameras import device, hang_alike, tracked_s
from rgbdgpu.analytics.census import census
from rgbdgpu.analytics.chains import start_time
from rgbdgpu.analytics.sightings import Sightings
from rgbdgpu.analytics.sites import fits_pose
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.site import Site
from rgbdgpu.results.run import TRACKS_FILE, Run

_SLACK_S = 2.0
"""Runs of the same footage begin and end up to this far apart."""
_SEAM_S = 0.1
_LIKELIEST = 3


class _Footage:
    def __init__(self, run: Run, order: int) -> None:
        self.run, self.info, self.order = run, run.info, order
        self.start = start_time(run.info, run.info.site)
        self.skipped_s = 0.0
        """Of a replay, which went on in this run after another."""

    @cached_property
    def sightings(self) -> Sightings:
        return Sightings(self.run)

    @cached_property
    def tracks(self) -> int | None:
        """A digest of them, unless nobody moved."""
        tracks = census(self.run.parts(TRACKS_FILE))
        return None if tracks["static"].all() else int(pd.util.hash_pandas_object(tracks).sum())


def repeats(runs: list[Run], site: Site | None) -> dict[Run, Run]:
    """Each run to leave out, and the counted one that holds its footage."""
    every = [_Footage(run, order) for order, run in enumerate(runs)]
    _note_skipped(every)
    by_sightings = len(every) > 1 and any(not (own.info.contents or device(own.info)) for own in every)
    clocks = Counter((own.start, own.info.frames) for own in every)
    holders: dict[_Footage, _Footage] = {}
    index: dict[Hashable, list[_Footage]] = defaultdict(list)
    for own in sorted(every, key=lambda own: -own.info.duration_s):
        keys: set[Hashable] = {own.info.input, *(own.info.contents.digests if own.info.contents else ())}
        if device(own.info):
            keys = {(own.info.input, own.start)}
        elif by_sightings and clocks[own.start, own.info.frames] > 1 and not own.sightings.keys and own.tracks:
            keys.add((own.tracks,))
        heads = own.sightings.keys if by_sightings and not device(own.info) else set()
        folders = map(str, Path(own.info.input).parents)
        votes = Counter(other for head in heads for other in index.get(head, ()))
        candidates = [other for key in (*keys, *folders) for other in index.get(key, ())]
        candidates += [other for other, _ in votes.most_common(_LIKELIEST)]
        holder = _holder(own, {_counted(other, holders) for other in candidates})
        if holder and not (_is_as_long(own, holder) and _is_better(own, holder, site)):
            holders[own] = holder
        elif holder:
            holders[holder] = own
        for key in (*keys, *heads):
            index[key].append(own)
    return {own.run: _counted(own, holders).run for own in every if own in holders}


def _counted(footage: _Footage, holders: dict[_Footage, _Footage]) -> _Footage:
    while footage in holders:
        footage = holders[footage]
    return footage


def _note_skipped(every: list[_Footage]) -> None:
    """A replay goes on in a new run, without a break, at midnight and when its area is changed."""
    latest: dict[str, _Footage] = {}
    for own in sorted((own for own in every if own.info.live), key=lambda own: tracked_s(own.run)):
        before, latest[own.info.input] = latest.get(own.info.input), own
        if before and abs(tracked_s(own.run) - tracked_s(before.run) - before.info.duration_s) < _SEAM_S:
            own.skipped_s = before.skipped_s + before.info.duration_s


def _holder(own: _Footage, longer: set[_Footage]) -> _Footage | None:
    length_s, overlapping = own.info.duration_s, None
    slack_s = min(_SLACK_S, length_s / 2)
    for other in sorted(longer, key=lambda other: other.order):
        if (start_s := _start_in(own, other)) is not None:
            shared_s = min(start_s + length_s, other.info.duration_s) - max(start_s, 0)
            if shared_s >= length_s - slack_s:
                return other
            if shared_s > slack_s:
                overlapping = other
    if overlapping:
        raise UserError(
            f"{own.run.path} and {overlapping.run.path} share some footage, which would count twice, and neither holds"
            " all of the other's; leave one out, or track all their recordings as one series"
        )
    return None


def _start_in(own: _Footage, other: _Footage) -> float | None:
    """The time in `other` at which this run begins, if they are known to come from the same footage."""
    a, b = own.info, other.info
    if len(a.views) != len(b.views):  # A rig and one of its cameras are two places.
        return None
    if a.contents and b.contents:
        return a.contents.start_in(b.contents)
    if device(a) or device(b):
        return 0 if (a.input, own.start) == (b.input, other.start) else None
    if b.source_extent and Path(b.input) in Path(a.input).parents:
        if own.start and other.start and (start_s := own.start.timestamp() - other.start.timestamp()) > -_SLACK_S:
            return start_s
        raise UserError(
            f"{own.run.path} tracks a part of the series in {other.run.path}, and nothing says which; leave one out"
        )
    if (match := own.sightings.match(other.sightings)) is not None and not (own.skipped_s or other.skipped_s):
        return 0 if match else None
    replayed = a.live or (b.live and b.duration_s - a.duration_s <= _SLACK_S)
    if a.input == b.input and (replayed or own.skipped_s or other.skipped_s):
        return own.skipped_s - other.skipped_s
    if (own.start, a.frames) != (other.start, b.frames):
        return None
    # Too few people walked to tell by. A sweep's jobs have the same input, but a new recording may take an old path.
    filmed_anew = a.fingerprint != b.fingerprint and (a.config, a.site, a.algorithm) == (b.config, b.site, b.algorithm)
    return 0 if (a.input == b.input and not filmed_anew) or (own.tracks and own.tracks == other.tracks) else None


def _is_as_long(own: _Footage, holder: _Footage) -> bool:
    """With a corrected frame rate, the same frames take another time."""
    short_s = holder.info.duration_s - own.info.duration_s
    return own.info.frames == holder.info.frames or short_s <= min(_SLACK_S, own.info.duration_s / 4)


def _is_better(own: _Footage, other: _Footage, site: Site | None) -> bool:
    """Who tracks again with another start time or pose is correcting it. Otherwise the first that was named counts."""

    def merits(footage: _Footage) -> tuple[bool, ...]:
        info = footage.info
        return not site or fits_pose(site, info), info.finished, not info.live, not info.pose_doubt, bool(footage.start)

    if merits(own) != merits(other):
        return merits(own) > merits(other)
    a, b = own.info, other.info
    both_found = a.floor_residual_m is not None and b.floor_residual_m is not None
    is_same = hang_alike(a, b) and (both_found or (a.site.camera, a.views) == (b.site.camera, b.views))
    if (is_same and (own.start, a.fps) == (other.start, b.fps)) or tracked_s(own.run) == tracked_s(other.run):
        return own.order < other.order
    return tracked_s(own.run) > tracked_s(other.run)

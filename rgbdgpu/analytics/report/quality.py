"""What a reader should know before trusting a place's figures. No sentence holds a path."""

import re
from collections import Counter
from collections.abc import Iterator, Sized
from typing import NamedTuple

import numpy as np
import shapely

from rgbdgpu.analytics.downtime import TOLERATED_S
from rgbdgpu.analytics.frames import ReframedRun
from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.report.days import cause, unusual
from rgbdgpu.analytics.report.words import between, counted, duration, percent
from rgbdgpu.analytics.store import Store
from rgbdgpu.geometry.site import TRACKED_WITH
from rgbdgpu.results.run import RunInfo

_DOUBTFUL_LOSS, _DOUBTFUL_UNSEEN, _DOUBTFUL_ENDS = 0.02, 0.2, 0.2
_PATH = re.compile(r"(?<!\S)/\S*/")
"""Up to a file's name."""


class Note(NamedTuple):
    text: str
    warning: bool = False
    leads: bool = False
    """It puts all figures in doubt, so it stands above them too."""


def notes(place: Place, repeats: dict[str, str]) -> list[Note]:
    every = [*_time(place), *_cameras(place), *_site(place), *_drawings(place), *_tracks(place)]
    names = {run.name for run in place.summaries}
    every += [
        Note(f"The run “{name}” is left out, since it tracks the same recording as “{kept}”.", True)
        for name, kept in repeats.items()
        if kept in names
    ]
    return sorted(every, key=lambda note: not note.warning)


def store_notes(store: Store) -> list[Note]:
    return [Note(text, True, leads=True) for text in _store(store)]


def _store(store: Store) -> Iterator[str]:
    cameras = dict(store.doors)
    longest_s = max((place.observed.total_s for place in cameras), default=0)
    if longest_s - store.observed.total_s > min(_DOUBTFUL_LOSS * longest_s, TOLERATED_S):
        place, door = min(store.doors, key=lambda own: own[0].observed_at("line", own[1]).total_s)
        yield (
            f"Visitors are known only for the {duration(store.observed.total_s)} in which all doors were observed."
            f" The door “{door}” at “{place.name}” was observed least."
        )
    if len(cameras) > 1 and not store.start_time:
        yield "The cameras at the doors have no time of day, so they are taken to have started together."
    if store.one_way_days:
        yield (
            f"Occupancy is unknown on {counted(store.one_way_days, 'day')}, on which entries and exits differ by half"
            " or more. The site's doors may lack one, or a line may point the wrong way."
        )
    if store.looks_reversed:
        yield (
            "Visitors and occupancy are unknown, because people leave before any have come in, and come in after the"
            " last have left. Check that each door's arrow points into the store; to reverse it, swap the two ends of"
            " its line."
        )


def _time(place: Place) -> Iterator[Note]:
    span_s, off, missed = place.observed.end_s, place.downtime, unusual(place)
    if len(missed):
        worst = missed.loc[missed["missed_s"].idxmax()].to_dict()
        when = between(place, worst["start_s"], worst["start_s"] + worst["duration_s"])
        text = f"The camera was off for {duration(worst['duration_s'])}, {when}: {cause(worst['cause'])}."
        if TOLERATED_S < worst["missed_s"] < worst["duration_s"] - TOLERATED_S:
            text += f" It is usually on for {duration(worst['missed_s'])} of that time."
        if len(missed) > 1:
            text += f" It was off {counted(len(missed) - 1, 'more time')}, as listed above."
        missed_s = missed["missed_s"].mask(missed["missed_s"] < 1, missed["duration_s"]).sum()
        yield Note(text, missed_s > min(_DOUBTFUL_LOSS * span_s, TOLERATED_S))
    lost_s = span_s - place.observed.total_s
    if lost_s <= 1e-3:
        yield Note(f"All {duration(span_s)} from the start to the end was observed.")
    elif len(off):
        yield Note(f"{duration(lost_s)} of {duration(span_s)} was not observed, and nothing is known of that time.")
    if (brief_s := lost_s - off["duration_s"].sum()) > 1e-3:
        text = f"{duration(brief_s)} was lost in brief gaps, such as dropped frames."
        yield Note(text, brief_s > _DOUBTFUL_LOSS * place.observed.total_s)
    if not all(run.info.finished for run in place.summaries):
        yield Note("A run was still going, or had been cut short. It counts up to its last save.")


def _cameras(place: Place) -> Iterator[Note]:
    lost_s, infos = place.gaps.groupby("stream")["duration_s"].sum(), [run.info for run in place.summaries]
    if lost_s.get("view"):
        yield from _lost_views(place)
    if lost_s.get("color"):
        yield Note(f"Colour was missing for {duration(lost_s['color'])}, in which people are told apart less surely.")
    if moves := sum(move.frame > 0 for info in infos for move in info.moves):
        yield Note(f"A camera was knocked {counted(moves, 'time')}, and its new position was worked out.", True)
    yield from _views(place)
    yield from calibration_notes(infos)
    if joins := sum(own.joins for own in place.totals):
        yield Note(
            f"Somebody was in view as one run ended and the next began, {counted(joins, 'time')}. They count once."
        )
    if len(place.chains) > 1 and not place.summaries[0].start_time:
        text = "Nothing tells whether all these runs follow each other, as they have no time of day."
        yield Note(f"{text} If they do, somebody who is in view as one ends counts again in the next.")


def _lost_views(place: Place) -> Iterator[Note]:
    for camera, lost_s in place.gaps[place.gaps["stream"] == "view"].groupby("camera")["duration_s"].sum().items():
        who = f"The camera “{camera}” was" if camera else "Some of the cameras were"
        yield Note(f"{who} missing for {duration(lost_s)} in all, so some people may not have been seen.", True)
    for kind, names in (("line", place.lines), ("zone", place.zones)):
        for name in names:
            if (lost_s := place.observed.total_s - place.observed_at(kind, name).total_s) > 1e-3:
                text = f"The {kind} “{name}” was not observed for {duration(lost_s)} of the time that others were."
                yield Note(text, lost_s > _DOUBTFUL_LOSS * place.observed.total_s)


def _views(place: Place) -> Iterator[Note]:
    runs = place.summaries
    carried = [run.name for run in runs if isinstance(run.run, ReframedRun) and run.run.has_moved]
    if moved := carried or [run.name for run in runs if any(not move.frame for move in run.info.moves)]:
        yield Note(f"The camera had moved by the run “{moved[0]}”. It was located by the room, so places still match.")
    if carried and place.site.is_drawn and not runs[-1].applied.source.is_one_cameras:
        text = "The site does not say for which of the camera's positions it was drawn, so the earliest is taken."
        yield Note(f"{text} 'rgbdgpu calibrate' saves the view in the site file.", True)
    if len(runs) == 1:
        return
    if not place.site.name:
        how = "show the same view" if all(run.info.outline for run in runs) else "have the same lens and mount"
        yield Note(f"The {len(runs)} runs are added up, as they {how} and have the same zones and lines.")
    elif other := next((run for run in runs if not run.shares_camera(runs[0])), None):
        text = f"The {len(runs)} runs are added up, as their site has one name. But “{other.name}” has another view"
        yield Note(f"{text} than “{runs[0].name}”, so the same zones and lines may not fit both.", True)
    else:
        yield Note(f"The {len(runs)} runs are added up, as their site has one name.")


def calibration_notes(infos: list[RunInfo]) -> Iterator[Note]:
    def among(some: Sized) -> str:
        return f" in {len(some)} of the {len(infos)} runs" if len(some) < len(infos) else ""

    if doubted := [info for info in infos if info.pose_doubt]:
        text = f"The footage contradicts the camera's calibration{among(doubted)}, and was tracked all the same."
        yield Note(f"{text} Its figures may be wrong.", True, leads=True)
    unverified = [info.verdict for info in infos if info.verdict and info.verdict.state == "unverified"]
    if unverified:
        reason = _PATH.sub("", Counter(verdict.reason for verdict in unverified).most_common(1)[0][0])
        text = f"The camera's calibration is unverified{among(unverified)}{': ' if reason else ''}{reason}."
        never = not any(info.verdict and info.verdict.state == "verified" for info in infos)
        yield Note(f"{text} Heights and places may be wrong." if never else text, never, leads=never)


def _site(place: Place) -> Iterator[Note]:
    runs = place.summaries
    for source in dict.fromkeys(run.applied.source for run in runs if run.applied.source.is_doubtful):
        yield Note(f"The site is {source.said(with_path=False)}.", True)
    if any(run.applied.crops for run in runs):
        yield Note("The site leaves out some floor that was tracked. Nobody is counted while they are there.")
    if lacking := [run.name for run in runs if run.applied.lacks_floor]:
        text = f"Up to the run “{lacking[-1]}”, part of the site's floor was not tracked, so people there are missing."
        yield Note(text, True)
    for kind, name in sorted({shape for run in runs for shape in run.applied.untracked}):
        count = sum((kind, name) in run.applied.untracked for run in runs)
        yield Note(f"The {kind} “{name}” lies on that floor, so it is not observed in {counted(count, 'run')}.", True)
    other = [
        r.name for r in runs if r.site.differs(place.site, TRACKED_WITH) or r.info.site.entrances != r.site.entrances
    ]
    if other:
        text = f"Up to the run “{other[-1]}”, people were tracked with another area, exclusions or entrances."
        yield Note(f"{text} The plan shows the latest.", True)


def _drawings(place: Place) -> Iterator[Note]:
    site, people = place.site, place.people
    shapes = [("zone", name, shapely.Polygon(zone)) for name, zone in site.zones.items()]
    for kind, name, shape in shapes + [("line", name, shapely.LineString(ends)) for name, ends in site.lines.items()]:
        edge_m = shapely.get_coordinates(shape.segmentize(shape.length / 50))
        seen = place.in_view(edge_m) & site.covers(edge_m)
        if (unseen := 1 - seen.mean()) > _DOUBTFUL_UNSEEN and (kind == "line" or not seen.any()):
            part = "lies" if unseen == 1 else "lies partly"
            yield Note(f"The {kind} “{name}” {part} outside the tracked view, where nobody is counted.", True)
        if kind == "line" and len(people):
            ends = (shapely.points(people[f"{end}_x_m"], people[f"{end}_y_m"]) for end in ("first", "last"))
            near = np.sum([shapely.dwithin(shape, points, place.settings.line_margin_m) for points in ends])
            if near > max(_DOUBTFUL_ENDS * (place.crossings["line"] == str(name)).sum(), 4):
                text = f"People appeared or vanished right at the line “{name}” {counted(near, 'time')}, so it may"
                yield Note(f"{text} miss crossings. It counts best where people are in view on both sides.", True)


def _tracks(place: Place) -> Iterator[Note]:
    if static := place.runs["static_tracks"].sum():
        verb = "Included" if place.settings.include_static else "Left out"
        yield Note(f"{verb}: {counted(static, 'figure')} that never moved, such as a mannequin or a seated clerk.")
    rows, seen = (sum(run.census[column].sum() for run in place.summaries) for column in ("rows", "seen"))
    if seen < rows:
        yield Note(f"{percent(1 - seen / rows)} of positions were filled in, while somebody was hidden for a moment.")
    staff = "Staff are counted like anybody else, since the site has no staff_zones."
    if place.site.staff_zones:
        staff = (
            f"Left out as staff: {counted(place.people['staff'].sum(), 'track')} with time in a staff zone. Staff who"
            " pass through this view without stopping in one count as customers. The counting lines count everybody."
        )
    yield Note("Somebody who leaves the view and returns is seen as a new person.")
    yield Note(staff)

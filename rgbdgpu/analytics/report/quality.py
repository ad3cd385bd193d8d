"""What a reader should know before trusting a place's figures. No sentence names a file."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from rgbdgpu.analytics.place import Place
from rgbdgpu.analytics.report.sight import in_sight
from rgbdgpu.analytics.report.words import counted, duration, percent
from rgbdgpu.geometry.site import TRACKED_WITH

_DOUBTFUL_LOSS, _DOUBTFUL_UNSEEN, _DOUBTFUL_ENDS = 0.02, 0.2, 0.2
_CAUSES = {
    "outage": "the camera was out",
    "dropped": "frames were dropped",
    "knocked": "the camera was knocked out of place",
    "ended": "the recording broke off",
}


class Note(NamedTuple):
    text: str
    warning: bool = False


def notes(place: Place, repeats: dict[str, str]) -> list[Note]:
    every = [*_time(place), *_cameras(place), *_drawings(place), *_tracks(place)]
    names = {run.name for run in place.findings}
    every += [
        Note(f"The run “{name}” is left out, since it tracks the same recording as “{kept}”.", True)
        for name, kept in repeats.items()
        if kept in names
    ]
    return sorted(every, key=lambda note: not note.warning)


def _time(place: Place) -> Iterator[Note]:
    recorded_s, gaps = place.runs["duration_s"].sum(), place.gaps[place.gaps["unobserved"]]
    if (lost_s := recorded_s - place.runs["observed_s"].sum()) > 1e-3 and len(gaps):
        worst = gaps.loc[gaps["duration_s"].idxmax()]
        cause = _CAUSES.get(worst["kind"], "images could not be read")
        which = f", in {len(gaps):,} gaps. The longest took {duration(worst['duration_s'])}" * (len(gaps) > 1)
        text = f"{duration(lost_s)} of {duration(recorded_s)} was not observed{which}: {cause}."
        yield Note(text, lost_s > _DOUBTFUL_LOSS * recorded_s)
    else:
        yield Note(f"All {duration(recorded_s)} of the recording was observed.")
    if (between_s := place.observed.end_s - recorded_s) >= 1:
        yield Note(f"Nothing is known of the {duration(between_s)} between the {len(place.findings)} runs.")
    if not all(run.info.finished for run in place.findings):
        yield Note("A live run was still going, or had been cut short. It counts up to its last save.")


def _cameras(place: Place) -> Iterator[Note]:
    lost_s, infos = place.gaps.groupby("stream")["duration_s"].sum(), [run.info for run in place.findings]
    if lost_s.get("view"):
        yield Note(f"Some of the cameras were missing for {duration(lost_s['view'])} in all.", True)
    if lost_s.get("color"):
        yield Note(f"Colour was missing for {duration(lost_s['color'])}, in which people are told apart less surely.")
    if moves := sum(len(info.moves) for info in infos):
        yield Note(f"A camera was knocked {counted(moves, 'time')}, and its new position was worked out.", True)
    if any(info.pose_doubt for info in infos):
        yield Note("The camera does not seem to hang as the site states, so positions may be off.", True)
    if len(infos) > 1:
        yield Note(f"The {len(infos)} runs are added up, as they have the same lens, mount, zones and lines.")
    if earlier := [run.name for run in place.findings if run.site.differs(place.site, TRACKED_WITH)]:
        text = f"Up to the run “{earlier[-1]}”, people were tracked with another area, exclusions or entrances."
        yield Note(f"{text} The plan shows the latest.", True)


def _drawings(place: Place) -> Iterator[Note]:
    site, people = place.site, place.people
    shapes = [("zone", name, shapely.Polygon(zone)) for name, zone in site.zones.items()]
    for kind, name, shape in shapes + [("line", name, shapely.LineString(ends)) for name, ends in site.lines.items()]:
        edge_m = shapely.get_coordinates(shape.segmentize(shape.length / 50))
        seen = in_sight(place.findings[0].info, edge_m) & site.covers(edge_m)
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
    rows, seen = (sum(run.census[column].sum() for run in place.findings) for column in ("rows", "seen"))
    if seen < rows:
        yield Note(f"{percent(1 - seen / rows)} of positions were filled in, while somebody was hidden for a moment.")
    yield Note("Somebody who leaves the view and returns is seen as a new person. Staff are counted like anybody else.")

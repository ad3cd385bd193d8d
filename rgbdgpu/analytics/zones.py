"""Visits to zones, and the moves from one to the next."""

import numpy as np
import pandas as pd
import shapely

from rgbdgpu.analytics.observed import Observed
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.analytics.tracks import Tracks
from rgbdgpu.geometry.site import Polygon


def visits(tracks: Tracks, name: str, zone: Polygon, observed: Observed, settings: AnalyticsSettings) -> pd.DataFrame:
    """A visit ends only clearly outside the zone, and its dwell is the time spent inside.

    It is `lost` if its track begins or ends while standing there, as when somebody is hidden for good.
    """
    shape = shapely.Polygon(zone)
    near = _within(shape.buffer(settings.zone_margin_m) | shape, tracks.x_m, tracks.y_m)
    stay = np.cumsum(tracks.first[near] | (np.diff(near, prepend=-2) > 1))
    inside = _within(shape, tracks.x_m[near], tracks.y_m[near])
    rows = near[inside]
    _, starts, counts = np.unique(stay[inside], return_index=True, return_counts=True)
    first, last = rows[starts], rows[starts + counts - 1]
    length_s = tracks.length_s[rows]
    dwell_s, still_s = (np.add.reduceat(own, starts) for own in (length_s, length_s * tracks.standing[rows]))
    lost = (tracks.first[first] & tracks.standing[first]) | (tracks.last[last] & tracks.standing[last])

    # Cut off: they may have come earlier, or left later, in time that nobody observed.
    time_s, stride_s = tracks.time_s, settings.stride_s
    before_s = np.where(tracks.first[first], time_s[first] - 2 * stride_s, time_s[first - 1])
    after_s = np.where(tracks.last[last], time_s[last] + 2 * stride_s, time_s.take(last + 1, mode="clip"))
    cut_off = np.maximum(observed.lost(before_s, time_s[first]), observed.lost(time_s[last], after_s)) > stride_s

    table = {"track_id": tracks.track_id[first], "enter_s": tracks.from_s[first]}
    table |= {"leave_s": tracks.until_s[last], "dwell_s": dwell_s, "cut_off": cut_off, "still_s": still_s, "lost": lost}
    kept = dwell_s.round(6) >= settings.shortest_visit_s
    return pd.DataFrame({"zone": name} | {key: column[kept] for key, column in table.items()})


def dwell(visits: pd.DataFrame, zones: list[str]) -> pd.DataFrame:
    """A visit that was cut off is longer than it looks, so it enters the mean and the median only if it is long."""
    whole_mean_s = visits["dwell_s"].mask(visits["cut_off"]).groupby(visits["zone"]).transform("mean")
    stubs = visits["cut_off"] & (visits["dwell_s"] < whole_mean_s)
    every, telling = visits.groupby("zone"), visits[~stubs].groupby("zone")["dwell_s"]
    people = visits.drop_duplicates(["zone", "run", "track_id"]).groupby("zone").size()
    counts = {"visits": every.size(), "people": people, "cut_off": every["cut_off"].sum()}
    times = {"mean_s": telling.mean(), "median_s": telling.median(), "longest_s": every["dwell_s"].max()}
    table = pd.DataFrame(counts | times | {"total_s": every["dwell_s"].sum()}).reindex(zones)
    table = table.fillna(dict.fromkeys([*counts, "total_s"], 0)).astype(dict.fromkeys(counts, int))
    return table.rename_axis("zone").reset_index()


def flows(visits: pd.DataFrame) -> pd.DataFrame:
    """From each visit to that person's next. Going into a zone that lies within another is no move between them."""
    earlier = visits.sort_values(["run", "track_id", "enter_s", "leave_s"], ascending=[True, True, True, False])
    later = earlier.groupby(["run", "track_id"])[["zone", "leave_s"]].shift(-1)
    moved = (later["leave_s"] > earlier["leave_s"]) & (later["zone"] != earlier["zone"])
    moves = pd.DataFrame({"from_zone": earlier["zone"], "to_zone": later["zone"]})[moved]
    return moves.value_counts().reset_index(name="moves")


def _within(shape: shapely.Geometry, x_m: np.ndarray, y_m: np.ndarray) -> np.ndarray:
    """The numbers of the places that lie in the shape."""
    left_m, low_m, right_m, high_m = shape.bounds
    boxed = np.flatnonzero((left_m <= x_m) & (x_m <= right_m) & (low_m <= y_m) & (y_m <= high_m))
    shapely.prepare(shape)
    return boxed[shapely.intersects_xy(shape, x_m[boxed], y_m[boxed])]

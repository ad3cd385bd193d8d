"""All that a chain of runs holds of interest. A person and all that they do belong to the run that first saw them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rgbdgpu.analytics.chains import Chain
from rgbdgpu.analytics.crossings import crossings
from rgbdgpu.analytics.groups import first_steps_m, groups
from rgbdgpu.analytics.heights import standing_heights_m
from rgbdgpu.analytics.joins import joined_census
from rgbdgpu.analytics.lines import Line
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.analytics.tracks import Tracks, whole_tracks
from rgbdgpu.analytics.zones import visits

MOST_PATHS = 250
_POINTS_A_PATH = 120
_CROSSINGS = {"line": str, "track_id": int, "time_s": float, "direction": str}
_VISITS = {"zone": str, "track_id": int, "enter_s": float, "leave_s": float, "dwell_s": float, "cut_off": bool}
_VISITS |= {"still_s": float, "lost": bool}


@dataclass(frozen=True, eq=False)
class Summary:
    people: pd.DataFrame
    crossings: pd.DataFrame
    visits: pd.DataFrame
    heat: pd.Series
    """Customers' seconds, by the cell's column and row. A cell may come more than once."""
    paths: dict[int, np.ndarray]
    """Of a random sample of customers, as (n, 2). A row of NaN stands for a hole."""
    static: pd.Series
    """How many figures never moved, by the run's name."""
    joins: int
    """How many tracks continue one of an earlier run."""


def summarise(chain: Chain, settings: AnalyticsSettings, most_paths: int) -> Summary:
    everyone, site = joined_census(chain), chain.runs[0].site
    wanted = everyone[~everyone["static"] | settings.include_static]
    persons = wanted["person"].drop_duplicates()
    sample = persons.sample(min(len(persons), most_paths), random_state=0).to_numpy()
    people, steps_m, crossed, visited, heat = [], [], [_empty(_CROSSINGS)], [_empty(_VISITS)], []
    paths: dict[int, np.ndarray] = {}
    observed = {str(name): chain.observed_at(("zone", str(name))) for name in site.zones}
    for tracks in whole_tracks(chain, wanted):
        stays = {
            str(name): visits(tracks, str(name), zone, observed[str(name)], settings)
            for name, zone in site.zones.items()
        }
        people.append(_people(tracks, [stays[name] for name in site.staff_zones], settings))
        is_staff = people[-1]["staff"].to_numpy()
        steps_m.append(first_steps_m(tracks))
        crossed += [crossings(tracks, Line(*line), settings) for line in site.lines.items()]
        visited += stays.values()
        heat.append(_heat(tracks, ~is_staff[tracks.number], settings.heat_cell_m))
        paths |= _paths(tracks, np.setdiff1d(sample, people[-1]["track_id"][is_staff]), settings.stride_s)
    everybody = _grouped(pd.concat(people, ignore_index=True), np.concatenate(steps_m), settings)
    staff = everybody["track_id"][everybody["staff"]]
    passed, stayed = (pd.concat(own, ignore_index=True) for own in (crossed, visited))
    passed["staff"], stayed["staff"] = passed["track_id"].isin(staff), stayed["track_id"].isin(staff)
    names, is_first = np.array([run.name for run in chain.runs], object), everyone["person"] == everyone.index

    def in_own_runs(table: pd.DataFrame, *times: str) -> pd.DataFrame:
        table = table.sort_values([times[0], "track_id"], ignore_index=True)
        track_id, run = (everyone[name].to_numpy(int)[table["track_id"].to_numpy(int)] for name in ("track_id", "run"))
        own_s = {name: table[name] - np.take(chain.offsets_s, run) for name in times}
        return table.assign(**own_s, track_id=track_id, run=pd.Series(names[run], dtype=str))

    return Summary(
        in_own_runs(everybody, "enter_s", "leave_s"),
        in_own_runs(passed, "time_s"),
        in_own_runs(stayed, "enter_s", "leave_s"),
        pd.concat(heat),
        paths,
        pd.Series(names[everyone["run"][is_first & everyone["static"]]]).value_counts(),
        int((~is_first & ~everyone["static"]).sum()),
    )


def _empty(columns: dict[str, type]) -> pd.DataFrame:
    return pd.DataFrame(columns=list(columns)).astype(columns)


def _people(tracks: Tracks, in_staff_zones: list[pd.DataFrame], settings: AnalyticsSettings) -> pd.DataFrame:
    first, last = tracks.first, tracks.last
    table = {"track_id": tracks.track_id[first], "enter_s": tracks.from_s[first], "leave_s": tracks.until_s[last]}
    for end, rows in (("first", first), ("last", last)):
        table |= {f"{end}_x_m": tracks.x_m[rows], f"{end}_y_m": tracks.y_m[rows]}
    height_m, worked_s = standing_heights_m(tracks, settings.child_height_m), np.zeros(len(tracks.starts))
    for own in in_staff_zones:
        np.add.at(worked_s, table["track_id"].searchsorted(own["track_id"]), own["dwell_s"])
    staff = worked_s.round(6) >= np.minimum(settings.staff_s, (table["leave_s"] - table["enter_s"]) / 2)
    return pd.DataFrame(table | {"height_m": height_m, "child": height_m < settings.child_height_m, "staff": staff})


def _grouped(people: pd.DataFrame, steps_m: np.ndarray, settings: AnalyticsSettings) -> pd.DataFrame:
    """Staff have no group."""
    first_s = people["enter_s"][~people["staff"]].sort_values(kind="stable")
    group = groups(first_s.to_numpy(), steps_m[first_s.index], settings)
    return people.assign(group=pd.Series(group + 1, first_s.index, "Int64"))


def _heat(tracks: Tracks, rows: np.ndarray, cell_m: float) -> pd.Series:
    column, row = (np.floor(metres[rows] / cell_m).astype(np.int64) for metres in (tracks.x_m, tracks.y_m))
    cell, keys = pd.factorize((column << 32) + (row + 2**31))
    index = pd.MultiIndex.from_arrays([keys >> 32, (keys & 0xFFFFFFFF) - 2**31])
    return pd.Series(np.bincount(cell, tracks.length_s[rows]), index, float)


def _paths(tracks: Tracks, sample: np.ndarray, hole_s: float) -> dict[int, np.ndarray]:
    paths, starts, ends = {}, tracks.starts, np.flatnonzero(tracks.last) + 1
    drawn = np.isin(tracks.track_id[starts], sample)
    for start, end in zip(starts[drawn], ends[drawn], strict=True):
        xy_m = np.c_[tracks.x_m[start:end], tracks.y_m[start:end]]
        walked_m = np.append(0, np.linalg.norm(np.diff(xy_m, axis=0), axis=1).cumsum())
        kept = np.unique(np.searchsorted(walked_m, np.linspace(0, walked_m[-1], _POINTS_A_PATH)))
        stretch = np.cumsum(tracks.step_s[start:end] > 2 * hole_s)[kept]
        paths[int(tracks.track_id[start])] = np.insert(xy_m[kept], np.flatnonzero(np.diff(stretch)) + 1, np.nan, axis=0)
    return paths

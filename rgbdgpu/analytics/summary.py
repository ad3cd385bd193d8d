"""All that a chain of runs holds of interest. A person and all that they do belong to the run that first saw them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rgbdgpu.analytics.chains import Chain
from rgbdgpu.analytics.crossings import crossings
from rgbdgpu.analytics.joins import joined_census
from rgbdgpu.analytics.lines import Line
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.analytics.tracks import Tracks, whole_tracks
from rgbdgpu.analytics.zones import visits

MOST_PATHS = 250
_POINTS_A_PATH = 120
_CROSSINGS = {"line": str, "track_id": int, "time_s": float, "direction": str}
_VISITS = {"zone": str, "track_id": int, "enter_s": float, "leave_s": float, "dwell_s": float, "cut_off": bool}


@dataclass(frozen=True, eq=False)
class Summary:
    people: pd.DataFrame
    crossings: pd.DataFrame
    visits: pd.DataFrame
    heat: pd.Series
    """Seconds, by the cell's column and row."""
    paths: dict[int, np.ndarray]
    """Of a random sample of people, as (n, 2). A row of NaN stands for a hole."""
    static: pd.Series
    """How many figures never moved, by the run's name."""
    joins: int
    """How many tracks continue one of an earlier run."""


def summarise(chain: Chain, settings: AnalyticsSettings) -> Summary:
    everyone, site = joined_census(chain), chain.runs[0].site
    wanted = everyone[~everyone["static"] | settings.include_static]
    persons = wanted["person"].drop_duplicates()
    sample = persons.sample(min(len(persons), MOST_PATHS), random_state=0).to_numpy()
    people, crossed, visited, heat = [], [_empty(_CROSSINGS)], [_empty(_VISITS)], []
    paths: dict[int, np.ndarray] = {}
    observed = {name: chain.observed_at(("zone", str(name))) for name in site.zones}
    for tracks in whole_tracks(chain, wanted):
        people.append(_people(tracks))
        crossed += [crossings(tracks, Line(*line), settings) for line in site.lines.items()]
        visited += [visits(tracks, str(name), zone, observed[name], settings) for name, zone in site.zones.items()]
        heat.append(_heat(tracks, settings.heat_cell_m))
        paths |= _paths(tracks, sample, settings.stride_s)
    names, is_first = np.array([run.name for run in chain.runs], object), everyone["person"] == everyone.index

    def in_own_runs(tables: list[pd.DataFrame], *times: str) -> pd.DataFrame:
        table = pd.concat(tables).sort_values([times[0], "track_id"], ignore_index=True)
        track_id, run = (everyone[name].to_numpy(int)[table["track_id"].to_numpy(int)] for name in ("track_id", "run"))
        own_s = {name: table[name] - np.take(chain.offsets_s, run) for name in times}
        return table.assign(**own_s, track_id=track_id, run=pd.Series(names[run], dtype=str))

    return Summary(
        in_own_runs(people, "enter_s", "leave_s"),
        in_own_runs(crossed, "time_s"),
        in_own_runs(visited, "enter_s", "leave_s"),
        pd.concat(heat).groupby(level=[0, 1]).sum(),
        paths,
        pd.Series(names[everyone["run"][is_first & everyone["static"]]]).value_counts(),
        int((~is_first & ~everyone["static"]).sum()),
    )


def _empty(columns: dict[str, type]) -> pd.DataFrame:
    return pd.DataFrame(columns=list(columns)).astype(columns)


def _people(tracks: Tracks) -> pd.DataFrame:
    first, last = tracks.first, tracks.last
    table = {"track_id": tracks.track_id[first], "enter_s": tracks.from_s[first], "leave_s": tracks.until_s[last]}
    for end, rows in (("first", first), ("last", last)):
        table |= {f"{end}_x_m": tracks.x_m[rows], f"{end}_y_m": tracks.y_m[rows]}
    return pd.DataFrame(table)


def _heat(tracks: Tracks, cell_m: float) -> pd.Series:
    cells = [np.floor(metres / cell_m).astype(int) for metres in (tracks.x_m, tracks.y_m)]
    return pd.Series(tracks.until_s - tracks.from_s).groupby(cells).sum()


def _paths(tracks: Tracks, sample: np.ndarray, hole_s: float) -> dict[int, np.ndarray]:
    paths, starts, ends = {}, np.flatnonzero(tracks.first), np.flatnonzero(tracks.last) + 1
    drawn = np.isin(tracks.track_id[starts], sample)
    for start, end in zip(starts[drawn], ends[drawn], strict=True):
        xy_m = np.c_[tracks.x_m[start:end], tracks.y_m[start:end]]
        walked_m = np.append(0, np.linalg.norm(np.diff(xy_m, axis=0), axis=1).cumsum())
        kept = np.unique(np.searchsorted(walked_m, np.linspace(0, walked_m[-1], _POINTS_A_PATH)))
        stretch = np.cumsum(tracks.step_s[start:end] > 2 * hole_s)[kept]
        paths[int(tracks.track_id[start])] = np.insert(xy_m[kept], np.flatnonzero(np.diff(stretch)) + 1, np.nan, axis=0)
    return paths

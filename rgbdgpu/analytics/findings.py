"""All that one run holds of interest, from two passes over its tracks."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from rgbdgpu.analytics.crossings import crossings
from rgbdgpu.analytics.lines import Line
from rgbdgpu.analytics.observed import Observed
from rgbdgpu.analytics.settings import AnalyticsSettings
from rgbdgpu.analytics.tracks import Tracks, census, whole_tracks
from rgbdgpu.analytics.zones import visits
from rgbdgpu.geometry.site import Site
from rgbdgpu.results.run import Run, RunInfo

MOST_PATHS = 250
_POINTS_A_PATH = 120
_CROSSINGS = {"line": str, "track_id": int, "time_s": float, "direction": str}
_VISITS = {"zone": str, "track_id": int, "enter_s": float, "leave_s": float, "dwell_s": float, "cut_off": bool}


@dataclass(frozen=True, eq=False)
class Findings:
    name: str
    info: RunInfo
    site: Site
    """With the zones and lines that were counted."""
    observed: Observed
    census: pd.DataFrame
    people: pd.DataFrame
    crossings: pd.DataFrame
    visits: pd.DataFrame
    heat: pd.Series
    """Seconds, by the cell's column and row."""
    paths: dict[int, np.ndarray]
    """Of a random sample of tracks, as (n, 2). A row of NaN stands for a hole."""

    @property
    def start_time(self) -> datetime | None:
        return self.info.start_time


def examine(run: Run, name: str, site: Site, settings: AnalyticsSettings) -> Findings:
    everyone, observed = census(run), Observed.of(run.info)
    wanted = everyone[~everyone["static"] | settings.include_static]
    sample = wanted.sample(min(len(wanted), MOST_PATHS), random_state=0).index.to_numpy()
    people, crossed, visited, heat = [], [_empty(_CROSSINGS)], [_empty(_VISITS)], []
    paths: dict[int, np.ndarray] = {}
    for tracks in whole_tracks(run, wanted):
        people.append(_people(tracks))
        crossed += [crossings(tracks, Line(*line), settings) for line in site.lines.items()]
        visited += [visits(tracks, str(name), zone, observed, settings) for name, zone in site.zones.items()]
        heat.append(_heat(tracks, settings.heat_cell_m))
        paths |= _paths(tracks, sample, settings.stride_s)
    return Findings(
        name,
        run.info,
        site,
        observed,
        everyone,
        _in_order(people, "enter_s"),
        _in_order(crossed, "time_s"),
        _in_order(visited, "enter_s"),
        pd.concat(heat).groupby(level=[0, 1]).sum(),
        paths,
    )


def _empty(columns: dict[str, type]) -> pd.DataFrame:
    return pd.DataFrame(columns=list(columns)).astype(columns)


def _in_order(tables: list[pd.DataFrame], by: str) -> pd.DataFrame:
    return pd.concat(tables).sort_values([by, "track_id"], ignore_index=True)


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

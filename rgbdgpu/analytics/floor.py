"""The floor that a site covers, and tracks cropped to it after tracking."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import shapely

from rgbdgpu.geometry.site import FARTHEST_M, Site
from rgbdgpu.results.run import TRACKS_FILE, Run

_LONGEST_DIP_S = 2.0
"""Somebody who is off the floor for longer comes back as a new person, as they would in tracking."""
_ID_STEP = 10**9
"""Is added to their track id at each return."""
_EVERYWHERE = shapely.box(-2 * FARTHEST_M, -2 * FARTHEST_M, 2 * FARTHEST_M, 2 * FARTHEST_M)


def floor(site: Site) -> shapely.Geometry:
    """The area without the exclusions."""
    area, *exclusions = shapely.make_valid(
        [shapely.Polygon(site.area or _EVERYWHERE), *map(shapely.Polygon, site.exclusions)]
    )
    return area.difference(shapely.union_all(exclusions)) if exclusions else area


class CroppedTracks:
    def __init__(self, run: Run, site: Site) -> None:
        self._run, self._floor = run, floor(site)
        shapely.prepare(self._floor)
        rows = _turns(
            pd.concat(_turns(part[["track_id", "frame", "time_s"]].assign(on=on)) for part, on in self._read())
        )
        left_s = rows["time_s"].where(rows["on"]).groupby(rows["track_id"]).ffill().groupby(rows["track_id"]).shift()
        returns = rows["on"] & ~rows["on"].shift(fill_value=True) & (rows["time_s"] - left_s > _LONGEST_DIP_S)
        self._returns = _keys(rows["track_id"][returns], rows["frame"][returns])

    def parts(self) -> Iterator[pd.DataFrame]:
        for whole, on in self._read():
            part = whole[on]
            first, own = _keys(part["track_id"], 0), _keys(part["track_id"], part["frame"])
            returns = np.searchsorted(self._returns, own, "right") - np.searchsorted(self._returns, first)
            yield part.assign(track_id=part["track_id"] + _ID_STEP * returns)

    def _read(self) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        for part in self._run.parts(TRACKS_FILE):
            yield part, shapely.intersects_xy(self._floor, part["x_m"].to_numpy(), part["y_m"].to_numpy())


def _turns(rows: pd.DataFrame) -> pd.DataFrame:
    """In order of track and time: the first and the last row of each stretch that is on the floor, or off it."""
    rows = rows.sort_values(["track_id", "frame"], ignore_index=True)
    stretch = 2 * rows["track_id"] + rows["on"]
    return rows[(stretch != stretch.shift(1)) | (stretch != stretch.shift(-1))].reset_index(drop=True)


def _keys(track_id: pd.Series, frame: pd.Series | int) -> np.ndarray:
    """They sort by track, and then by frame."""
    return np.asarray(track_id * 2**32 + frame, np.int64)

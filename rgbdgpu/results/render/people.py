"""A table of tracks, looked up by the time of a frame."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class DrawnPerson:
    track_id: int
    xy_m: np.ndarray
    height_m: float
    observed: bool
    static: bool
    trail_m: np.ndarray
    """(n, 2), oldest first; the last is `xy_m`."""


class People:
    def __init__(self, tracks: "pd.DataFrame", trail_s: float, fps: float) -> None:
        tracks = tracks.sort_values("frame", kind="stable")
        self.xy_m = tracks[["x_m", "y_m"]].to_numpy(float)
        self._frame, self._time_s, self._id, self._height_m, self._observed, self._static = (
            tracks[name].to_numpy() for name in ("frame", "time_s", "track_id", "height_m", "observed", "static")
        )
        self._trail_s, self._reach_s = trail_s, 0.5 / fps

    def at(self, time_s: float) -> list[DrawnPerson]:
        """Those of the nearest frame, if that is within half a period."""
        near = slice(*self._time_s.searchsorted([time_s - self._reach_s, time_s + self._reach_s]))
        if near.start == near.stop:
            return []
        frame = self._frame[near][np.abs(self._time_s[near] - time_s).argmin()]
        start, stop = self._frame.searchsorted([frame, frame + 1])
        recent = slice(self._time_s.searchsorted(self._time_s[start] - self._trail_s), stop)
        return [
            DrawnPerson(
                track_id=int(self._id[row]),
                xy_m=self.xy_m[row],
                height_m=float(self._height_m[row]),
                observed=bool(self._observed[row]),
                static=bool(self._static[row]),
                trail_m=self.xy_m[recent][self._id[recent] == self._id[row]],
            )
            for row in range(start, stop)
        ]

"""A run's track table, read in parts and handed on as batches of whole tracks."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rgbdgpu.results.run import TRACKS_FILE, Run

_ROWS_A_BATCH = 500_000
_COLUMNS = ["track_id", "time_s", "x_m", "y_m"]


class Tracks:
    """Rows in the order of track and time. A row stands for one frame, and for half of any hole next to it."""

    def __init__(self, rows: pd.DataFrame, period_s: float) -> None:
        order = np.lexsort((rows["time_s"], rows["track_id"]))
        self.track_id = rows["track_id"].to_numpy(np.int64)[order]
        self.time_s, self.x_m, self.y_m = (rows[name].to_numpy(float)[order] for name in _COLUMNS[1:])
        self.first = self.track_id != np.roll(self.track_id, 1)
        self.first[:1] = True
        self.last = np.roll(self.first, -1)
        self.step_s = np.where(self.first, np.inf, self.time_s - np.roll(self.time_s, 1))
        """Since the track's row before."""
        self.from_s = np.where(self.first, self.time_s, self.time_s - (self.step_s - period_s) / 2)
        self.until_s = np.where(self.last, self.time_s + period_s, np.roll(self.from_s, -1))


def census(run: Run) -> pd.DataFrame:
    """By track id: its `rows`, how many of them were `seen`, whether it stayed `static`, and its `last_s`."""
    columns = {"rows": ("static", "size"), "seen": ("observed", "sum"), "static": ("static", "all")}
    parts = (part.groupby("track_id").agg(**columns, last_s=("time_s", "max")) for part in run.parts(TRACKS_FILE))
    return pd.concat(parts).groupby(level=0).agg({"rows": "sum", "seen": "sum", "static": "all", "last_s": "max"})


def whole_tracks(run: Run, wanted: pd.DataFrame) -> Iterator[Tracks]:
    """Those in `wanted`, a part of the census. A batch is held only until its last row is read. The first is empty."""
    rows = wanted.sort_values("last_s")["rows"]
    batch_of = rows.cumsum() // _ROWS_A_BATCH
    missing, held = rows.groupby(batch_of).sum().to_dict(), defaultdict(list)
    parts, period_s = run.parts(TRACKS_FILE), 1 / run.info.fps
    yield Tracks(next(parts), period_s)
    for part in parts:
        for batch, piece in part[_COLUMNS].groupby(part["track_id"].map(batch_of)):
            held[batch].append(piece)
            missing[batch] -= len(piece)
            if missing[batch] <= 0:
                yield Tracks(pd.concat(held.pop(batch)), period_s)

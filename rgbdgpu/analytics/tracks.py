"""Runs' track tables, read in parts and handed on as batches of whole tracks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd

from rgbdgpu.analytics.chains import Chain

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


def whole_tracks(chain: Chain, wanted: pd.DataFrame) -> Iterator[Tracks]:
    """Those in `wanted`, a part of the joined census, on the chain's timeline and with each `person` as their id.

    A batch is held only until its last row is read. The first is empty.
    """
    people = wanted.groupby("person").agg({"rows": "sum", "last_s": "max"})
    rows = people.sort_values("last_s")["rows"]
    batch_of = rows.cumsum() // _ROWS_A_BATCH
    missing, held = rows.groupby(batch_of).sum().to_dict(), defaultdict(list)
    period_s = 1 / chain.runs[0].info.fps
    yield Tracks(pd.DataFrame(columns=_COLUMNS), period_s)
    for number, own in wanted.groupby("run"):
        run, offset_s = chain.runs[cast(int, number)], chain.offsets_s[cast(int, number)]
        ids, person = pd.Index(own["track_id"]), own["person"].to_numpy()
        batches = batch_of.loc[person].to_numpy()
        for part in filter(len, run.parts()):
            track = ids.get_indexer(pd.Index(part["track_id"]))
            piece = np.column_stack([person[track], part["time_s"] + offset_s, part["x_m"], part["y_m"]])
            for batch in np.unique(batches[track[track >= 0]]):
                held[batch].append(piece[(track >= 0) & (batches[track] == batch)])
                missing[batch] -= len(held[batch][-1])
                if missing[batch] <= 0:
                    yield Tracks(pd.DataFrame(np.concatenate(held.pop(batch)), columns=_COLUMNS), period_s)

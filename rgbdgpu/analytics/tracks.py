"""Runs' track tables, read in parts and handed on as batches of whole tracks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from rgbdgpu.analytics.chains import Chain

WALKING_M_S = 0.35
"""Somebody who covers less in a second is standing."""
_ROWS_A_BATCH = 500_000
_COLUMNS = {"track_id": np.int64, "time_s": float, "x_m": float, "y_m": float, "height_m": float, "observed": bool}


class Tracks:
    """Rows in the order of track and time. A row stands for one frame, and for half of any hole next to it."""

    def __init__(self, rows: Mapping[str, np.ndarray], period_s: float) -> None:
        """Each track's `rows` are in order of time."""
        order = np.argsort(rows["track_id"], kind="stable")
        self.track_id, self.time_s, self.x_m, self.y_m, self.height_m, self.observed = (
            rows[name][order].astype(kind, copy=False) for name, kind in _COLUMNS.items()
        )
        self.period_s = period_s
        self.first = self.track_id != np.roll(self.track_id, 1)
        self.first[:1] = True
        self.last = np.roll(self.first, -1)
        self.starts, self.number = np.flatnonzero(self.first), np.cumsum(self.first) - 1
        """Each track's first row, and each row's track, counted from 0."""
        self.step_s = np.where(self.first, np.inf, self.time_s - np.roll(self.time_s, 1))
        """Since the track's row before."""
        self.from_s = np.where(self.first, self.time_s, self.time_s - (self.step_s - period_s) / 2)
        self.until_s = np.where(self.last, self.time_s + period_s, np.roll(self.from_s, -1))
        self.length_s = self.until_s - self.from_s

    @cached_property
    def standing(self) -> np.ndarray:
        """By how far they move in the second round each row."""
        rows, half = np.arange(len(self.time_s)), max(round(0.5 / self.period_s), 1)
        before = np.maximum(rows - half, self.starts[self.number])
        after = np.minimum(rows + half, np.flatnonzero(self.last)[self.number])
        x_m, y_m, time_s = (own[after] - own[before] for own in (self.x_m, self.y_m, self.time_s))
        return x_m**2 + y_m**2 <= (WALKING_M_S * time_s) ** 2


def whole_tracks(chain: Chain, wanted: pd.DataFrame) -> Iterator[Tracks]:
    """Those in `wanted`, a part of the joined census, on the chain's timeline and with each `person` as their id.

    A batch is held only until its last row is read. There is always one, which may be empty.
    """
    people = wanted.groupby("person").agg({"rows": "sum", "last_s": "max"})
    sizes = people.sort_values("last_s")["rows"]
    batch_of = sizes.cumsum() // _ROWS_A_BATCH
    missing, held = sizes.groupby(batch_of).sum().to_dict(), defaultdict(list)
    period_s = 1 / chain.runs[0].info.fps
    if wanted.empty:
        yield Tracks(dict.fromkeys(_COLUMNS, np.zeros(0)), period_s)
    for number, own in wanted.groupby("run"):
        run, offset_s = chain.runs[cast(int, number)], chain.offsets_s[cast(int, number)]
        ids, person = pd.Index(own["track_id"]), own["person"].to_numpy()
        batches = batch_of.loc[person].to_numpy()
        for part in filter(len, run.parts()):
            track = ids.get_indexer(pd.Index(part["track_id"]))
            rows = {name: part[name].to_numpy() for name in _COLUMNS}
            rows |= {"track_id": person[track], "time_s": rows["time_s"] + offset_s}
            batch_of_row = np.where(track >= 0, batches[track], -1)
            for batch in np.flatnonzero(np.bincount(batch_of_row + 1)[1:]):
                chosen = batch_of_row == batch
                held[batch].append({name: column[chosen] for name, column in rows.items()})
                missing[batch] -= chosen.sum()
                if missing[batch] <= 0:
                    pieces = held.pop(batch)
                    yield Tracks({name: np.concatenate([own[name] for own in pieces]) for name in _COLUMNS}, period_s)

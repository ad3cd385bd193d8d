"""One row for each track of a run."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from rgbdgpu.results.run import RunInfo

_MEANS = ("x_m", "y_m", "height_m")
_BOUNDS = {f"{how}_{axis}": (axis, how) for axis in ("x_m", "y_m") for how in ("min", "max")}
_FOLDS = {"static": "all", "first_s": "min", "last_s": "max"} | dict.fromkeys(("rows", "seen", *_MEANS), "sum")
_FOLDS |= {name: how for name, (_, how) in _BOUNDS.items()}
_STATIC_RADIUS_M = 0.5


def static_radius_m(info: RunInfo) -> float:
    return float(info.config.get("tracker", {}).get("static_radius_m", _STATIC_RADIUS_M))


def census(parts: Iterable[pd.DataFrame], static_within_m: float = 0) -> pd.DataFrame:
    """By track id: its `rows`, how many were `seen`, whether it stayed `static`, `first_s`, `last_s` and means.

    What is left of a cropped track is static too if it stays within `static_within_m`.
    """
    table = pa.concat_tables(_folded(_as_census(part)) for part in parts)
    whole = _folded(table).to_pandas().set_index("track_id").sort_index()
    extent_m = np.hypot(*(whole.pop(f"max_{axis}") - whole.pop(f"min_{axis}") for axis in ("x_m", "y_m")))
    whole["static"] |= extent_m < static_within_m
    return whole.assign(**{name: whole[name] / whole["rows"] for name in _MEANS})


def _as_census(rows: pd.DataFrame) -> pa.Table:
    """Each row as a track of its own."""
    time_s, seen = rows["time_s"].to_numpy(float), rows["observed"].to_numpy(np.int64)
    columns = {"track_id": rows["track_id"].to_numpy(np.int64), "rows": np.ones_like(seen), "seen": seen}
    columns |= {"static": rows["static"].to_numpy(bool), "first_s": time_s, "last_s": time_s}
    columns |= {name: rows[name].to_numpy(float) for name in _MEANS}
    return pa.table(columns | {name: columns[axis] for name, (axis, _) in _BOUNDS.items()})


def _folded(table: pa.Table) -> pa.Table:
    folded = table.group_by("track_id", use_threads=False).aggregate(list(_FOLDS.items()))
    return folded.rename_columns({f"{name}_{how}": name for name, how in _FOLDS.items()})

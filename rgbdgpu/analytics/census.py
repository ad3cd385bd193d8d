"""One row for each track of a run."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rgbdgpu.results.run import RunInfo

_MEANS = ("x_m", "y_m", "height_m")
_BOUNDS = {"first_s": np.fmin, "last_s": np.fmax}
_BOUNDS |= {f"{end}_{axis}": fold for axis in ("x_m", "y_m") for end, fold in (("min", np.fmin), ("max", np.fmax))}
_STATIC_RADIUS_M = 0.5


def static_radius_m(info: RunInfo) -> float:
    return float(info.config.get("tracker", {}).get("static_radius_m", _STATIC_RADIUS_M))


def census(parts: Iterable[pd.DataFrame], static_within_m: float = 0) -> pd.DataFrame:
    """By track id: its `rows`, how many were `seen`, whether it stayed `static`, `first_s`, `last_s` and means.

    What is left of a cropped track is static too if it stays within `static_within_m`.
    """
    pieces = [_folded(_as_census(part)) for part in parts]
    whole = pd.DataFrame(_folded({name: np.concatenate([own[name] for own in pieces]) for name in pieces[0]}))
    whole = whole.set_index("track_id")
    whole["static"] = whole.pop("moving") == 0
    extent_m = np.hypot(*(whole.pop(f"max_{axis}") - whole.pop(f"min_{axis}") for axis in ("x_m", "y_m")))
    whole["static"] |= extent_m < static_within_m
    return whole.assign(**{name: whole[name] / whole["rows"] for name in _MEANS})


def _as_census(part: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each row as a track of its own."""
    rows = {name: part[name].to_numpy() for name in ("track_id", "time_s", *_MEANS)}
    columns = {"track_id": rows["track_id"], "rows": np.ones(len(part), bool), "seen": part["observed"].to_numpy(bool)}
    columns |= {"moving": ~part["static"].to_numpy(bool), "first_s": rows["time_s"], "last_s": rows["time_s"]}
    columns |= {name: rows[name] for name in _MEANS}
    return columns | {f"{end}_{axis}": rows[axis] for end in ("min", "max") for axis in ("x_m", "y_m")}


def _folded(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """One row for each track, in order of id. What is no bound is summed."""
    order = np.argsort(columns["track_id"], kind="stable")
    ids = columns.pop("track_id")[order].astype(np.int64)
    starts = np.flatnonzero(np.diff(ids, prepend=ids[:1] - 1))
    return {"track_id": ids[starts]} | {
        name: _BOUNDS.get(name, np.add).reduceat(own[order], starts, dtype=float if own.dtype.kind == "f" else np.int64)
        for name, own in columns.items()
    }

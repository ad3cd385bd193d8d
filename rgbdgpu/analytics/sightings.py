"""Knowing footage by the heads that were detected in it, for runs that hold no digests of their images."""

from typing import cast

import numpy as np
import pandas as pd

from rgbdgpu.geometry.pose import transform
from rgbdgpu.results.run import DETECTIONS_FILE, Run, RunInfo

_AXES = ["x_m", "y_m", "z_m"]
_FRAMES_AN_OCTAVE, _LONGEST_STEP = 64, 256
_CELL_M, _STILL_M, _STILL_S = 0.5, 0.25, 1.0
_EXACT_M, _NEAR_M = 1e-3, 0.15
_FEWEST_CELLS, _SAME_SHARE, _OTHER_SHARE = 4, 0.5, 0.25


class Sightings:
    """Heads in some of a run's frames, in the camera's own coordinates, which no pose changes."""

    def __init__(self, run: Run) -> None:
        self._info = info = run.info
        mount = info.views[0] if info.views else info.site.camera and info.mount
        self._heads = pd.DataFrame(columns=["frame", *_AXES], dtype=float)
        if mount and (run.path / DETECTIONS_FILE).exists():
            rows = pd.concat(part[_is_sampled(part["frame"].to_numpy())] for part in run.parts(DETECTIONS_FILE))
            heads_m = transform(
                np.linalg.inv(mount.world_from_camera), rows[["x_m", "y_m", "height_m"]].to_numpy(float)
            )
            self._heads = pd.DataFrame(heads_m, columns=_AXES).assign(frame=rows["frame"].to_numpy())
        moving = self._heads[~self._is_still()]
        self._moving = moving.assign(cell=(moving[_AXES] // _CELL_M).to_numpy(np.int64) @ (1, 2**10, 2**20))

    @property
    def keys(self) -> set[int]:
        """Runs of the same footage share many of these."""
        return set((self._moving["cell"] + self._moving["frame"].astype(np.int64) * 2**30).tolist())

    def match(self, other: "Sightings") -> bool | None:
        """Whether people walk in the same places in the same frames. None if too few do, or only some."""
        if len(self._moving) and self._heads.equals(other._heads):
            return True
        # People take much the same way through a door, so being near is enough only if the lengths may be the same.
        a, b = self._info, other._info
        as_long = a.frames == b.frames or any(info.live or not info.finished for info in (a, b))
        within_m = _NEAR_M if as_long and not _detected_alike(a, b) else _EXACT_M
        shares = [one._shares(two, within_m) for one, two in ((self, other), (other, self))]
        if not (means := [share.mean() for share in shares if len(share) >= _FEWEST_CELLS]):
            return None
        return None if _OTHER_SHARE < max(means) < _SAME_SHARE else bool(max(means) >= _SAME_SHARE)

    def _shares(self, other: "Sightings", within_m: float) -> pd.Series:
        """By cell, so that one busy spot has one say. A replay skips frames, and any run may stop early."""
        frames = other._heads["frame"]
        heads = self._moving[
            self._moving["frame"].isin(frames) if other._info.live else self._moving["frame"] < other._info.frames
        ]
        return (
            pd.Series(_has_neighbour(heads, other._heads, within_m), dtype=float)
            .groupby(heads["cell"].to_numpy())
            .mean()
        )

    def _is_still(self) -> np.ndarray:
        """A clerk or a mannequin stands in the same place on any day."""
        frame, apart = self._heads["frame"].to_numpy(), _STILL_S * self._info.fps
        frames, still = np.unique(frame), np.zeros(len(frame), bool)
        for index in (np.searchsorted(frames, frame - apart, "right") - 1, np.searchsorted(frames, frame + apart)):
            then = np.append(frames, -1)[index]
            still |= _has_neighbour(self._heads.assign(frame=then), self._heads, _STILL_M)
        return still


def _is_sampled(frame: np.ndarray) -> np.ndarray:
    """Ever sparser, and whatever the run's length."""
    step = 2 ** np.log2((frame / _FRAMES_AN_OCTAVE).clip(1, _LONGEST_STEP)).astype(int)
    return cast(np.ndarray, frame % step == 0)


def _has_neighbour(heads: pd.DataFrame, others: pd.DataFrame, within_m: float) -> np.ndarray:
    """In the same frame."""
    pairs = heads.assign(row=np.arange(len(heads))).merge(others, on="frame", suffixes=("", "_other"))
    apart_m = np.linalg.norm(pairs[_AXES].to_numpy() - pairs[[f"{axis}_other" for axis in _AXES]].to_numpy(), axis=1)
    return np.isin(np.arange(len(heads)), pairs["row"][apart_m <= within_m])


def _detected_alike(one: RunInfo, other: RunInfo) -> bool:
    """Then the same footage gives the very same detections."""

    def method(info: RunInfo) -> object:
        source = info.config.get("source", {}) | {"start_time": None}
        pose = info.site.camera if info.floor_residual_m is None else "found"
        return info.config | {"source": source}, info.algorithm, info.camera, info.views, pose

    return not (one.live or other.live) and method(one) == method(other)

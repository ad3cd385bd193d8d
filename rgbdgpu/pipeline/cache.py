"""Detections kept on disk, a file for each segment, so that runs that differ only in the tracker detect once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from rgbdgpu.core.blocks import DetectionBlock
from rgbdgpu.core.files import replacing
from rgbdgpu.core.gaps import Gap
from rgbdgpu.core.moves import Move
from rgbdgpu.core.schema import Schema
from rgbdgpu.pipeline.front_end import Calibration, FrontEndState
from rgbdgpu.pipeline.loop import Detected

CACHE_NAMES = r"[0-9a-f]{64}/|calibration\.(?:json|lock)|lock|whole|\d+\.npz"
"""Of all that a folder of caches holds."""
_COLUMNS = ("frame", "time_s", "start", "xy_m", "height_m", "score", "appearance_row", "appearance")


class _Rest(Schema):
    """All of a segment but its columns."""

    gaps: list[Gap]
    open_gaps: list[Gap]
    moves: list[Move]
    state: FrontEndState


class DetectionCache:
    """What is not in the folder yet is worked out by one process, while the others wait for it."""

    def __init__(self, folder: Path, resumable: bool) -> None:
        """`resumable` tells whether detection can go on from where an earlier process was stopped."""
        self._folder, self._resumable = folder, resumable

    def calibration(self, calibrate: Callable[[], Calibration]) -> Calibration:
        path = self._folder / "calibration.json"
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "calibration.lock"):
            if not path.exists():
                with replacing(path) as draft:
                    draft.write_text(calibrate().model_dump_json(), "utf-8")
        return Calibration.model_validate_json(path.read_bytes())

    def detected(
        self, detect: Callable[[FrontEndState], Iterable[Detected]], start: FrontEndState
    ) -> Iterator[Detected]:
        """What follows `start`, which need not be where one of the cache's segments ends."""
        done = start.cursor.index if start.cursor else -1
        for item in self._all(detect):
            if done < 0:
                yield item
            elif isinstance(item, DetectionBlock):
                rest = item.part(int(item.frame.searchsorted(done, "right")), len(item))
                gaps = [gap for gap in item.gaps if gap.frame > done]
                yield replace(rest, gaps=gaps, moves=[move for move in item.moves if move.frame > done])
            elif item.cursor and item.cursor.index >= done:
                yield item

    def _all(self, detect: Callable[[FrontEndState], Iterable[Detected]]) -> Iterator[Detected]:
        self._folder.mkdir(parents=True, exist_ok=True)
        state, whole = FrontEndState(), self._folder / "whole"
        for number in count():
            if not (whole.exists() or (self._resumable and self._path(number).exists())):
                with FileLock(self._folder / "lock"):
                    if not (whole.exists() or (self._resumable and self._path(number).exists())):
                        yield from self._stored(detect(state), number)
                        whole.touch()
                        return
            if not self._path(number).exists():
                return
            found, state = self._read(number)
            yield from (found, state)

    def _stored(self, detected: Iterable[Detected], number: int) -> Iterator[Detected]:
        for stale in takewhile(Path.exists, map(self._path, count(number))):
            stale.unlink()
        segment = []
        for item in detected:
            if isinstance(item, DetectionBlock):
                segment.append(item)
            else:
                self._write(number, DetectionBlock.join(segment), item)
                number, segment = number + 1, []
            yield item

    def _write(self, number: int, found: DetectionBlock, state: FrontEndState) -> None:
        rest = _Rest(gaps=found.gaps, open_gaps=list(found.open_gaps), moves=list(found.moves), state=state)
        arrays: dict[str, Any] = {name: getattr(found, name) for name in _COLUMNS}
        with replacing(self._path(number)) as draft:
            np.savez(draft, allow_pickle=False, rest=np.frombuffer(rest.model_dump_json().encode(), np.uint8), **arrays)

    def _read(self, number: int) -> tuple[DetectionBlock, FrontEndState]:
        with np.load(self._path(number), allow_pickle=False) as file:
            rest, columns = _Rest.model_validate_json(file["rest"].tobytes()), {name: file[name] for name in _COLUMNS}
        return DetectionBlock(**columns, gaps=rest.gaps, open_gaps=rest.open_gaps, moves=rest.moves), rest.state

    def _path(self, number: int) -> Path:
        return self._folder / f"{number}.npz"

"""Detections kept on disk, a file for each stretch, so that runs that differ only in the tracker detect once."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from pydantic import TypeAdapter

from rgbdgpu.detect import Detections
from rgbdgpu.files import replacing
from rgbdgpu.pipeline.observer import Event, Pause

_PAUSE_JSON = TypeAdapter(Pause)


def cached(folder: Path, observe: Callable[[Pause], Iterable[Event]], start: Pause) -> Iterator[Event]:
    """The events after `start`. What is not in `folder` yet is observed, by one process at a time, and added."""
    events = _all_events(folder, observe)
    return (event for event in events if event.frame > start.frame or (isinstance(event, Pause) and event.final))


def _all_events(folder: Path, observe: Callable[[Pause], Iterable[Event]]) -> Iterator[Event]:
    folder.mkdir(parents=True, exist_ok=True)
    pause, paths = Pause(), (folder / f"{number}.npz" for number in count())
    while not pause.final:
        if not (path := next(paths)).exists():
            with FileLock(folder / "lock"):
                if not path.exists():
                    yield from _stored(observe(pause), path, paths)
                    return
        found, pause = _read(path)
        moves = {frame: list(own) for frame, own in groupby(pause.moves, lambda move: move.frame)}
        for detections in found:
            yield from moves.get(detections.frame, ())
            yield detections
        yield pause


def _stored(events: Iterable[Event], path: Path, later_paths: Iterator[Path]) -> Iterator[Event]:
    stretch: list[Detections] = []
    for event in events:
        if isinstance(event, Detections):
            stretch.append(event)
        elif isinstance(event, Pause):
            _write(path, stretch, event)
            path, stretch = next(later_paths), []
        yield event


def _write(path: Path, stretch: list[Detections], pause: Pause) -> None:
    arrays: dict[str, Any] = {"pause": np.frombuffer(_PAUSE_JSON.dump_json(pause), np.uint8)}
    for name in ("frame", "time_s"):
        arrays[name] = np.array([getattr(found, name) for found in stretch])
    for name in ("xy_m", "height_m", "score", "appearance"):
        parts = [part for found in stretch if (part := getattr(found, name)) is not None]
        arrays[name] = np.concatenate(parts) if parts else np.zeros(0)
    arrays["heads"] = np.array([len(found) for found in stretch], int)
    arrays["colored"] = np.array([found.appearance is not None for found in stretch], bool)
    # Near misses have no appearance, and they are most of the rows.
    arrays["described"] = arrays["appearance"].any(axis=tuple(range(1, arrays["appearance"].ndim)))
    arrays["appearance"] = arrays["appearance"][arrays["described"]]
    with replacing(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def _read(path: Path) -> tuple[Iterator[Detections], Pause]:
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    looks = np.zeros((len(arrays["described"]), *arrays["appearance"].shape[1:]), np.float32)
    looks[arrays["described"]] = arrays["appearance"]
    heads, colored = arrays["heads"], arrays["colored"]
    rows, look_rows = (
        [slice(*ends) for ends in pairwise([0, *np.cumsum(n).tolist()])] for n in (heads, heads * colored)
    )
    xy_m, height_m, score = arrays["xy_m"], arrays["height_m"], arrays["score"]
    found = (
        Detections(frame, time_s, xy_m[own], height_m[own], score[own], looks[own_looks] if has_color else None)
        for frame, time_s, own, own_looks, has_color in zip(
            arrays["frame"].tolist(), arrays["time_s"].tolist(), rows, look_rows, colored, strict=True
        )
    )
    return found, _PAUSE_JSON.validate_json(arrays["pause"].tobytes())

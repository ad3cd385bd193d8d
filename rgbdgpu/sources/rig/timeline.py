"""The frames of a colour rig: their numbers, their times and their images."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_small
from rgbdgpu.sources.clock import wall_time
from rgbdgpu.sources.numbering import ABSENT, counted, usual_step
from rgbdgpu.sources.rig.document import ColorDocument
from rgbdgpu.sources.rig.matching import matched, matched_by_name
from rgbdgpu.sources.rig.pictures import Pictures
from rgbdgpu.sources.rig.video import Video

_MAX_TIMES_BYTES = 100_000_000
_LONGEST_STEP_S = 10
_DAY_S = 86_400
_LATE_STEPS = 1.5
_SAME_RATE, _MOST_DRIFT_FRAMES = 0.05, 2


class Timeline(NamedTuple):
    indices: np.ndarray
    """The frames' numbers. One of which no camera has an image may be left out."""
    times_s: np.ndarray
    places: np.ndarray
    """(cameras, frames): which of the camera's images it is, or ABSENT."""
    fps: float
    jump_s: float
    """A longer step from one frame to the next is a gap."""
    start_time: datetime | None = None


def timeline(reels: Sequence[Pictures | Video], document: ColorDocument, fps: float | None, rig: Path) -> Timeline:
    """`fps` goes before what the document says."""
    offsets_s = [camera.offset_s or 0 for camera in document.cameras]
    fps = fps or (None if document.times else document.fps)
    videos = [reel for reel in reels if isinstance(reel, Video)]
    if (fps or document.times) and (rates := _rates_out_of_step(reels, videos, fps)):
        if not fps or len(videos) < len(reels) or not np.isclose(list(rates.values()), fps, _SAME_RATE).any():
            listed = ", ".join(f"{name} {rate:.4g}" for name, rate in rates.items())
            raise UserError(
                f"{rig}: the cameras differ in their frames a second ({listed}), so their frames do not pair by "
                "number; give videos alone, without 'fps' or 'times', or bring all cameras to one rate"
            )
    elif fps:
        indices, places = _numbered(reels, [round(offset_s * fps) for offset_s in offsets_s], rig)
        return Timeline(indices, indices / fps, places, fps, _LATE_STEPS / fps)
    elif document.times:
        if any(offsets_s):
            raise UserError(
                f"{rig}: 'times' holds for all cameras, so none can have an offset_s; remove one of the two"
            )
        return _listed(reels, rig.parent / document.times, rig)
    if len(videos) < len(reels):
        raise UserError(f"{rig}: a folder of images tells no time; add 'fps', or 'times' with a file of seconds")
    stamps_s, places = matched([video.times_s + offset_s for video, offset_s in zip(videos, offsets_s, strict=True)])
    return _timed(stamps_s - stamps_s[0], places)


def _rates_out_of_step(reels: Sequence[Pictures | Video], videos: list[Video], fps: float | None) -> dict[str, float]:
    """The cameras' own rates, if their frames would drift apart when paired by number."""
    if len({len(reel) for reel in reels}) == 1:
        return {}
    rates = {own.path.name: counted(own.times_s)[-1] / own.times_s[-1] for own in videos if len(own) > 1}
    if fps and len(videos) < len(reels):
        rates["the folders"] = fps
    drift = (max(rates.values(), default=1) / min(rates.values(), default=1) - 1) * min(map(len, reels))
    return rates if drift > _MOST_DRIFT_FRAMES else {}


def _numbered(reels: Sequence[Pictures | Video], shifts: Sequence[int], rig: Path) -> tuple[np.ndarray, np.ndarray]:
    folders = [reel for reel in reels if isinstance(reel, Pictures)]
    stamps, rows = matched_by_name(folders, rig) if folders else (np.empty(0), np.empty(0))
    of_folders, alike = iter(rows), len({len(reel) for reel in reels}) == 1
    owns = []
    for reel, shift in zip(reels, shifts, strict=True):
        if isinstance(reel, Pictures):
            row = next(of_folders)
            owns.append((stamps[row != ABSENT] + shift, row[row != ABSENT]))
        else:
            owns.append(((np.arange(len(reel)) if alike else counted(reel.times_s)) + shift, np.arange(len(reel))))
    indices = np.unique(np.concatenate([numbers for numbers, _ in owns]))
    places = np.full((len(reels), len(indices)), ABSENT, np.int32)
    for row, (numbers, own_places) in zip(places, owns, strict=True):
        row[np.searchsorted(indices, numbers)] = own_places
    return (indices - indices[0]).astype(np.int64), places


def _listed(reels: Sequence[Pictures | Video], file: Path, rig: Path) -> Timeline:
    times_s, (indices, places) = _read_times(file), _numbered(reels, [0] * len(reels), rig)
    if len(times_s) != len(indices):
        firsts = [reel.numbers[0] for reel in reels if isinstance(reel, Pictures) and reel.numbers is not None]
        if len(times_s) <= indices[-1] or (len(times_s) > indices[-1] + 1 and min(firsts, default=0) > 1):
            raise UserError(f"{file}: holds {len(times_s)} times for {indices[-1] + 1} frames; give one line a frame")
        present, places = places, np.full((len(reels), len(times_s)), ABSENT, np.int32)
        places[:, indices] = present
    if 0 <= times_s[0] < _DAY_S:
        return _timed(times_s, places)
    return _timed(times_s - times_s[0], places)._replace(start_time=wall_time(times_s[0]))


def _timed(times_s: np.ndarray, places: np.ndarray) -> Timeline:
    """Steps may be uneven by habit. Only one that is well over nine in ten of them is a jump."""
    steps_s = np.diff(times_s) if len(times_s) > 1 else np.ones(1)
    jump_s = _LATE_STEPS * float(np.quantile(steps_s, 0.9, method="lower"))
    return Timeline(
        np.arange(len(times_s)), times_s, places, float(f"{1 / steps_s[steps_s <= jump_s].mean():.6g}"), jump_s
    )


def _read_times(file: Path) -> np.ndarray:
    try:
        lines = read_small(file, _MAX_TIMES_BYTES).decode("utf-8-sig").splitlines()
    except UnicodeError:
        raise UserError(f"{file}: it is not UTF-8 text; save it as UTF-8") from None
    times_s: list[float] = []
    for number, line in enumerate(lines, 1):
        word = line.partition("#")[0].strip().strip(",;\"'")
        if not word or (not times_s and word[0].isalpha() and word.lower() not in ("nan", "inf")):
            continue
        try:
            time_s = float(word)
        except ValueError:
            time_s = np.nan
        if not abs(time_s) < 1e20:
            raise UserError(f"{file}, line {number}: {word!r:.40} is no time; write one number of seconds, like 12.04")
        if times_s and time_s <= times_s[-1]:
            raise UserError(f"{file}, line {number}: {word:.40} is not later than the time before it; times must rise")
        times_s.append(time_s)
    if not times_s:
        raise UserError(f"{file}: holds no times; write each frame's time in seconds, one a line")
    if (step_s := usual_step(np.array(times_s))) > _LONGEST_STEP_S:
        raise UserError(
            f"{file}: its frames are {step_s:g} s apart, too far to track people; give the times in seconds"
        )
    return np.array(times_s)

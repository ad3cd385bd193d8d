"""Pictures to an MP4 file that browsers play."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import replacing
from rgbdgpu.results.render.excerpts import Excerpts
from rgbdgpu.results.render.lines import Crossings
from rgbdgpu.results.render.picture import Compositor
from rgbdgpu.results.render.settings import RenderSettings
from rgbdgpu.results.run import Run
from rgbdgpu.sources import Recording, Source
from rgbdgpu.sources.rig import ColorRig, DepthRig

_TICK_S = Fraction(1, 90_000)
# No B-frames: they upset an MP4's duration where frames are skipped. The colour tags state what OpenCV converts to.
_X264 = {"preset": "superfast", "bf": "0", "colorspace": "smpte170m", "color_range": "tv"}


def render_video(
    run: Run,
    source: Source | Excerpts | Iterable[Any],
    path: str | Path,
    settings: RenderSettings,
    progress: Callable[[Iterable[Any]], Iterable[Any]] | None = None,
    crossings: Crossings | None = None,
) -> None:
    """Write a source's frames, each at its own time, as an H.264 video. `progress` wraps them, as `tqdm` does.

    The lines in `crossings` show their counts.
    """
    path, start_s, end_s = Path(path), settings.start_s, settings.end_s or math.inf
    if path.suffix.lower() != ".mp4":
        raise UserError(f"{path}: the video is an MP4 file; end its name with .mp4")
    if start_s and start_s >= run.info.duration_s:
        raise UserError(f"render.start_s is {start_s:g}, but {run.path} ends at {run.info.duration_s:.1f} s")
    source = Excerpts(source, run.info) if isinstance(source, Recording | DepthRig | ColorRig) else source
    frames: Iterable[Any]
    if isinstance(source, Excerpts):
        frames, rig = source.between(start_s, end_s), source.source
    else:
        frames, rig = (frame for frame in source if start_s <= frame.time_s < end_s), None  # type: ignore[union-attr]
    cameras = [recording.camera for recording in rig.recordings] if isinstance(rig, DepthRig) else []
    frames = iter(progress(frames) if progress else frames)
    first = next(frames, None)
    if first is None:
        raise UserError(
            f"{path}: there is no frame to draw; check that {run.info.input} has readable images of that time"
        )
    compositor = Compositor(run, first, settings, cameras, crossings)
    try:
        with replacing(path) as draft, _encoder(draft, compositor.size_px, run.info.fps, settings.crf) as encode:
            for frame in chain([first], frames):
                encode(compositor.paint(frame), frame.time_s - first.time_s)
    except OSError as error:
        raise UserError(f"{path}: cannot be written ({error.strerror}); choose another place") from None


@contextmanager
def _encoder(
    path: Path, size_px: tuple[int, int], fps: float, crf: int
) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Gives a function that takes a BGR picture and its time in seconds."""
    with av.open(str(path.absolute()), "w", "mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), {**_X264, "crf": str(crf)})
        stream.width, stream.height = size_px
        stream.codec_context.time_base = _TICK_S
        stream.codec_context.thread_type = "AUTO"

        def mux(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = round(1 / fps / _TICK_S)
                container.mux(packet)

        def encode(picture: np.ndarray, time_s: float) -> None:
            planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = round(time_s / _TICK_S), _TICK_S
            mux(frame)

        yield encode
        mux(None)

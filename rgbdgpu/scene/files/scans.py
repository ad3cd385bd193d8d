"""A scan from a folder of images, a video or an RGB-D recording."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import av
import cv2
import numpy as np
from PIL import ExifTags, Image

from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.camera import Lens
from rgbdgpu.scene.depth import fitted, straightened
from rgbdgpu.scene.files.matrices import read_intrinsics
from rgbdgpu.scene.scan import Scan
from rgbdgpu.scene.settings import SceneSettings
from rgbdgpu.sources import Recording
from rgbdgpu.sources.images import Size
from rgbdgpu.sources.rig.pictures import Pictures
from rgbdgpu.sources.rig.video import Video

_IMAGE_FOLDERS = ("images", "color", "rgb", "frames")
_FRAMES_A_SECOND = 4
_DEPTH_SIDE_PX = 320

T = TypeVar("T")


def read_color_scan(path: Path, intrinsics: Path | None, settings: SceneSettings) -> Scan:
    """A folder holds the images or a folder of them, and may hold the lens as K.txt."""
    reel: Pictures | Video
    if path.is_dir():
        present = {each.name.lower(): each for each in sorted(path.iterdir())}
        reel = Pictures(next((present[name] for name in _IMAGE_FOLDERS if name in present), path))
        intrinsics, fps, turns = intrinsics or present.get("k.txt"), 0.0, _quarter_turns(reel)
    else:
        reel = Video(path)
        fps, turns = (len(reel) - 1) / max(reel.times_s[-1], 1e-3), 0
    shown = Size(*reel.size[:: -1 if turns % 2 else 1])
    lens = read_intrinsics(intrinsics, shown).resized(*fitted(shown, settings.side_px)) if intrinsics else None
    size = fitted(reel.size, settings.side_px)
    places, window = range(0, len(reel), settings.every or 1), _window(path, len(reel), fps, settings)
    images = zip(places, (load() for load in reel.loads(places, 1, False)), strict=True)
    frames = ((place, _grey(image, size), None) for place, image in images if isinstance(image, np.ndarray))
    numbers, greys, _ = _sharpest(path, frames, window)
    greys = [np.ascontiguousarray(np.rot90(grey, turns)) for grey in greys]
    return Scan(numbers, len(reel), shown, greys, lens, unreadable=_missed(places, numbers, window))


def is_color_scan(path: Path) -> bool:
    """Rather than an RGB-D recording that is damaged."""
    if path.is_dir():
        return not any((path / name).exists() for name in ("depth", "depth.txt", "metadata.yaml"))
    if path.suffix.lower() != ".mkv":
        return path.suffix.lower() not in (".bag", ".mcap", ".db3")
    try:
        with av.open(str(path.absolute()), format="matroska", metadata_errors="ignore") as container:
            return len(container.streams.video) == 1
    except av.FFmpegError:
        return False


def read_depth_scan(recording: Recording, with_color: bool, settings: SceneSettings) -> Scan:
    camera, color = recording.camera, recording.camera.color_lens
    window, size = _window(recording.path, len(recording), recording.fps, settings), (color.width, color.height)
    small, length = fitted(size, settings.side_px), 0

    def frames() -> Iterator[tuple[int, np.ndarray | None, np.ndarray]]:
        nonlocal length
        for frame in recording:
            length = frame.index + 1
            if frame.index % (settings.every or 1) == 0:
                image = frame.load_color() if with_color else None
                if image is not None or not with_color:
                    yield frame.index, None if image is None else _grey(image, small), metric(frame.depth)[0]

    def metric(depth: np.ndarray) -> tuple[np.ndarray, Lens]:
        depth_m = np.where(depth > 0, depth * np.float32(camera.depth.unit_m), np.nan)
        return straightened(depth_m, camera.depth, _DEPTH_SIDE_PX, cv2.INTER_NEAREST_EXACT)

    numbers, greys, depths_m = _sharpest(recording.path, frames(), window)
    length = max([length] + [gap.frame + 1 for gap in recording.gaps if gap.stream == "depth"])
    lens, plain = color.resized(*small) if with_color else None, metric(recording.sample(1)[0].depth)[1]
    missed = _missed(range(0, length, settings.every or 1), numbers, window)
    return Scan(numbers, length, size, greys, lens, depths_m, plain, color.color_from_depth, missed)


def _quarter_turns(reel: Pictures) -> int:
    """Anticlockwise. A phone stores its frames as the sensor lies, with a note of how to show them."""
    with suppress(OSError), Image.open(reel.path / list(reel.names())[len(reel) // 2]) as image:
        return {8: 1, 3: 2, 6: 3}.get(image.getexif().get(ExifTags.Base.Orientation, 1), 0)
    return 0


def _window(path: Path, length: int, fps: float, settings: SceneSettings) -> int:
    """Of so many frames in a row, one is taken."""
    window = settings.every or max(1, round(fps / _FRAMES_A_SECOND))
    if length / window > settings.max_frames:
        raise UserError(
            f"{path}: would give {-(-length // window)} frames, over the limit of {settings.max_frames}; take fewer "
            f"with scene.every={-(-length // settings.max_frames)}, or raise scene.max_frames"
        )
    return window


def _grey(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)


def _sharpest(
    path: Path, frames: Iterable[tuple[int, np.ndarray | None, T]], window: int
) -> tuple[list[int], list[np.ndarray], list[T]]:
    def sharpness(frame: tuple[int, np.ndarray | None, T]) -> float:
        return 0.0 if frame[1] is None else cv2.norm(cv2.Laplacian(frame[1], cv2.CV_16S))

    taken = [max(group, key=sharpness) for _, group in groupby(frames, lambda frame: frame[0] // window)]
    if len(taken) < 3:
        raise UserError(f"{path}: gives {len(taken)} readable frames; a scan needs dozens, filmed while walking")
    return [at for at, _, _ in taken], [grey for _, grey, _ in taken if grey is not None], [rest for *_, rest in taken]


def _missed(wanted: range, numbers: list[int], window: int) -> int:
    return len({place // window for place in wanted}) - len(numbers)

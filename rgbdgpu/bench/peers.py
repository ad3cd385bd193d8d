"""What the product is measured against: OpenCV's HOG people detector, and decoding the files and nothing else."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from rgbdgpu.core.errors import UserError


def hog_detector() -> cv2.HOGDescriptor:
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(np.array(cv2.HOGDescriptor.getDefaultPeopleDetector()))
    return hog


def decode_only(path: Path, frames: int | None = None) -> int:
    """Decode the depth and the colour of a folder of images or a Kinect MKV, with OpenCV. Gives the frame count."""
    if (path / "depth").is_dir():
        depths = sorted((path / "depth").glob("[!.]*"))[:frames]
        for file in [*depths, *sorted((path / "color").glob("[!.]*"))[:frames]]:
            cv2.imread(str(file), cv2.IMREAD_UNCHANGED)
        return len(depths)
    if path.suffix.lower() != ".mkv":
        raise UserError(f"{path}: only an RGB-D folder or a Kinect MKV can be timed")
    return sum(1 for _ in islice(_mkv_depths(path), frames))


def _mkv_depths(path: Path) -> Iterator[np.ndarray]:
    import av

    with av.open(path) as file:
        titles = {stream.index: stream.metadata.get("title") for stream in file.streams}
        for packet in file.demux():
            title = titles[packet.stream.index] if packet.size else None
            if title == "COLOR":
                cv2.imdecode(np.frombuffer(memoryview(packet), np.uint8), cv2.IMREAD_COLOR)
            elif title == "DEPTH":
                yield np.frombuffer(memoryview(packet), ">u2").astype(np.uint16)

"""A long recording out of a short one."""

import shutil
from pathlib import Path

import cv2

from rgbdgpu import open_recording
from rgbdgpu.simulate.mkv import MkvWriter


def looped(source: Path, folder: Path, frames: int) -> Path:
    """An RGB-D folder of links to the source's images, over and over."""
    if not folder.exists():
        for stream in ("depth", "color"):
            files = sorted((source / stream).iterdir())
            (folder / stream).mkdir(parents=True)
            for index in range(frames):
                file = files[index % len(files)]
                (folder / stream / f"{index:06}{file.suffix}").symlink_to(file.resolve())
        shutil.copyfile(source / "camera.yaml", folder / "camera.yaml")
    return folder


def looped_mkv(source: Path, path: Path, frames: int) -> Path:
    recording = open_recording(source)
    images = [(frame.depth, frame.load_color()) for frame in recording]
    captures = [(depth, None if bgr is None else cv2.imencode(".jpg", bgr)[1].tobytes()) for depth, bgr in images]
    with MkvWriter(path, recording.camera) as mkv:
        for index in range(frames):
            mkv.write(index / recording.camera.fps, *captures[index % len(captures)])
    return path

"""A long recording out of a short one."""

import shutil
from pathlib import Path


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

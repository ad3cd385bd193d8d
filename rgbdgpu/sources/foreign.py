"""Files that are mistaken for a recording or an image, known by their first bytes."""

import re
from pathlib import Path

from rgbdgpu.core.errors import UserError

_VIDEO = "it is an ordinary video, which holds no depth. Colour cameras need a rig.yaml that lists two or more"
_EXPORT = "which cannot be read; export its depth and colour images to a folder with"
_KINDS = (
    (rb"version https://git-lfs", "it is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'"),
    (rb"[./]*(git/)?annex/objects/", "it is a git-annex pointer, not the file itself; fetch that with 'git annex get'"),
    (rb"(?i)\s*<(!doctype html|html)", "it is a web page, which a download saved in its place; download it again"),
    (rb"PK\x03\x04", "it is a ZIP archive; unpack it"),
    (rb"\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|.{257}ustar", "it is a compressed file or an archive; unpack it"),
    (rb"\x28\xb5\x2f\xfd", "it is compressed with Zstandard; unpack a copy with 'zstd -d'"),
    (rb"#ROS(BAG|RECORD) V1", "it is a ROS bag of version 1; convert it with 'rosbag fix'"),
    (rb"NI10", f"it is an OpenNI recording (.oni), {_EXPORT} OpenNI"),
    (rb"EVENTS1", f"it is a Kinect Studio recording (.xef), {_EXPORT} the Kinect for Windows SDK"),
    (rb"....ftyp|RIFF....AVI ", _VIDEO),
)
START_BYTES = 512


def foreign_kind(start: bytes) -> str | None:
    """What it is, and what to do about it."""
    return next((text for pattern, text in _KINDS if re.match(pattern, start, re.DOTALL)), None)


def refuse_foreign(path: Path) -> None:
    with path.open("rb") as file:
        if kind := foreign_kind(file.read(START_BYTES)):
            raise UserError(f"{path}: {kind}")

"""Which format a path holds. Each format's code loads only when it is needed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import tzinfo
from importlib import import_module
from pathlib import Path
from types import MappingProxyType

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_yaml, require_utf8
from rgbdgpu.core.naming import named_time
from rgbdgpu.geometry.site import Site, read_site
from rgbdgpu.sources.foreign import refuse_foreign
from rgbdgpu.sources.growth import Settled, StillWritten, file_state
from rgbdgpu.sources.recording import Recording
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.sources.sidecars import site_beside
from rgbdgpu.sources.source import Source

_KNOWN = (
    "a recording is an Azure Kinect .mkv, a bag (.bag, .mcap, .db3 or a ROS 2 folder), a TUM RGB-D or Open3D folder, "
    "a folder that holds depth/, camera.yaml and, optionally, color/, or a folder of one camera's recordings. For "
    "ordinary cameras, give a folder with a rig.yaml that lists the videos or images of two or more, and their "
    "calibrations"
)
_BY_FIRST_BYTES = MappingProxyType(
    {
        b"\x1a\x45\xdf\xa3": "kinect.recording.KinectRecording",
        b"#ROSBAG V2.0\n": "bags.recording.Bag",
        b"\x89MCAP0\r\n": "bags.recording.Bag",
        b"SQLite format 3\0": "bags.recording.Bag",
    }
)
_RGBD_FOLDER = "folder.RgbdFolder"
_SUFFIXES = frozenset((".mkv", ".bag", ".mcap", ".db3"))
_RIG_FILES = ("rig.yaml", "rig.yml", "Rig.yaml", "RIG.YAML")
OPEN3D_INTRINSICS = ("intrinsic.json", "camera_intrinsic.json")


def open_source(
    path: str | Path,
    settings: SourceSettings | None = None,
    site: Site | str | Path | None = None,
    settled: Settled | None = None,
) -> Source:
    """A rig, or one camera's recording."""
    if not rig_file(path := Path(path)):
        return open_recording(path, settings, site, settled)
    require_utf8(path)
    with _reading(path):
        return import_module("rgbdgpu.sources.rig").open_rig(path, settings or SourceSettings(), site)


def open_recording(
    path: str | Path,
    settings: SourceSettings | None = None,
    site: Site | str | Path | None = None,
    settled: Settled | None = None,
) -> Recording:
    """One recording, or a series of them. Times in names are read in the zone of `site`, or of the recording's own."""
    path, settings = Path(path), settings or SourceSettings()
    require_utf8(path)
    if rig_file(path):
        raise UserError(
            f"{path}: this is a rig of several cameras, but this command takes one RGB-D camera's recording"
        )
    with _reading(path):
        if is_series(path):
            series = import_module("rgbdgpu.sources.series")
            recording = series.Series(path, settings, _zone(site or series.series_site(path)), settled)
        else:
            state, recording = file_state(path), _open(path, _format(path, settings), settings)
            recording.opened_as = state
            if settled and (settled.may_grow(path, recording.outline().lacks_its_end) or recording.is_being_written()):
                raise StillWritten(f"{path} is still being written")
            if recording.start_time is None and (named := named_time(path) or named_time(Path(recording.first_name))):
                zone = _zone(site or site_beside(path))
                recording.start_time = named.instant(zone)
                recording.start_is_named = True
                recording.zone_is_assumed = bool(recording.start_time and not (zone or named.clock.tzinfo))
        recording.check_contents()
    return recording


def open_unchecked(path: Path, settings: SourceSettings) -> Recording:
    """A part of a series. Neither its camera nor its images are read yet."""
    with _reading(path):
        lacks_camera = (path / "depth").is_dir() and not _folder_format(path)
        return _open(path, _RGBD_FOLDER if lacks_camera else _format(path, settings), settings)


def is_series(path: Path) -> bool:
    return path.is_dir() and not is_one_recording(path) and any(_recordings_in(path))


def is_one_recording(folder: Path) -> bool:
    """Or one rig."""
    return bool((folder / "depth").is_dir() or _folder_format(folder) or rig_file(folder))


def recordings_in(folder: Path) -> list[Path]:
    """What is a recording, or is named like one. Hidden files and rigs are passed over."""
    return sorted(_recordings_in(folder))


def is_named_like_recording(path: Path) -> bool:
    return path.is_dir() or not _SUFFIXES.isdisjoint(map(str.lower, path.suffixes[-1:]))


def rig_file(path: Path) -> Path | None:
    """The rig's file, if `path` is a rig: a folder with a rig.yaml, NAME.rig.yaml, or YAML that lists cameras."""
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises if it may not look)
        is_named = f".{path.name.lower()}".endswith((".rig.yaml", ".rig.yml"))
        return path if is_named or (path.suffix.lower() in (".yaml", ".yml") and _lists_cameras(path)) else None
    return next(filter(os.path.isfile, (path / name for name in _RIG_FILES)), None)


def refuse_inside_recording(output: Path, *inputs: Path) -> None:
    """Nothing is ever written into a recording. A folder of recordings is one only while it is among the `inputs`."""
    series = {Path(os.path.realpath(path)) for path in inputs}
    if output.is_file() and _file_format(output):
        raise UserError(f"{output} is a recording, and is never replaced; choose another name")
    for folder in (output.resolve(), *output.resolve().parents):
        if _folder_format(folder) or (folder.is_dir() and rig_file(folder)) or (folder in series and is_series(folder)):
            raise UserError(f"{output} would be written into the recording {folder}; choose a place outside it")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{error.filename or path}: cannot be read ({error.strerror}); check it and its disk") from None


def _lists_cameras(path: Path) -> bool:
    """A file that cannot be parsed is taken to, so that its fault is named."""
    with suppress(UserError, OSError):
        return isinstance(data := read_yaml(path), dict) and "cameras" in (str(key).strip().lower() for key in data)
    return True


def _open(path: Path, kind: str, settings: SourceSettings) -> Recording:
    module, _, name = kind.rpartition(".")
    return getattr(import_module(f"rgbdgpu.sources.{module}"), name)(path, settings)


def _zone(site: Site | str | Path | None) -> tzinfo | None:
    return site.time_zone if isinstance(site, Site) else read_site(site).time_zone if site else None


def _recordings_in(folder: Path) -> Iterator[Path]:
    for path in (path for path in folder.iterdir() if not path.name.startswith(".")):
        with suppress(OSError):
            if path.is_dir():
                found = bool(_folder_format(path) or (path / "depth").is_dir()) and not rig_file(path)
            else:
                found = path.is_file() and (is_named_like_recording(path) or bool(_file_format(path)))
            if found:
                yield path


def _format(path: Path, settings: SourceSettings) -> str:
    if path.is_file():
        found, cause = _file_format(path), "not in a known format" if path.stat().st_size else "the file is empty"
        if not found:
            refuse_foreign(path)
    elif path.is_dir():
        has_depth = (path / "depth").is_dir()
        found = _folder_format(path) or (_RGBD_FOLDER if has_depth and settings.camera else None)
        cause = f"{'camera.yaml' if has_depth else 'depth'} is missing"
        if not found and (_folder_format(parent := path.resolve().parent) or rig_file(parent)):
            raise UserError(f"{path}: this is a part of the recording {parent}; give that folder")
        if not (found or has_depth) and any(rig_file(own) or is_series(own) for own in path.glob("[!.]*/")):
            raise UserError(f"{path}: this holds rigs or series; to track them as a batch, give {path}/*/")
    else:
        found, cause = None, "not a file or a folder" if path.exists() else "no such file or folder"
    if not found:
        raise UserError(f"{path}: {cause}; {_KNOWN}")
    return found


def _file_format(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(16)
    return next((name for magic, name in _BY_FIRST_BYTES.items() if start.startswith(magic)), None)


def _folder_format(folder: Path) -> str | None:
    if (folder / "depth.txt").is_file():
        return "tum.TumFolder"
    if (folder / "depth").is_dir():
        if (folder / "camera.yaml").is_file():
            return _RGBD_FOLDER
        if any((folder / name).is_file() for name in OPEN3D_INTRINSICS):
            return "open3d.Open3dFolder"
    # A recorder that was killed leaves no metadata.yaml.
    if any((folder / f"{folder.resolve().name}_0{suffix}").is_file() for suffix in (".db3", ".mcap")) or (
        (folder / "metadata.yaml").is_file() and any(any(folder.glob(kind)) for kind in ("*.db3*", "*.mcap*"))
    ):
        return "bags.recording.Bag"
    return None

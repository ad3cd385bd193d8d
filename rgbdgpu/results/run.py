"""A run on disk: `run.json`, `tracks.parquet` and `detections.parquet` in one folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rgbdgpu.core.contents import Contents
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.files import read_versioned, require_utf8
from rgbdgpu.core.gaps import Gap
from rgbdgpu.core.moves import Move
from rgbdgpu.core.placement import Placement
from rgbdgpu.core.schema import Schema
from rgbdgpu.core.timeline import Timeline
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.outline import StoredOutline
from rgbdgpu.geometry.pose import Mount, Pose
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.results.parts import Parts, parts_in

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
INFO_FILE = "run.json"
TRACKS_FILE = "tracks.parquet"
DETECTIONS_FILE = "detections.parquet"
_MAX_INFO_BYTES = 2_000_000_000  # Millions of gaps.

_PLACE = [(name, pa.float32()) for name in ("x_m", "y_m", "height_m")]
TRACKS_SCHEMA = pa.schema(
    [
        *[("frame", pa.int64()), ("time_s", pa.float64()), ("track_id", pa.int64())],
        *_PLACE,
        *[("observed", pa.bool_()), ("static", pa.bool_())],
    ]
)
DETECTIONS_SCHEMA = pa.schema([("frame", pa.int64()), *_PLACE, ("score", pa.float32())])
SCHEMAS = MappingProxyType({TRACKS_FILE: TRACKS_SCHEMA, DETECTIONS_FILE: DETECTIONS_SCHEMA})


class RunInfo(Schema):
    format_version: int = FORMAT_VERSION
    input: str
    """The recording's absolute path, or a live camera's kind and serial number."""
    fingerprint: str
    """Of all that decides the tables: the recording's files, the site, the settings, the model and the code."""
    contents: Contents | None = None
    """What the footage is known by. The run of a live camera has none, and nor has one of an earlier release."""
    algorithm: str | None = None
    """The version of the code that decides the tables."""
    source_extent: tuple[int, ...] = ()
    """How much there was of a series, which may grow."""
    config: dict[str, Any]
    backend: str
    camera: Camera | None = None
    """The one depth camera; a rig has `views` instead."""
    views: tuple[Viewpoint, ...] = ()
    placements: tuple[Placement, ...] = ()
    """For each camera of an RGB-D rig, its clock offset and how its pose is known. Release 0.1.0 kept none."""
    fps: float
    site: Site
    """As used: its `camera` and `outline` are those that were given or, failing that, found."""
    outline: StoredOutline | None = None
    """What the one depth camera saw of the room, and from where in the site's frame. Release 0.1.0 kept none."""
    first_outline: StoredOutline | None = None
    """The same for the first camera of an RGB-D rig."""
    serial: str = ""
    """The camera's serial number, where its recording states one."""
    site_file: str | None = None
    verdict: Verdict | None = None
    """Whether the footage bears out the calibration. A run of release 0.1.0 has none."""
    pose_doubt: str | None = None
    """What contradicts the calibration, in a run that was tracked all the same."""
    floor_residual_m: float | None = None
    """Of the fit, where the floor was found."""
    start_time: datetime | None = None
    """On the wall clock, at `time_s` = 0, where it is known."""
    zone_is_assumed: bool = False
    """`start_time` is the time in the recording's name, and its offset from UTC is only the tracking computer's."""
    frames: int
    """In the recording, readable or not. In a run that is not finished, those so far."""
    frames_read: int = 0
    duration_s: float = 0.0
    moving_tracks: int = 0
    static_tracks: int = 0
    gaps: tuple[Gap, ...] = ()
    moves: tuple[Move, ...] = ()
    live: bool = False
    """From `rgbdgpu live`."""
    frames_dropped: int = 0
    """Live: those that the camera failed to deliver, or that a newer one overtook."""
    growing: bool = False
    """The recording was still being written when the run reached its end."""
    finished: bool = False

    def so_far(self, timeline: Timeline) -> Self:
        gaps = timeline.all_gaps
        return self.replace(
            frames=timeline.frames,
            frames_read=timeline.frames_read,
            frames_dropped=sum(gap.events for gap in gaps if gap.kind == "dropped") if self.live else 0,
            duration_s=timeline.duration_s,
            gaps=gaps,
            moves=timeline.moves,
        )

    def counting(self, static: Mapping[int, bool]) -> Self:
        """With the counts of these tracks."""
        return self.replace(moving_tracks=len(static) - sum(static.values()), static_tracks=sum(static.values()))

    @property
    def rgbd(self) -> Camera:
        """For work that needs the one depth camera."""
        if self.camera is None:
            raise UserError(f"this takes a run of one RGB-D camera, and {self.input} is a rig")
        return self.camera

    @property
    def mount(self) -> Mount:
        """At the first frame, in the site's frame."""
        if self.site.camera is None:
            raise UserError(f"the run of {self.input} holds no camera pose; track again with --overwrite")
        return self.outline.mount if self.outline else Mount(pose=self.site.camera)

    @property
    def pose(self) -> Pose:
        """At the first frame."""
        return self.mount.pose

    @property
    def visibility(self) -> VisibilityMap | None:
        """The map that it was tracked with, at the first frame. None if it names no camera."""
        views = self.views
        if self.camera and self.site.camera:
            views = (Viewpoint.at("camera", self.camera.depth, np.linalg.inv(self.mount.world_from_camera)),)
        if not views:
            return None
        points = self.config.get("detector", {}).get("points", {})
        reach = {"max_depth_m": points["max_depth_m"]} if points else {}
        return VisibilityMap(views=views, site=self.site, silhouettes="multiview" in self.config, **reach)


class Run:
    """A finished run, or any other up to its last save, whether it is still going or has crashed."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        require_utf8(self.path)
        self.info = read_info(self.path)
        if not self.info.duration_s:
            self.require_whole()
        self._unjoined: dict[str, Parts] = {}
        for name, schema in () if self.info.finished else SCHEMAS.items():
            with self._explained(name):
                self._unjoined[name] = Parts(parts_in(self.path / name), schema, self.info.frames)

    def require_whole(self) -> None:
        """For work that compares the run with all of its recording."""
        if not (self.info.finished or self.info.live):
            raise UserError(f"{self.path}: this run did not finish; run 'rgbdgpu track' on {self.info.input} again")

    def tracks(self) -> "pd.DataFrame":
        return self._table(TRACKS_FILE)

    def detections(self) -> "pd.DataFrame":
        return self._table(DETECTIONS_FILE)

    def parts(self, name: str) -> Iterator["pd.DataFrame"]:
        """A table piece by piece, for runs that do not fit in memory. The first piece has no rows."""
        with self._explained(name):
            if self.info.finished:
                with pq.ParquetFile(self.path / name) as file:
                    yield file.schema_arrow.empty_table().to_pandas()
                    yield from (batch.to_pandas() for batch in file.iter_batches())
            else:
                yield from (piece.to_pandas() for piece in self._so_far(name))

    def _table(self, name: str) -> "pd.DataFrame":
        with self._explained(name):
            if not self.info.finished:
                return pa.concat_tables(self._so_far(name)).to_pandas()
            with pq.ParquetFile(self.path / name) as file:
                return file.read().to_pandas()

    def _so_far(self, name: str) -> Iterator[pa.Table]:
        yield SCHEMAS[name].empty_table()
        yield from self._unjoined[name]

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid):
            remedy = "restore it from a copy" if self.info.live else "track again with --overwrite"
            if not self.info.finished:
                remedy = "if the run has just ended, try again"
            raise UserError(f"{self.path / name}: missing or damaged; {remedy}") from None


def read_info(folder: Path) -> RunInfo:
    path = folder / INFO_FILE
    if not path.is_file():
        near = [*folder.glob(f"*/{INFO_FILE}"), *folder.glob(f"*/*/{INFO_FILE}"), *folder.parent.glob(INFO_FILE)]
        runs = sorted(file.parent for file in near)
        remedy = f"did you mean {runs[0]}?" if runs else "give the folder OUT/NAME that 'track' or 'live' wrote"
        raise UserError(f"{folder}: not a run ({'no ' + INFO_FILE if folder.exists() else 'no such folder'}); {remedy}")
    document = read_versioned(path, _MAX_INFO_BYTES, FORMAT_VERSION, "damaged; remove the run and track again")
    return RunInfo.parse(document, path)

"""A detector front end is all that depends on the kind of source: one depth camera, several, or colour cameras."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from rgbdgpu.calibrate.motion import MonitorState
from rgbdgpu.core.blocks import DetectionBlock, SourceBlock
from rgbdgpu.core.frames import Bookmark
from rgbdgpu.core.moves import Mount, Move, Pose
from rgbdgpu.core.parallel import Pending, Pool
from rgbdgpu.core.placement import Placement
from rgbdgpu.core.schema import Schema
from rgbdgpu.core.verdict import Verdict
from rgbdgpu.detect.detector import DetectorState
from rgbdgpu.geometry.camera import Camera
from rgbdgpu.geometry.outline import StoredOutline
from rgbdgpu.geometry.pose import SAME_MOUNT_M, apart_m
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap


class Calibration(Schema):
    """Where the cameras hang at the first frame, as stated or as found."""

    camera: Camera | None = None
    """The one depth camera; a rig has `views` instead."""
    views: tuple[Viewpoint, ...] = ()
    mounts: tuple[Mount, ...] = ()
    """One for each depth camera."""
    placements: tuple[Placement, ...] = ()
    """One for each camera of an RGB-D rig."""
    first_outline: StoredOutline | None = None
    """What the first of them sees of the room. In the rig's site, it ties the drawing to the room."""
    floor_residual_m: float | None = None
    verdict: Verdict | None = None
    outline: StoredOutline | None = None
    """What the one depth camera sees of the room."""

    @property
    def pose(self) -> Pose | None:
        return self.mounts[0].pose if self.camera else None

    def hangs_like(self, other: "Calibration") -> bool:
        pairs = zip(self.mounts, other.mounts, strict=True)
        return all(apart_m(a.world_from_camera, b.world_from_camera) <= SAME_MOUNT_M for a, b in pairs)


@dataclass(frozen=True)
class CameraState:
    mount: Mount
    monitor: MonitorState
    detector: DetectorState | None


@dataclass(frozen=True)
class FrontEndState:
    """All that is needed to go on detecting after a block."""

    cursor: Bookmark | None = None
    cameras: tuple[CameraState, ...] = ()
    """One for each depth camera."""
    multiview: str | None = None
    """A colour rig's, as JSON."""


class BlockDetector(Protocol):
    """One pass over a source's blocks."""

    def submit(self, frames: Any) -> Pending[DetectionBlock]:
        """Heads in the world frame, with the block's gaps and cursor. Results are asked for in order, once each."""

    def state(self, cursor: Bookmark | None) -> FrontEndState:
        """With no block under way."""


class FrontEnd(Protocol):
    setting_groups: frozenset[str]
    """Those that decide its detections."""

    def identity(self) -> object:
        """What else decides its detections, as JSON, apart from the source."""

    def calibrate(self) -> Calibration: ...

    def blocks(self, after: Bookmark | None) -> Iterator[SourceBlock]:
        """The source's, as its detector takes them."""

    def detector(self, calibration: Calibration, state: FrontEndState, pool: Pool) -> BlockDetector: ...

    def visibility(self, calibration: Calibration, moves: Sequence[Move]) -> VisibilityMap:
        """The visibility map after these moves."""

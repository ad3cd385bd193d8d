"""The station of a rig of colour cameras."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

from rgbdgpu.compute import Backend
from rgbdgpu.config import Settings
from rgbdgpu.detect import Detections
from rgbdgpu.errors import UserError
from rgbdgpu.geometry.mesh import read_mesh
from rgbdgpu.geometry.site import Site
from rgbdgpu.multiview.detector import Images, MultiviewDetector, first_memory
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.multiview.mixup import mixups
from rgbdgpu.pipeline.observer import Pause
from rgbdgpu.results.run import Move
from rgbdgpu.sources import Bookmark, Gap
from rgbdgpu.sources.rig import ColorRig, RigFrame
from rgbdgpu.track.identity import InSight

_ASTRAY = (
    "no longer shows its background: it was knocked or covered, or it is dark. If it was knocked, calibrate it anew"
)
_MIXED_UP = "fit each other's calibration better than their own; if the two are mixed up, every track is wrong"


class ColorRigStation:
    setting_groups = frozenset({"source", "multiview"})
    coarse = True

    def __init__(self, rig: ColorRig, site: Site, settings: Settings, backend: Backend) -> None:
        self._rig, self.site, self._settings, self._backend = rig, site, settings.multiview, backend
        mesh = read_mesh(site.mesh) if site.mesh else None
        try:
            self._layout = Layout(rig.views, site, mesh, self._settings.person_px)
        except UserError as error:
            raise UserError(f"{rig.path}: {error}") from None

    def identity(self) -> object:
        return self.site.identity("area", "exclusions", "entrances", "mesh")

    def facts(self) -> dict[str, Any]:
        views = self._rig.views
        pairs = mixups(views, self.site, self._samples, self._settings, self._backend.lane())
        doubts = [f"cameras {a} and {b} {_MIXED_UP}" for a, b in pairs]
        return {"views": views, "pose_doubt": "; ".join(doubts) or None}

    def frames(self, after: Bookmark | None, threads: int | None) -> Iterator[RigFrame]:
        return self._rig.frames(after, threads, self._layout.shrinks)

    def observer(self, start: Pause) -> "ColorRigObserver":
        memory = deepcopy(start.multiview) or first_memory(self._layout, self._samples)
        return ColorRigObserver(
            self._rig, MultiviewDetector(self._layout, self._settings, self._backend.lane(), memory)
        )

    def sight(self, moves: tuple[Move, ...]) -> InSight:
        return self._layout.ground.holds

    @cached_property
    def _samples(self) -> list[Images]:
        return [frame.images for frame in self._rig.sample(self._settings.background.samples, self._layout.shrinks)]


class ColorRigObserver:
    def __init__(self, rig: ColorRig, detector: MultiviewDetector) -> None:
        self._rig, self._detector = rig, detector

    def observe(self, frames: Iterable[RigFrame]) -> Iterator[Detections | Gap]:
        for frame in frames:
            detections, astray, _ = self._detector.detect(frame.index, frame.time_s, frame.images)
            if astray:
                yield Gap(
                    frame=frame.index,
                    time_s=frame.time_s,
                    duration_s=1 / self._rig.fps,
                    stream="camera" if detections is None else "view",
                    kind="knocked",
                    reason=f"camera {self._rig.views[astray[0]].name} {_ASTRAY}",
                )
            if detections is not None:
                yield detections

    def remembered(self, pause: Pause) -> Pause:
        return replace(pause, multiview=deepcopy(self._detector.memory))

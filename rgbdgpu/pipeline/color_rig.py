"""The front end of a rig of colour cameras."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from pydantic import TypeAdapter

from rgbdgpu.calibrate.rig.check import RigCheck
from rgbdgpu.calibrate.rig.sightings import ColorClip
from rgbdgpu.compute import Backend
from rgbdgpu.core.blocks import DetectionBlock, SourceBlock
from rgbdgpu.core.errors import UserError
from rgbdgpu.core.frames import Bookmark
from rgbdgpu.core.gaps import in_order, lost_views
from rgbdgpu.core.moves import Move
from rgbdgpu.core.parallel import Pending, Pool
from rgbdgpu.geometry.mesh import read_mesh
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.geometry.visibility import VisibilityMap
from rgbdgpu.multiview.detector import MultiviewDetector, MultiviewState, initial_state
from rgbdgpu.multiview.foreground import SILHOUETTE_PIXELS, silhouettes
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.pipeline.front_end import Calibration, FrontEndState
from rgbdgpu.pipeline.settings import PipelineSettings
from rgbdgpu.sources.images import SHRINKS
from rgbdgpu.sources.rig import ColorRig
from rgbdgpu.sources.rig.footage import ColorRigBlock, RigFrame

_LOST_VIEW = (
    "no longer shows its background: it was knocked or covered, or it is dark. If it was knocked, calibrate it anew"
)
_FRAMES_A_BLOCK = 4  # Each frame's chain starts from the last one's, so larger blocks would gain nothing.
_MOMENTS = 40
_STATE_JSON = TypeAdapter(MultiviewState)


class ColorRigFrontEnd:
    setting_groups = frozenset({"source", "multiview"})

    def __init__(self, rig: ColorRig, site: Site, settings: PipelineSettings, backend: Backend) -> None:
        self._rig, self._site, self._settings, self._backend = rig, site, settings, backend
        self._mesh = mesh = read_mesh(site.mesh) if site.mesh else None
        try:
            self._layout = Layout(rig.views, site, mesh, settings.multiview.person_px)
        except UserError as error:
            raise UserError(f"{rig.path}: {error}") from None

    def identity(self) -> object:
        return self._site.identity("area", "exclusions", "entrances", "mesh")

    def calibrate(self) -> Calibration:
        return Calibration(views=self._rig.views, verdict=self.check(self._rig.views).verdict())

    def check(self, views: Sequence[Viewpoint]) -> RigCheck:
        # The detector's images serve, unless they are too few, or too small to show where feet are.
        rig, shrinks = self._rig, tuple(map(min, self._layout.shrinks, map(_most_shrink, views)))
        reused = shrinks == self._layout.shrinks and len(self._samples) >= _MOMENTS
        samples = self._samples if reused else rig.sample(_MOMENTS, shrinks)

        def clip(images: Iterable[np.ndarray | None]) -> ColorClip:
            return ColorClip(silhouettes(images, self._settings.multiview.background), self._mesh)

        def film(camera: int, times_s: Sequence[float]) -> ColorClip:
            return clip(rig.images_at(camera, times_s, shrinks[camera]))

        clips = [clip(frame.images[camera] for frame in samples) for camera in range(len(views))]
        fps_is_typed = bool(self._settings.source.fps or (rig.document.fps and not rig.document.times))
        return RigCheck(views, [frame.time_s for frame in samples], clips, rig.fps, film, fps_is_typed)

    def blocks(self, after: Bookmark | None) -> Iterator[SourceBlock]:
        size = self._settings.block_frames or _FRAMES_A_BLOCK
        return self._rig.blocks(size, after, self._settings.threads, self._layout.shrinks)

    def detector(self, calibration: Calibration, state: FrontEndState, pool: Pool) -> "ColorRigDetector":
        own = _STATE_JSON.validate_json(state.multiview) if state.multiview else None
        own = own or initial_state(self._layout, [frame.images for frame in self._samples])
        detector = MultiviewDetector(self._layout, self._settings.multiview, self._backend.lane(), own)
        return ColorRigDetector(self._rig, detector)

    def visibility(self, calibration: Calibration, moves: Sequence[Move]) -> VisibilityMap:
        return self._layout.visibility

    @cached_property
    def _samples(self) -> list[RigFrame]:
        return self._rig.sample(self._settings.multiview.background.samples, self._layout.shrinks)


def _most_shrink(view: Viewpoint) -> int:
    return max((own for own in SHRINKS if math.prod(view.lens.shape) >= own**2 * SILHOUETTE_PIXELS), default=1)


class ColorRigDetector:
    def __init__(self, rig: ColorRig, detector: MultiviewDetector) -> None:
        self._rig, self._detector = rig, detector

    def submit(self, frames: ColorRigBlock) -> Pending[DetectionBlock]:
        found, gaps = [], list(frames.gaps)
        for frame, time_s, images in zip(frames.frame.tolist(), frames.time_s.tolist(), frames.images, strict=True):
            detections, lost = self._detector.detect(frame, time_s, images)
            if detections is not None:
                found.append(detections)
            span, views = {"frame": frame, "time_s": time_s, "duration_s": 1 / self._rig.fps}, self._rig.views
            gaps += lost_views(
                span,
                {view: ("knocked", f"camera {views[view].name} {_LOST_VIEW}") for view in lost},
                detections is not None,
            )
        block = replace(DetectionBlock.of(found), gaps=in_order(gaps), open_gaps=frames.open_gaps, cursor=frames.cursor)
        return lambda: block

    def state(self, cursor: Bookmark | None) -> FrontEndState:
        return FrontEndState(cursor, multiview=_STATE_JSON.dump_json(self._detector.state).decode())

"""Whether two cameras have been given each other's calibration."""

from collections.abc import Sequence
from itertools import combinations

import cv2

from rgbdgpu.compute import Lane
from rgbdgpu.core.errors import UserError
from rgbdgpu.geometry.site import Site
from rgbdgpu.geometry.viewpoint import Viewpoint
from rgbdgpu.multiview.detector import Images, MultiviewDetector, initial_state
from rgbdgpu.multiview.layout import Layout
from rgbdgpu.multiview.settings import MultiviewSettings

_PERSON_PX, _FRAMES = 24, 16
_FARTHEST_IN_THE_LIST = 3
_LEAST_PEOPLE, _BETTER = 8, 1.12
_APART_S = 3600.0


def swapped_calibrations(
    views: Sequence[Viewpoint], site: Site, samples: Sequence[Images], settings: MultiviewSettings, lane: Lane
) -> list[tuple[str, str]]:
    """The pairs whose people are explained clearly better with their images exchanged. Images may have any size."""
    found, samples = [], samples[:: -(-len(samples) // _FRAMES) or 1]
    for a, b in combinations(range(len(views)), 2):
        if b - a > _FARTHEST_IN_THE_LIST:
            continue
        try:
            layout = Layout([views[a], views[b]], site, None, _PERSON_PX)
        except UserError:  # These two share no floor.
            continue
        lenses = [views[view].lens.shrunk(shrink) for view, shrink in zip((a, b), layout.shrinks, strict=True)]
        sizes = [(lens.width, lens.height) for lens in lenses]
        pairs = [(one, two) for images in samples if (one := images[a]) is not None and (two := images[b]) is not None]
        (stated, _), (exchanged, people) = (
            _log_posterior(layout, [list(map(cv2.resize, pair[::order], sizes)) for pair in pairs], settings, lane)
            for order in (1, -1)
        )
        if people >= _LEAST_PEOPLE and exchanged > _BETTER * stated:
            found.append((views[a].name, views[b].name))
    return found


def _log_posterior(
    layout: Layout, frames: Sequence[Images], settings: MultiviewSettings, lane: Lane
) -> tuple[float, int]:
    """The sum of each frame's log posterior, and how many people that takes."""
    detector = MultiviewDetector(layout, settings, lane, initial_state(layout, frames))
    results = [detector.detect(index, index * _APART_S, images) for index, images in enumerate(frames)]
    return sum(s.log_posterior for s in results), sum(len(s.detections or ()) for s in results)

"""A batch's colour images, which are decoded and copied only for the frames that need them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rgbdgpu.detect.ensemble import Ensemble
from rgbdgpu.errors import UserError
from rgbdgpu.sources.frame import Frame


class Colors:
    def __init__(self, ensemble: Ensemble) -> None:
        self._lane, self._view = ensemble.lane, ensemble.view
        self._bgr = self._lane.mirror((ensemble.batch_frames, *self._view.color_shape), np.uint8)
        self._present = self._lane.mirror((ensemble.batch_frames,), np.uint8)

    def upload(self, frames: Sequence[Frame], wanted: Sequence[bool]) -> bool:
        """Whether any of the wanted frames has colour."""
        self._present.host[:] = False
        for row, frame in enumerate(frames):
            if wanted[row] and (image := frame.load_color(self._view.color_shrink)) is not None:
                if image.shape != self._bgr.host.shape[1:] or image.dtype != np.uint8:
                    raise UserError(
                        f"frame {frame.index}: colour is {image.dtype} {image.shape}, "
                        f"but load_color({self._view.color_shrink}) must give uint8 {self._view.color_shape}"
                    )
                self._bgr.host[row], self._present.host[row] = image, True
                self._lane.upload(self._bgr, slice(row, row + 1))
        self._lane.upload(self._present, slice(len(frames)))
        return bool(self._present.host.any())

    @property
    def arguments(self) -> dict[str, Any]:
        """What a kernel needs to look up a point's colour."""
        return {"bgr": self._bgr.device, "has_color": self._present.device, "to_color": self._view.to_color}

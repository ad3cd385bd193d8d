"""A rig of calibrated colour cameras."""

from pathlib import Path

from rgbdgpu.core.contents import Contents, ImageDigest
from rgbdgpu.core.errors import UserError
from rgbdgpu.sources.rig.footage import Footage
from rgbdgpu.sources.rig.pictures import Pictures
from rgbdgpu.sources.rig.placement import viewpoints
from rgbdgpu.sources.settings import SourceSettings
from rgbdgpu.sources.sidecars import digest_of


class ColorRig(Footage):
    def __init__(self, path: str | Path, settings: SourceSettings | None = None) -> None:
        super().__init__(path, settings)
        if len(self.names) < 2:
            raise UserError(
                f"{self.file}: lists one camera; tracking in colour needs two or more that see the same floor"
            )
        self.views = viewpoints(self.document, self.calibrations(), self.file)
        shrinks = [8] * len(self.views)
        if not (first := next(self.frames(threads=1, shrinks=shrinks), None)):
            raise UserError(
                f"{self.file}: no frame has readable images from two cameras; check their files and numbers"
            )
        seeks_quickly = all(isinstance(reel, Pictures) for reel in self._reels)
        self.contents = Contents.of(
            ImageDigest.of(image, frame.time_s)
            for frame in [first, *(self.sample(1, shrinks) if seeks_quickly else ())]
            for image in frame.images
            if image is not None
        )

    def fingerprint(self) -> str:
        return digest_of(super().fingerprint() + "".join(view.model_dump_json() for view in self.views), self.path, ())

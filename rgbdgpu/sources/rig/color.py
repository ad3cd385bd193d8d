"""A rig of calibrated colour cameras."""

from pathlib import Path

from rgbdgpu.errors import UserError
from rgbdgpu.sources.belongings import digest_of
from rgbdgpu.sources.rig.footage import Footage
from rgbdgpu.sources.rig.placement import viewpoints
from rgbdgpu.sources.settings import SourceSettings


class ColorRig(Footage):
    def __init__(self, path: str | Path, settings: SourceSettings | None = None) -> None:
        super().__init__(path, settings)
        if len(self.names) < 2:
            raise UserError(
                f"{self.file}: lists one camera; tracking in colour needs two or more that see the same floor"
            )
        self.views = viewpoints(self.document, self.calibrations(), self.file)
        if not next(self.frames(threads=1, shrinks=[8] * len(self.views)), None):
            raise UserError(
                f"{self.file}: no frame has readable images from two cameras; check their files and numbers"
            )

    def fingerprint(self) -> str:
        return digest_of(super().fingerprint() + "".join(view.model_dump_json() for view in self.views), self.path, ())

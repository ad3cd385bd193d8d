"""Where a camera of an RGB-D rig hangs and how its clock runs, and how that is known."""

import math
from typing import Literal

from pydantic import Field

from rgbdgpu.core.moves import Mount
from rgbdgpu.core.schema import Schema

_RANGE_M = 4.0


class Uncertainty(Schema):
    """Two standard deviations, relative to the camera that gives the world frame."""

    position_m: float = Field(ge=0)
    heading_deg: float = Field(ge=0)
    offset_s: float = Field(ge=0)


class Placement(Schema):
    mount: Mount
    offset_s: float = 0.0
    """Added to the camera's times, in place of the rig file's `offset_s`."""
    basis: Literal["stated", "measured", "parked"] = "stated"
    """A camera that could not be placed is parked beside the others. The first one's own frame counts as stated."""
    group: int = 0
    """The number of the first camera that shared people link it to. The cameras of a group move as one."""
    uncertainty: Uncertainty | None = None
    """None where the footage does not link it to the camera that gives the world frame."""

    @property
    def slack_m(self) -> float:
        """How far from the truth it may put somebody, because it was measured anew for this run."""
        doubt = self.uncertainty if self.basis == "measured" else None
        return doubt.position_m + _RANGE_M * math.radians(doubt.heading_deg) if doubt else 0.0

    @property
    def is_placed(self) -> bool:
        return self.basis != "parked"

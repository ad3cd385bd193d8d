"""What the footage says of its calibration: the facts that were stated or found about its cameras."""

from collections.abc import Iterable
from typing import Literal, Self, get_args

from rgbdgpu.core.errors import UserError
from rgbdgpu.core.moves import Pose
from rgbdgpu.core.schema import Schema

State = Literal["verified", "unverified", "contradicted"]


class Verdict(Schema):
    state: State
    reason: str = ""
    """Why it could not be checked, or what contradicts it and which key to correct."""
    measured: Pose | None = None
    """The pose that the footage shows, where that is what contradicts the stated one."""

    @classmethod
    def worst(cls, verdicts: Iterable[Self]) -> Self:
        """Of several checks, with the reasons of all that are as bad."""
        ranked = sorted(verdicts, key=lambda verdict: -get_args(State).index(verdict.state))
        reasons = (verdict.reason for verdict in ranked if verdict.state == ranked[0].state and verdict.reason)
        return ranked[0].replace(reason="; ".join(dict.fromkeys(reasons)))

    @property
    def contradiction(self) -> str | None:
        return self.reason if self.state == "contradicted" else None

    def about(self, subject: str) -> Self:
        return self.replace(reason=f"{subject}: {self.reason}") if self.reason else self

    def enforce(self, name: object) -> None:
        if self.contradiction:
            raise UserError(f"{name}: {self.reason}. If you know better, calibrate.check=false tracks it as it is")

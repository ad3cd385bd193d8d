"""All that the multiview detector knows between two frames."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MultiviewMemory:
    pass

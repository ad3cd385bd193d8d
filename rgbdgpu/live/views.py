"""Which cameras are out, and which have come back too lately to know who is there."""

import math
from collections.abc import Mapping

_LASTING_S = 0.5


class Views:
    def __init__(self, cameras: int, settling_s: float) -> None:
        """Of one run, on its clock. A person gets an id `settling_s` after they are first seen."""
        self._settling_s, self._seen_s = settling_s, [-math.inf] * cameras
        self._settled_s = [math.inf] * cameras
        self.out: dict[int, str] = {}
        """The reason of each camera that the latest frame lacks."""
        self.troubles: dict[int, str] = {}
        """Those of them that have been out for more than a moment."""
        self.unsure: frozenset[int] = frozenset(range(cameras))
        """Those that are out, or are still settling."""

    def add(self, time_s: float, period_s: float, out: Mapping[int, str]) -> None:
        lasting = [time_s - seen_s > _LASTING_S + period_s for seen_s in self._seen_s]
        for view in set(range(len(lasting))) - set(out):
            self._seen_s[view] = time_s
            if lasting[view]:
                self._settled_s[view] = time_s + self._settling_s
        self.out, self.troubles = dict(out), {view: reason for view, reason in out.items() if lasting[view]}
        self.unsure = frozenset(view for view, at_s in enumerate(self._settled_s) if view in out or time_s < at_s)

"""Knowing footage by what it shows, whatever its files are called and wherever they lie."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from rgbdgpu.core.schema import Schema

_ROW_STEP, _DIGITS, _TIME_DIGITS = 4, 16, 3


class ImageDigest(NamedTuple):
    time_s: float
    digest: str

    @classmethod
    def of(cls, image: np.ndarray, time_s: float) -> Self:
        rows = np.ascontiguousarray(image[::_ROW_STEP], image.dtype.newbyteorder("<"))
        return cls(time_s, hashlib.sha256(rows.data).hexdigest()[:_DIGITS])

    def later(self, by_s: float) -> Self:
        return self._replace(time_s=self.time_s + by_s)


class Contents(Schema):
    """Digests of a few decoded images: the first of each recording in it, the last, and some in between.

    A copy has the same `digests`, under any name, start time, site or settings. Other footage has others, even of an
    empty room, because a sensor's noise never repeats.
    """

    digests: tuple[str, ...]
    times_s: tuple[float, ...]
    """Of those images, by their stamps. They are the run's `time_s`, unless the camera's clock jumped back."""

    @classmethod
    def of(cls, images: Iterable[ImageDigest]) -> Self:
        own = dict.fromkeys(ImageDigest(round(time_s, _TIME_DIGITS), digest) for time_s, digest in images)
        return cls(digests=tuple(image.digest for image in own), times_s=tuple(image.time_s for image in own))

    @property
    def images(self) -> list[ImageDigest]:
        return list(map(ImageDigest, self.times_s, self.digests))

    def start_in(self, other: "Contents") -> float | None:
        """The time in `other` at which this footage begins, if the two are known to share footage. It may be negative.

        That is known of a copy, of a recording and its beginning or end, and of a series or a rig and any of its parts.
        """
        if self.digests and self.digests == other.digests:
            return other.times_s[0] - self.times_s[0]
        ours, theirs = self._unrepeated(), other._unrepeated()
        start_s = next((theirs[digest] - time_s for digest, time_s in ours.items() if digest in theirs), None)
        if start_s is None:
            return None
        here, there = self._by_time(start_s), other._by_time(0.0)
        return start_s if all(here[time_s] & there[time_s] for time_s in here.keys() & there.keys()) else None

    def _unrepeated(self) -> dict[str, float]:
        """An image that comes twice has no noise, so other footage may hold it too."""
        counts = Counter(self.digests)
        return {digest: time_s for time_s, digest in self.images if counts[digest] == 1}

    def _by_time(self, start_s: float) -> dict[float, set[str]]:
        found: dict[float, set[str]] = {}
        for time_s, digest in self.images:
            found.setdefault(round(start_s + time_s, _TIME_DIGITS), set()).add(digest)
        return found

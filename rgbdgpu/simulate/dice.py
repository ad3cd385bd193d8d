"""Seeded chance, one number at a time."""

import random
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Dice(random.Random):
    """The same keys give the same throws."""

    def __init__(self, *keys: object) -> None:
        super().__init__("/".join(map(str, keys)))

    def __call__(self, low: float, high: float) -> float:
        return self.uniform(low, high)

    def within(self, limit: float) -> float:
        return self.uniform(-limit, limit)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def arrays(self) -> np.random.Generator:
        """For many numbers at once."""
        return np.random.default_rng(self.getrandbits(64))

"""Samples to learn from: the detector's own candidates and features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Samples:
    features: sparse.csr_array
    is_person: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        features = sparse.vstack([part.features for part in parts], format="csr")
        return cls(features, np.concatenate([part.is_person for part in parts]))

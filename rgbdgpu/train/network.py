"""Fit the second scorer, on the samples that the SVM finds hard."""

from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from rgbdgpu.detect.model import FeatureSettings, Model
from rgbdgpu.detect.network import LEVELS_PER_UNIT, Network, NetworkSettings, levels_of

_EPOCHS, _AVERAGED_EPOCHS = 20, 8
_CHUNK, _BATCH = 8192, 512
_DROPOUT = 0.25
_SVM_SHARE = 0.4  # The SVM is the steadier of the two on what the simulation lacks.
_LOGITS_PER_SCORE = 3.5  # puts the network's output on the SVM's scale, which the trackers' settings assume
_CAUTION = 0.2  # taken off every score: a real shop shows far more furniture for each person than a still does


class Inputs(NamedTuple):
    """Samples as the network takes them, in a sixth of the memory."""

    levels: np.ndarray
    view_shares: np.ndarray

    @classmethod
    def of(cls, features: sparse.csr_array, views: int) -> Self:
        """From the SVM's features, which share each histogram among the views."""
        parts = []
        for first in range(0, max(features.shape[0], 1), _CHUNK // 8):
            by_view = features[first : first + _CHUNK // 8].toarray().reshape(-1, views, features.shape[1] // views)
            totals = by_view.sum(axis=2)
            parts.append(cls(levels_of(by_view.sum(axis=1)), totals / np.maximum(totals.sum(axis=1)[:, None], 1e-9)))
        return cls.join(parts)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def fit_network(
    inputs: Inputs, is_person: np.ndarray, features: FeatureSettings, size: NetworkSettings, gate: float, seed: int
) -> Network:
    """Samples are mirrored and inputs dropped at random, and the last epochs' weights are averaged."""
    from sklearn.neural_network import MLPClassifier

    random, mirrored, count = np.random.default_rng(seed), _mirrored(features), len(is_person)
    units = size.first_units, size.second_units
    mlp = MLPClassifier(units, alpha=0.03, batch_size=min(_BATCH, count), learning_rate_init=0.002, random_state=seed)
    mean, late = (inputs.levels.mean(axis=0) / LEVELS_PER_UNIT).astype(np.float32), []
    mean = (mean + mean[mirrored]) / 2
    for epoch in range(_EPOCHS):
        for rows in np.array_split(random.permutation(count), max(count // _CHUNK, 1)):
            levels = inputs.levels[rows]
            levels[::2] = levels[::2].take(mirrored, axis=1)
            values = levels * np.float32(1 / LEVELS_PER_UNIT) - mean
            values *= random.integers(256, size=values.shape, dtype=np.uint8) >= 256 * _DROPOUT
            values /= 1 - _DROPOUT
            mlp.partial_fit(np.hstack([values, inputs.view_shares[rows]]), is_person[rows], classes=[False, True])
            if epoch >= _EPOCHS - _AVERAGED_EPOCHS:
                late.append([layer.copy() for layer in (*mlp.coefs_, *mlp.intercepts_)])
    first, second, last, first_bias, second_bias, bias = (np.mean(own, 0, float) for own in zip(*late, strict=True))
    first, by_view = first[: features.length], first[features.length :]
    steps, to_score = np.maximum(np.abs(first).max(axis=0), 1e-6) / 127, (1 - _SVM_SHARE) / _LOGITS_PER_SCORE
    whole = np.rint(first / steps)
    return Network(
        gate=gate,
        svm_share=_SVM_SHARE,
        first_weights=b64encode(whole.astype(np.int8).tobytes()).decode(),
        first_scales=_plain(steps / LEVELS_PER_UNIT, 10),
        first_biases=_plain(by_view + first_bias - mean @ (whole * steps)),
        second_weights=_plain(second),
        second_biases=_plain(second_bias),
        last_weights=_plain(to_score * last),
        bias=round(to_score * bias.item(), 5),
    )


def joined(svm: Model, network: Network) -> Model:
    """One model of both, with all its scores lowered by the same amount."""
    bias = round(network.bias - (1 - network.svm_share) * _CAUTION, 5)
    lowered = network.replace(gate=round(network.gate - _CAUTION, 5), bias=bias)
    return svm.replace(bias=round(svm.bias - _CAUTION, 5), network=lowered)


def _mirrored(features: FeatureSettings) -> np.ndarray:
    """Where each feature lies in a mirror image."""
    places, first = np.arange(features.length), 0
    for part in features.histograms:
        across = getattr(part, "across_bins", getattr(part, "columns", 1))
        places[first : first + part.length] = places[first : first + part.length].reshape(-1, across)[:, ::-1].ravel()
        first += part.length
    return places


def _plain(values: np.ndarray, decimals: int = 5) -> tuple[float, ...]:
    return tuple(values.round(decimals).ravel().tolist())
